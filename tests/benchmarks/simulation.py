"""How often the calibrated check fails an unchanged suite, and catches a worse one. Prints docs/verdicts.md's tables.

Through `from_bench` and `check` on real files, 1,000 trials of one row take several minutes. `--frames` runs the
same trials on the statistics alone, after confirming on the first few of each row that both ways agree.
"""

import argparse
import math
import os
import sys
from pathlib import Path

os.environ.setdefault("PANDERA_VALIDATION_ENABLED", "False")
os.environ.setdefault("POLARS_MAX_THREADS", "1")
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import table

from operations.verdicts.synthetic import Setting
from operations.verdicts.trials import (
    CASE_DROP,
    FLOOR_TOLERANCE,
    SUITE_DROP,
    compare_unchanged,
    on_frames,
    through_files,
)

SETTINGS = {
    "standard": Setting(),
    "30 cases": Setting(cases=30),
    "2,000 cases": Setting(cases=2000),
    "two baseline runs": Setting(runs=2),
    "whole numbers": Setting(decimals=0),
    "pass or fail at 3.5": Setting(pass_mark=3.5),
    "pass or fail at 3": Setting(pass_mark=3.0),
    "10% three times as noisy": Setting(noisy=0.1),
    "1% judge slips": Setting(slips=0.01),
}
CONFIRMED = 5


def rate(alarms):
    share = sum(alarms) / len(alarms)
    return f"{share:.1%} ± {100 * math.sqrt(share * (1 - share) / len(alarms)):.1f}"


def run(setting, is_filtered, trials, use_frames):
    seeds = [(number, is_filtered) for number in range(trials)]
    if not use_frames:
        return [through_files(seed, setting, is_filtered) for seed in seeds]
    outcomes = [on_frames(seed, setting, is_filtered) for seed in seeds]
    if outcomes[:CONFIRMED] != [through_files(seed, setting, is_filtered) for seed in seeds[:CONFIRMED]]:
        raise SystemExit(f"Files and frames disagree for {setting}.")
    return outcomes


def check_table(names, trials, use_frames):
    row = table(
        f"check, {'on frames' if use_frames else 'through files'}: {trials:,} trials a row, ± one standard error",
        *("Setting", "`--min-score`", "False alarms", f"Drop of {SUITE_DROP} caught"),
        *(f"One case dropping {CASE_DROP:g} caught", f"Floor rule's false alarms, tolerance {FLOOR_TOLERANCE}"),
    )
    for name in names:
        for is_filtered in (False, True):
            outcomes = run(SETTINGS[name], is_filtered, trials, use_frames)
            row(name, "yes" if is_filtered else "no", *map(rate, zip(*outcomes, strict=True)))


def compare_table(trials):
    row = table(f"compare, ten dimensions and no change: {trials:,} trials", "False alarms", "Any difference found")
    row(*map(rate, zip(*map(compare_unchanged, range(trials)), strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", help="a setting's name, or `compare`; repeatable")
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--frames", action="store_true")
    options = parser.parse_args()
    wanted = options.only or [*SETTINGS, "compare"]
    if names := [name for name in wanted if name != "compare"]:
        check_table(names, options.trials, options.frames)
    if "compare" in wanted:
        compare_table(options.trials)


if __name__ == "__main__":
    main()
