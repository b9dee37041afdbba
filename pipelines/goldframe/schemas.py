"""The Pandera models of the five tables, and the rules between the tables."""

import polars as pl

from goldframe.io.startup import hiding

# Pandera imports these wherever they are installed, which would double the time of a short command. It does so
# partly on its first check, so one is made here.
with hiding("numpy", "pandas", "hypothesis"):
    import pandera.polars

    from goldframe_schemas import MODELS, RELATIONS, VERDICTS, Cases, Expected, Results, Scores, Sources

    pandera.polars.Column(int, pandera.Check.ge(0), name="n").validate(pl.DataFrame({"n": [0]}))

__all__ = ["MODELS", "RELATIONS", "VERDICTS", "Cases", "Expected", "Results", "Scores", "Sources"]
