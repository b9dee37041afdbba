"""The Pandera models of the five tables."""

from goldframe_schemas import MODELS, Cases, Expected, Results, Scores, Sources

__all__ = ["MODELS", "Cases", "Expected", "Results", "Scores", "Sources"]
