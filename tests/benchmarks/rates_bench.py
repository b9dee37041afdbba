"""What confirming suspects and --stop-early gain and cost, measured through `bench` on synthetic scores.

Each trial makes a golden set of 200 cases from three runs, and judges the same draws with and without the feature.
"""

import argparse
import json
import logging
import math
import os
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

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


def confirming_trial(setting, seed):
    """False alarm and catch, each without and with confirmation, and the share of extra calls in each run."""
    with tempfile.TemporaryDirectory() as folder:
        system = System(seed, setting, folder)
        broken = system.suite.only(system.suite.random.integers(setting.cases), CASE_DROP)
        failures, extras = [], []
        for drop in (0.0, broken):
            run = system.bench(drop)
            extras.append(system.calls.total() / setting.cases - 1)
            failures += [not (without_reruns(system, run) if extras[-1] else run).passed, not run.passed]
        return *failures, *extras


def without_reruns(system, run):
    """The verdict of --no-confirm, whose report would be this one without its reruns."""
    header = replace(run.tables.header, extra={**run.tables.header.extra, "reruns": []})
    return check_against(system.golden, replace(run.tables, headers=[header]))


def stopping_trial(drop, seed):
    """Whether the run fails without and with --stop-early, and the share of calls saved."""
    with tempfile.TemporaryDirectory() as folder:
        system = System(seed, Setting(), folder)
        whole, calls = not system.bench(drop).passed, system.calls.total()
        return whole, not system.bench(drop, stop_early=True).passed, 1 - system.calls.total() / calls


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
