"""Pandera models of goldframe's five tables. Their columns never depend on the data."""

from goldframe_schemas.tables import MODELS, Cases, Expected, Results, Scores, Sources

__all__ = ["MODELS", "Cases", "Expected", "Results", "Scores", "Sources"]
