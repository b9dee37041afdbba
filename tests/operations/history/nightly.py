"""Synthetic nightly runs, as matrices of cases by runs and as the five tables."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from goldframe import Tables
from goldframe.formats.rows import dtypes

SLICE = 30
TOPICS = ["billing", "shipping", "returns", "account", "privacy", "hardware", "other"]


@dataclass(frozen=True)
class Suite:
    """`flaky` is the share of cases that pass 50 to 95% of the time, and `slips` how often any other case fails.

    `drift` is the deviation of a shift that all the cases of a run share. `noise` makes the scores graded, 0 to 5.
    """

    cases: int = 200
    runs: int = 28
    flaky: float = 0.1
    slips: float = 0.0
    drift: float = 0.0
    noise: float = 0.0

    def scores(self, seed, slice_falls=None, case_breaks=None):
        """From the run `slice_falls`, 30 cases average 0.4 of the scale. From `case_breaks`, the last is 0."""
        random = np.random.default_rng(seed)
        rates = np.where(random.random(self.cases) < self.flaky, random.uniform(0.5, 0.95, self.cases), 1 - self.slips)
        rates[:SLICE], rates[-1] = 1 - self.slips, 1 - self.slips
        rates = np.repeat(rates[:, None], self.runs, axis=1)
        if slice_falls is not None:
            rates[:SLICE, slice_falls:] = 0.4
        rates = rates + random.normal(0, self.drift, self.runs)
        if case_breaks is not None:
            rates[-1, case_breaks:] = 0
        if self.noise:
            return np.clip(4.5 * rates + random.normal(0, self.noise, rates.shape), 0, 5).round(1)
        return (random.random(rates.shape) < rates).astype(float)


def run_name(run):
    return f"night-{run + 1}.json"


def tables_of(scores, extras=None, **more_dimensions):
    """NaN is a case that the run lacks. Each 30 cases have a tag of their own, and `lang` alternates."""
    cases, runs = scores.shape
    number, run = np.nonzero(~np.isnan(scores))
    names = pl.Series(list(map(run_name, range(runs))))
    keys = pl.DataFrame({"source": names.gather(run), "number": number, "model": "bot", "attempt": 1})
    keys = keys.with_columns(case_id=pl.format("case-{}", "number"))
    topic = pl.Series([TOPICS[min(each // SLICE, len(TOPICS) - 1)] for each in range(cases)]).gather(number)
    dimensions = {"correct": scores, **more_dimensions}
    frames = {
        "sources": pl.DataFrame({"source": names, "name": names, "format": "jsonl", "holds": "results"}).with_columns(
            models=pl.lit(["bot"]),
            created_at=pl.Series([str(date(2026, 1, 1) + timedelta(each)) for each in range(runs)]),
            extra=pl.Series(extras or [None] * runs, dtype=pl.String),
        ),
        "cases": keys.with_columns(
            position=pl.col("number") + 1,
            name="case_id",
            text=pl.format("Question {}", "number"),
            input_hash=pl.col("number").cast(pl.String).str.zfill(16),
            metadata=pl.when(pl.col("number") % 2 == 0)
            .then(pl.lit('{"lang":"en"}'))
            .otherwise(pl.lit('{"lang":"de"}')),
            tags=pl.concat_list(topic),
        ),
        "expected": pl.DataFrame(schema=dtypes("expected")),
        "results": keys.with_columns(status=pl.lit("success"), overall=scores[number, run]),
        "scores": pl.concat(
            keys.with_columns(dimension=pl.lit(name), score=own[number, run]) for name, own in dimensions.items()
        ),
    }
    return Tables.of({name: _conformed(frame, dtypes(name)) for name, frame in frames.items()})


def _conformed(frame, types):
    return frame.select(
        (pl.col(name) if name in frame else pl.lit(None)).cast(own).alias(name) for name, own in types.items()
    )
