"""The Pandera models of the five tables, and the rules between the tables."""

import polars  # noqa: F401 - Polars must see NumPy, which the next lines may hide.

from goldframe.io.startup import hiding

# Pandera imports these wherever they are installed, which would double the time of a short command.
with hiding("numpy", "pandas", "hypothesis"):
    from goldframe_schemas import MODELS, RELATIONS, VERDICTS, Cases, Expected, Results, Scores, Sources

__all__ = ["MODELS", "RELATIONS", "VERDICTS", "Cases", "Expected", "Results", "Scores", "Sources"]
