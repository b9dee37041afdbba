"""Synthetic suites with known quality and noise, written as bench reports."""

from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import msgspec
import numpy as np

from support import write_json

DIMENSIONS = ("visual_quality", "prompt_adherence", "text_rendering")


@dataclass(frozen=True)
class Setting:
    """Scores are rounded to `decimals`, or with a `pass_mark` are 1 or 0.

    A `noisy` share of the cases is three times as noisy, and a `slips` share of the results is scored 1 throughout.
    """

    cases: int = 200
    runs: int = 3
    decimals: int = 1
    pass_mark: float | None = None
    noisy: float = 0.0
    slips: float = 0.0


class Suite:
    def __init__(self, seed, setting=None):
        self.setting = setting = setting or Setting()
        self.random = random = np.random.default_rng(seed)
        shape = (setting.cases, len(DIMENSIONS))
        self.quality = random.normal(3.9, 0.5, (setting.cases, 1)) + random.normal(0, 0.3, shape)
        self.noisiness = np.where(random.permutation(setting.cases) < setting.noisy * setting.cases, 3, 1)[:, None]

    def scores(self, drop=0.0):
        """One run. `drop` is a number, or one for each case."""
        setting, random = self.setting, self.random
        noise = random.normal(0, 0.2, (setting.cases, 1)) + random.normal(0, 0.25, self.quality.shape)
        scores = self.quality + self.noisiness * noise - np.reshape(drop, (-1, 1))
        scores = np.where(random.random((setting.cases, 1)) < setting.slips, 1, scores.clip(1, 5))
        return scores.round(setting.decimals) if setting.pass_mark is None else (scores >= setting.pass_mark) * 1.0

    def only(self, case, drop):
        return np.where(np.arange(self.setting.cases) == case, drop, 0.0)

    def write(self, path, *attempts):
        """A report of one run's scores, or of several as attempts."""
        results = [[{"scores": dict(zip(DIMENSIONS, row, strict=True))} for row in run.tolist()] for run in attempts]
        items = [
            {"prompt": f"case {number}", "results": {"m": tries[0] if len(tries) == 1 else {"attempts": tries}}}
            for number, tries in enumerate(zip(*results, strict=True))
        ]
        scale = {} if self.setting.pass_mark is None else {"scale": [0, 1]}
        Path(path).write_bytes(
            msgspec.json.encode({"eval_type": "bench", **scale, "summary": {"m": {}}, "items": items})
        )
        return path

    def baseline(self, folder="."):
        return [self.write(Path(folder, f"run-{n}.json"), self.scores()) for n in range(self.setting.runs)]


def write_scores(path, columns, metadata=()):
    """A report of one model from `{dimension: a score for each case}`."""
    rows = np.array(list(columns.values()), float).T.tolist()
    items = [
        {"prompt": f"case {n}", "metadata": labels, "results": {"m": {"scores": dict(zip(columns, row, strict=True))}}}
        for n, (row, labels) in enumerate(zip_longest(rows, metadata))
    ]
    return write_json(path, {"eval_type": "bench", "items": items})


def write_run(path, scores, scale=(0, 1), slice_size=0, **header):
    """A report from attempts by cases by dimensions. With a `slice_size`, so many cases in a row share a tag."""
    items = [
        {
            "prompt": f"case {n}",
            "tags": [f"slice-{n // slice_size}"] if slice_size else [],
            "results": {"m": {"attempts": [{"scores": {f"d{d}": s for d, s in enumerate(row)}} for row in attempts]}},
        }
        for n, attempts in enumerate(np.asarray(scores, float).transpose(1, 0, 2).tolist())
    ]
    document = {"eval_type": "bench", "scale": scale, "summary": {"m": {}}, **header, "items": items}
    Path(path).write_bytes(msgspec.json.encode(document))
    return path


def text_run(path, outcomes, fields=lambda number: {}, spent=None, **header):
    """A report of a text system, with the cases `c0` onwards.

    An outcome is a score for `correct`, a mapping of scores, None for a crash, or a list of these for attempts. The
    score "n/a" does not apply. `fields` gives a case's other keys, and `spent` each attempt's cost and latency.
    """

    def attempt(outcome):
        if outcome is None:
            return {"status": "failed", "error": "crashed"}
        scores = outcome if isinstance(outcome, dict) else {"correct": outcome}
        marks = {name: {"verdict": "not_applicable"} if score == "n/a" else score for name, score in scores.items()}
        costs = dict(zip(("generation_cost_usd", "generation_time_ms"), spent, strict=True)) if spent else {}
        return {"status": "success", "output": "an answer", "scores": marks, **costs}

    items = [
        {
            "item_id": f"c{number}",
            "input": f"question {number}",
            **fields(number),
            "results": {"m": {"attempts": list(map(attempt, outcome if isinstance(outcome, list) else [outcome]))}},
        }
        for number, outcome in enumerate(outcomes)
    ]
    document = {"eval_type": "bench", "type": "text", "scale": [0, 1], "summary": {"m": {}}, **header, "items": items}
    return write_json(path, document)
