"""Seeded trials of the verdicts through the public API. Each says, by name, which of its runs were failed."""

import tempfile
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl

import goldframe
from operations.verdicts.synthetic import Setting, Suite, write_run

SLICE = 10


def as_tables(scores, scale=(0, 1), slice_size=0):
    """A run in memory, from attempts by cases by dimensions."""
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


class InMemory:
    run = staticmethod(as_tables)

    def golden(self, run, **options):
        return goldframe.from_bench(run, **options).tables


class OnFiles:
    """Slower, and the only way that release 0.1 has."""

    def __init__(self, folder):
        self.names = (Path(folder, f"{number % 20}.json") for number in count())

    def run(self, scores, scale=(0, 1), slice_size=0):
        return write_run(next(self.names), scores, scale, slice_size)

    def golden(self, run, **options):
        goldframe.from_bench(run, path := next(self.names), force=True, **options)
        return path


def failures(judge, baseline, runs):
    return {name: not judge(baseline, run).passed for name, run in runs.items()}


def broken_cases(store, random, runs, counts=(3, 5, 10), min_score=None):
    """Takes four pass/fail runs. Three make the golden set, and cases that passed all three fail in the fourth."""
    baseline, new = runs[:3], runs[3]
    stable = random.permutation(np.flatnonzero(baseline.min(axis=0) == 1))
    changed = {"unchanged": new} | {f"{n} broken": _zeroed(new, stable[:n]) for n in counts}
    golden = store.golden(store.run(baseline), min_score=min_score)
    return failures(goldframe.check, golden, {name: store.run([run]) for name, run in changed.items()})


def collapsed_slice(store, random, runs, scale=(0, 1)):
    """Tags the cases in tens. The first ten, drawn from the best of the baseline, then score the worst possible."""
    standing = runs[:-1].mean(axis=(0, 2))
    best = random.permutation(np.flatnonzero(standing >= np.median(standing)))[:SLICE]
    order = np.concatenate([best, random.permutation(np.setdiff1d(np.arange(runs.shape[1]), best))])
    fallen = runs[-1, order].copy()
    fallen[:SLICE] = runs.min()
    # The unchanged run gets slices that owe nothing to the baseline's scores.
    trials = {"unchanged": (runs[:-1], runs[-1]), "collapsed": (runs[:-1, order], fallen)}
    found = {}
    for name, (old, new) in trials.items():
        baseline, run = store.run(old, scale, SLICE), store.run([new], scale, SLICE)
        outcome = goldframe.compare(baseline, run) if len(old) == 1 else goldframe.check(store.golden(baseline), run)
        found[name] = not outcome.passed
    return found


def one_run(store, runs, worse, scale=(0, 1), min_score=None):
    """The first run makes the golden set. The others are attempts of an unchanged system, and `worse` of a worse."""
    golden = store.golden(store.run(runs[:1], scale), min_score=min_score)
    return failures(
        goldframe.check, golden, {"unchanged": store.run(runs[1:], scale), "worse": store.run(worse, scale)}
    )


def synthetic_drops(store, seed, setting=None, min_score=None):
    """A calibrated check of no change, a drop of 0.15 in every score, and a drop of 2 in one case."""
    suite = Suite(seed, setting or Setting())
    scale = (0, 5) if suite.setting.pass_mark is None else (0, 1)
    baseline = np.array([suite.scores() for _ in range(suite.setting.runs)])
    golden = store.golden(store.run(baseline, scale), min_score=min_score)
    kept = np.flatnonzero(baseline.mean(axis=(0, 2)) >= (min_score or 0))
    drops = {"unchanged": 0.0, "suite": 0.15, "one case": suite.only(suite.random.choice(kept), 2.0)}
    return failures(
        goldframe.check, golden, {name: store.run([suite.scores(drop)], scale) for name, drop in drops.items()}
    )


def _zeroed(run, cases):
    run = run.copy()
    run[cases] = 0
    return run
