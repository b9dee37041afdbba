"""What confirming suspects and --stop-early gain and cost, measured through `bench` on synthetic scores.

Each trial makes a golden set of 200 cases from three runs, and benches the same draws with and without the feature.
"""

import argparse
import logging
import math
import os
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

os.environ.setdefault("PANDERA_VALIDATION_ENABLED", "False")
os.environ.setdefault("POLARS_MAX_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import table

from operations.running.simulated import System
from operations.verdicts.synthetic import Setting

CONFIRMING = {"uneven": Setting(noisy=0.1), "slips": Setting(slips=0.01), "pass-fail": Setting(pass_mark=3.0)}
CASE_DROP = 2.0
SUITE_DROPS = {"unchanged": 0.0, "small": 0.08, "large": 0.3}


def confirming_trial(setting, seed):
    """False alarm and catch, each without and with confirmation, and the share of extra calls in each run."""
    with tempfile.TemporaryDirectory() as folder:
        system = System(seed, setting, folder)
        broken = system.suite.only(system.suite.random.integers(setting.cases), CASE_DROP)
        failures, extras = [], []
        for drop in (0.0, broken):
            failed = not system.bench(drop).passed
            extras.append(system.calls.total() / setting.cases - 1)
            # Where no case was run again, --no-confirm would make the very same run.
            failures += [not system.bench(drop, no_confirm=True).passed if extras[-1] else failed, failed]
        return *failures, *extras


def stopping_trial(drop, seed):
    """Whether the run fails without and with --stop-early, and the share of calls saved."""
    with tempfile.TemporaryDirectory() as folder:
        system = System(seed, Setting(), folder)
        whole, calls = not system.bench(drop).passed, system.calls.total()
        return whole, not system.bench(drop, stop_early=True).passed, 1 - system.calls.total() / calls


def mean(values):
    return (
        f"{statistics.fmean(values):.1%} ± {100 * statistics.pstdev(map(float, values)) / math.sqrt(len(values)):.1f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=[*CONFIRMING, *SUITE_DROPS], help="repeatable")
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.trials)
    note = f"{options.trials} trials a row, ± one standard error"
    with ProcessPoolExecutor(options.jobs, initializer=logging.disable) as pool:

        def columns(trial, parameter):
            return map(mean, zip(*pool.map(partial(trial, parameter), seeds, chunksize=5), strict=True))

        if names := [name for name in CONFIRMING if name in (options.only or CONFIRMING)]:
            row = table(
                f"Confirming suspects: {note}",
                *("Scores", "False alarms without", "with", "One broken case caught without", "with"),
                *("Extra calls, unchanged", "one broken"),
            )
            for name in names:
                row(name, *columns(confirming_trial, CONFIRMING[name]))
        if names := [name for name in SUITE_DROPS if name in (options.only or SUITE_DROPS)]:
            row = table(f"--stop-early: {note}", "Drop in every case", "Failed without", "with", "Calls saved")
            for name in names:
                row(f"{SUITE_DROPS[name]:g}", *columns(stopping_trial, SUITE_DROPS[name]))


if __name__ == "__main__":
    main()
