"""How often the verdicts fail an unchanged system, and catch a worse one. Prints the rates of docs/verdicts.md.

Every trial goes through `from_bench`, `check` and `compare`. The real runs are read from ../shared/samples/scores.
With `--files`, the interpreter of release 0.1 can run the same trials.
"""

import argparse
import json
import os
import sys
import tempfile
from functools import cache
from itertools import product
from pathlib import Path

os.environ.setdefault("PANDERA_VALIDATION_ENABLED", "False")
os.environ.setdefault("POLARS_MAX_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np
import polars as pl

import goldframe
from operations.verdicts import trials
from operations.verdicts.synthetic import Setting, Suite
from support import SHARED

SCORES = SHARED / "samples/scores"


@cache
def published(name):
    """Runs by cases by one dimension."""
    wide = pl.read_csv(SCORES / name).pivot("run", index="item", values="score").drop("item")
    return wide.to_numpy().T[..., None].astype(float)


def agent(random, cases=80):
    """Tasks drawn with replacement from the 50, each with its four runs in a random order."""
    runs = published("tau_airline.csv")
    return random.permuted(runs[:, random.integers(runs.shape[1], size=cases)], axis=0)


def questions(random, cases=200):
    """Distinct questions, with the five runs kept whole and put in a random order."""
    runs = published("stability_gpt4o.csv")
    return random.permutation(runs)[:, random.choice(runs.shape[1], cases, replace=False)]


def ratings(random, cases=200):
    """Two people's ratings of the same images, from 1 to 5, dealt to the two runs at random."""
    both = pl.read_csv(SCORES / "tifa.csv").select("human1", "human2").to_numpy().T[..., None]
    return random.permuted(both[:, random.choice(both.shape[1], cases, replace=False)], axis=0).astype(float)


def quizzes(store, random, min_score=None):
    """Graded scores with real noise: each of 100 cases is the share right of five questions."""
    runs = questions(random, 500)[:3]
    worse = runs[1:] * (random.random(runs[1:].shape) >= 0.1 / runs.mean())
    graded = (each.reshape(len(each), 100, 5, 1).mean(axis=2) for each in (runs, worse))
    return trials.one_run(store, *graded, min_score=min_score)


def synthetic(random, runs, **setting):
    suite = Suite(random, Setting(**setting))
    return np.array([suite.scores() for _ in range(runs)])


def synthetic_one_run(store, random, min_score=None):
    """A tenth of the scale of 1 to 5 is 0.4."""
    suite = Suite(random, Setting(cases=100))
    runs, worse = ([suite.scores(drop) for _ in range(count)] for drop, count in ((0.0, 3), (0.4, 2)))
    return trials.one_run(store, runs, worse, (0, 5), min_score)


def pass_fail_one_run(store, random):
    runs = questions(random)[:3]
    return trials.one_run(store, runs, runs[1:] * (random.random(runs[1:].shape) >= 0.1 / runs.mean()))


def with_errors(store, random):
    """Five attempts a side, of which 2% give no score."""
    runs = synthetic(random, 10, cases=50)
    runs[random.random(runs.shape[:2]) < 0.02] = np.nan
    with tempfile.TemporaryDirectory() as folder:
        old, new = (trials.OnFiles(tempfile.mkdtemp(dir=folder)).run(half, (0, 5)) for half in (runs[:5], runs[5:]))
        return {"unchanged": not goldframe.check(store.golden(old), new).passed}


def drops(min_score=None, **setting):
    return lambda store, random: trials.synthetic_drops(store, random, Setting(**setting), min_score)


SETTINGS = {
    "agent": lambda store, random: trials.broken_cases(store, random, agent(random)),
    "questions": lambda store, random: trials.broken_cases(store, random, questions(random)),
    "questions-filtered": lambda store, random: trials.broken_cases(store, random, questions(random), min_score=1.0),
    "questions-slices-check": lambda store, random: trials.collapsed_slice(store, random, questions(random)[:4]),
    "questions-slices-compare": lambda store, random: trials.collapsed_slice(store, random, questions(random)[:2]),
    "ratings-slices-compare": lambda store, random: trials.collapsed_slice(store, random, ratings(random), (0, 5)),
    "questions-one-run": pass_fail_one_run,
    "quizzes-one-run": quizzes,
    "quizzes-one-run-filtered": lambda store, random: quizzes(store, random, 0.8),
    "standard": drops(),
    "standard-filtered": drops(4.0),
    "30-cases": drops(cases=30),
    "whole-numbers": drops(decimals=0),
    "pass-fail": drops(pass_mark=3.5),
    "pass-fail-filtered": drops(0.8, pass_mark=3.5),
    "uneven-noise": drops(noisy=0.1),
    "judge-slips": drops(slips=0.01),
    "slips-slices-check": lambda store, random: trials.collapsed_slice(
        store, random, synthetic(random, 4, slips=0.01), (0, 5)
    ),
    "standard-slices-compare": lambda store, random: trials.collapsed_slice(
        store, random, synthetic(random, 2), (0, 5)
    ),
    "standard-one-run": synthetic_one_run,
    "standard-one-run-filtered": lambda store, random: synthetic_one_run(store, random, 4.0),
    "random-errors": with_errors,
}


def trial(name, store, seed):
    try:
        failed = SETTINGS[name](store, np.random.default_rng(seed))
    except goldframe.GoldframeError as error:
        if "far from the other runs" not in str(error):
            raise
        failed = None
    return {"setting": name, "seed": seed, "failed": failed}


def summary(name, done):
    found = [each["failed"] for each in done if each["setting"] == name]
    judged = list(filter(None, found))
    rates = ", ".join(f"{key} {rate:.1%}" for key, rate in pl.DataFrame(judged).mean().row(0, named=True).items())
    return f"{name} ({len(judged)} trials, {len(found) - len(judged)} more baselines refused): {rates}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", metavar="SETTING", help=f"any of {', '.join(SETTINGS)}; by default all")
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--files", action="store_true", help="pass every run through a file")
    parser.add_argument("--log", type=Path, help="keep each trial in this file, and go on from those that it has")
    options = parser.parse_args()
    names = options.settings or list(SETTINGS)
    with tempfile.TemporaryDirectory() as folder, (options.log or Path(folder, "log")).open("a+", buffering=1) as log:
        store = trials.OnFiles(folder) if options.files else trials.InMemory()
        log.seek(0)
        done = list(map(json.loads, log))
        seen = {(each["seed"], each["setting"]) for each in done}
        for seed, name in product(range(options.trials), names):
            if (seed, name) not in seen:
                done.append(trial(name, store, seed))
                print(json.dumps(done[-1]), file=log)
    print(*(summary(name, done) for name in names), sep="\n")


if __name__ == "__main__":
    main()
