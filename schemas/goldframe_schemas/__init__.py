"""Pandera models of goldframe's five tables, and the rules between them. Their columns never depend on the data."""

from goldframe_schemas.relations import RELATIONS
from goldframe_schemas.tables import MODELS, VERDICTS, Cases, Expected, Results, Scores, Sources

__all__ = ["MODELS", "RELATIONS", "VERDICTS", "Cases", "Expected", "Results", "Scores", "Sources"]
