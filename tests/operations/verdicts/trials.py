"""Seeded trials of the verdicts through the public API, on runs that are held in memory."""

import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import goldframe
from operations.verdicts.synthetic import Suite, write_run

SUITE_DROP = 0.15
CASE_DROP = 2.0


class Alarms(NamedTuple):
    """Whether the check failed: with no change, with a drop in every case, and with a drop in one."""

    unchanged: bool
    suite_drop: bool
    case_drop: bool


def as_tables(scores, scale=(0, 1), slice_size=0):
    """Takes attempts by cases by dimensions. Release 0.1 takes only files, so `write_run` serves for that."""
    scores = np.asarray(scores, float)
    template = _template(scores.shape, scale, slice_size)
    by_case = scores.transpose(1, 0, 2)
    frames = {name: getattr(template, name) for name in ("sources", "cases", "expected")}
    frames["results"] = template.results.with_columns(overall=pl.Series(by_case.mean(axis=2).ravel()))
    frames["scores"] = template.scores.with_columns(score=pl.Series(by_case.ravel()))
    return goldframe.Tables.of(frames)


@cache
def _template(shape, scale, slice_size):
    with tempfile.TemporaryDirectory() as folder:
        return goldframe.load(write_run(Path(folder, "run.json"), np.zeros(shape), scale, slice_size))


def kept_cases(golden):
    return [int(text.split()[1]) for text in goldframe.load(golden).cases["text"]]


def synthetic_trial(seed, setting, is_filtered, slice_size=0, run=as_tables, from_bench=goldframe.from_bench):
    suite = Suite(seed, setting)
    scale = (0, 5) if setting.pass_mark is None else (0, 1)
    min_score = (4.0 if setting.pass_mark is None else 0.8) if is_filtered else None
    baseline = run([suite.scores() for _ in range(setting.runs)], scale, slice_size)
    golden = from_bench(baseline, min_score=min_score)
    drops = (0.0, SUITE_DROP, suite.only(suite.random.choice(kept_cases(golden)), CASE_DROP))
    runs = [run([suite.scores(drop)], scale, slice_size) for drop in drops]
    return Alarms(*(not goldframe.check(golden, each).passed for each in runs))
