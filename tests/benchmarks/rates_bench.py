"""What confirming suspects and --stop-early gain and cost, measured through `bench` on synthetic scores.

Each trial makes a golden set of 200 cases from three runs, and judges the same draws with and without the feature.
"""

import argparse
import gc
import json
import logging
import math
import os
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from unittest import mock

os.environ.setdefault("PANDERA_VALIDATION_ENABLED", "False")
os.environ.setdefault("POLARS_MAX_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import table

from goldframe.operations.verdicts.check import check_against
from operations.running.simulated import System
from operations.verdicts.synthetic import Setting

CONFIRMING = {"uneven": Setting(noisy=0.1), "slips": Setting(slips=0.01), "pass-fail": Setting(pass_mark=3.0)}
CASE_DROP = 2.0
SUITE_DROPS = {"unchanged": 0.0, "drop-0.06": 0.06, "drop-0.3": 0.3}


@lru_cache(maxsize=1)
def system_of(setting, seed):
    """The rows of --stop-early share one golden set for each seed."""
    folder = tempfile.TemporaryDirectory()
    system = System(seed, setting, folder.name)
    system.keep_alive = folder
    return system


def confirming_trial(setting, seed):
    """False alarm and catch, each without and with confirmation, and the share of extra calls in each run."""
    system = system_of(setting, seed)
    broken = system.suite.only(system.suite.random.integers(setting.cases), CASE_DROP)
    failures, extras = [], []
    for drop in (0.0, broken):
        with recorded_checks() as checks:
            run = system.bench(drop)
        # The first check is made before any rerun, and is the verdict of --no-confirm.
        failures += [not checks[0].passed, not run.passed]
        extras.append(system.calls.total() / setting.cases - 1)
    return *failures, *extras


@contextmanager
def recorded_checks():
    checks = []

    def recording(*arguments, **options):
        checks.append(check_against(*arguments, **options))
        return checks[-1]

    with mock.patch("goldframe.operations.running.checked_run.check_against", recording):
        yield checks


def stopping_trial(drop, seed):
    """Whether the run fails without and with --stop-early, and the share of calls saved."""
    system = system_of(Setting(), seed)
    early, calls = system.bench(drop, stop_early=True), system.calls.total()
    # A run that did not stop is the whole run.
    whole = system.bench(drop) if "stopped_early" in early.tables.header.extra else early
    return not whole.passed, not early.passed, 1 - calls / system.calls.total()


def trial(name, seed):
    if name in CONFIRMING:
        return name, seed, confirming_trial(CONFIRMING[name], seed)
    return name, seed, stopping_trial(SUITE_DROPS[name], seed)


def mean(values):
    stderr = statistics.pstdev(map(float, values)) / math.sqrt(len(values))
    return f"{statistics.fmean(values):.1%} ± {100 * stderr:.1f}"


def show(title, names, done, *headings):
    row = table(f"{title}, ± one standard error", "Scores", "Trials", *headings)
    for name in names:
        if own := [figures for (each, _), figures in done.items() if each == name]:
            row(name, str(len(own)), *map(mean, zip(*own, strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=[*CONFIRMING, *SUITE_DROPS], help="repeatable")
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--keep", type=Path, default=os.devnull, help="a file of finished trials, to go on from")
    options = parser.parse_args()
    gc.set_threshold(200_000)
    with options.keep.open("a+", buffering=1) as kept, ProcessPoolExecutor(options.jobs, None, logging.disable) as pool:
        kept.seek(0)
        done = {(name, seed): figures for name, seed, figures in map(json.loads, kept)}
        names = options.only or [*CONFIRMING, *SUITE_DROPS]
        left = [(name, seed) for seed in range(options.trials) for name in names if (name, seed) not in done]
        for name, seed, figures in pool.map(trial, [name for name, _ in left], [seed for _, seed in left]):
            done[name, seed] = figures
            print(json.dumps([name, seed, figures]), file=kept)
    caught = ("False alarms without", "with", "One broken case caught without", "with")
    show("Confirming suspects", CONFIRMING, done, *caught, "Extra calls, unchanged", "one broken")
    show("--stop-early", SUITE_DROPS, done, "Failed without", "with", "Calls saved")


if __name__ == "__main__":
    main()
