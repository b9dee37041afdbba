"""The Pandera models of the five tables, and the rules between the tables."""

import polars as pl

from goldframe.io.startup import hiding

# Pandera imports these wherever they are installed, which would double the time of a short command. It does so
# partly when it first looks for a check's backend, so that is done here too.
with hiding("numpy", "pandas", "hypothesis"):
    import pandera.polars

    from goldframe_schemas import MODELS, RELATIONS, VERDICTS, Cases, Expected, Results, Scores, Sources

    pandera.polars.Check.get_backend(pl.LazyFrame())

__all__ = ["MODELS", "RELATIONS", "VERDICTS", "Cases", "Expected", "Results", "Scores", "Sources"]
