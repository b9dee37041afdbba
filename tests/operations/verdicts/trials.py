"""One trial of the calibrated check on a synthetic suite: through files, or on the frames that the files become."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import goldframe
from goldframe.operations.verdicts import calibrated, calibration
from operations.verdicts.synthetic import DIMENSIONS, Suite, write_scores

SUITE_DROP = 0.15
CASE_DROP = 2.0
FLOOR_TOLERANCE = 0.5


class Alarms(NamedTuple):
    """Whether the check failed: with no change, with each kind of drop, and with no change by the floor rule."""

    unchanged: bool
    suite_drop: bool
    case_drop: bool
    floor: bool


def through_files(seed, setting, is_filtered):
    suite = Suite(seed, setting)
    with tempfile.TemporaryDirectory() as folder:
        golden = Path(folder, "golden.json")
        goldframe.from_bench(suite.baseline(folder), golden, min_score=_min_score(setting) if is_filtered else None)
        unchanged = suite.write(Path(folder, "unchanged.json"), suite.scores())
        floor = goldframe.check(golden, unchanged, rule="floor", tolerance=FLOOR_TOLERANCE)
        kept = [int(text.split()[1]) for text in floor.scores["text"].unique(maintain_order=True)]
        worse = [suite.write(Path(folder, f"{n}.json"), scores) for n, scores in enumerate(_worse_runs(suite, kept))]
        return Alarms(*(not goldframe.check(golden, run).passed for run in (unchanged, *worse)), not floor.passed)


def on_frames(seed, setting, is_filtered):
    """The same trial without reading, validating and joining, which take nine tenths of its time."""
    suite = Suite(seed, setting)
    places = 2 if setting.pass_mark is None else 4
    baseline = np.stack([_with_overall(suite.scores()) for _ in range(setting.runs)], axis=1)
    expected = baseline.mean(axis=1).round(places)
    is_kept = expected[:, -1] >= (_min_score(setting) if is_filtered else 0)
    observations = _rows(baseline, "case_id", "run", "dimension", "score")
    header = calibration.calibrate(observations.with_columns(kept=np.repeat(is_kept, baseline[0].size)))
    known = calibration.parse(header, "golden")
    golden = _rows(expected, "position", "dimension", "before").filter(np.repeat(is_kept, expected.shape[1]))

    def side_by_side(scores):
        after = pl.Series(_with_overall(scores).round(places)[is_kept].ravel())
        gain = (after - golden["before"]).round(9)
        return golden.with_columns(after=after, gain=gain, attempts=1, direction=1, places=places, allowed=0.0)

    def fails(rows):
        rows, tests = calibrated.judge(rows, known, alpha=0.05, tolerance=0.0)
        return any(test.regressed for test in tests) or (rows["gain"] < -rows["allowed"]).any()

    runs = list(map(side_by_side, (suite.scores(), *_worse_runs(suite, np.flatnonzero(is_kept)))))
    return Alarms(*map(fails, runs), runs[0]["gain"].min() < -FLOOR_TOLERANCE)


def compare_unchanged(seed):
    """Whether `compare` fails two runs of one system on ten dimensions, and whether it finds any difference."""
    random = np.random.default_rng(seed)
    quality = random.normal(3.9, 0.5, 200) + random.normal(0, 0.3, (10, 200))
    with tempfile.TemporaryDirectory() as folder:
        runs = []
        for name in ("before.json", "after.json"):
            scores = (quality + random.normal(0, 0.25, quality.shape)).clip(1, 5).round(1)
            runs.append(write_scores(Path(folder, name), {f"d{n}": row for n, row in enumerate(scores)}))
        compared = goldframe.compare(*runs)
    return not compared.passed, any(row.verdict != "unclear" for row in compared.dimensions)


def _min_score(setting):
    return 4.0 if setting.pass_mark is None else 0.8


def _worse_runs(suite, kept):
    return suite.scores(SUITE_DROP), suite.scores(suite.only(suite.random.choice(kept), CASE_DROP))


def _with_overall(scores):
    return np.column_stack([scores, scores.mean(axis=1)])


def _rows(array, *columns):
    """A row for each cell: its indexes, of which the first is the case and the last the dimension, then its value."""
    frame = pl.DataFrame(
        dict(zip(columns, [*np.indices(array.shape).reshape(array.ndim, -1), array.ravel()], strict=True))
    )
    names = pl.Series([*DIMENSIONS, "overall"]).gather(frame["dimension"])
    return frame.with_columns(dimension=names, input_hash=pl.col(columns[0]).cast(pl.String))
