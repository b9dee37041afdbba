"""How often `history` dates a slice's fall and one broken case exactly, and how often it reports a change in none."""

import argparse
import os
import sys
from pathlib import Path

os.environ.setdefault("POLARS_MAX_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np
from harness import table

import goldframe
from operations.history.nightly import Suite, run_name, tables_of

SUITES = {
    "a tenth of the cases flaky": Suite(),
    "also 2% slips in every case": Suite(slips=0.02),
    "also drift between nights": Suite(slips=0.02, drift=0.02),
    "graded scores with drift": Suite(noise=0.4, drift=0.02),
}


def trial(suite, seed):
    """The slice falls at one of runs 8 to 16, and the case breaks at one of runs 18 to 24."""
    random = np.random.default_rng([seed, 1])
    falls, breaks = int(random.integers(7, 16)), int(random.integers(17, 24))
    changes = goldframe.history(tables_of(suite.scores(seed, falls, breaks))).changes
    found = {(change.name, change.since) for change in changes}
    has_slice, has_case = ("billing", run_name(falls)) in found, (f"case-{suite.cases - 1}", run_name(breaks)) in found
    false_alarm = bool(goldframe.history(tables_of(suite.scores([seed, 2]))).changes)
    return has_slice, has_case, has_slice and has_case, false_alarm


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", action="append", choices=SUITES)
    options = parser.parse_args()
    row = table(
        f"history of 28 runs of 200 synthetic cases: {options.trials} trials a row",
        *("Suite", "Slice dated exactly", "Case dated exactly", "Both", "False alarms"),
    )
    for name in options.only or SUITES:
        rates = np.mean([trial(SUITES[name], options.first_seed + number) for number in range(options.trials)], axis=0)
        row(name, *(f"{rate:.1%}" for rate in rates))


if __name__ == "__main__":
    main()
