"""The dataset commands beside evaly's, and small inputs beside the time of the imports."""

import shutil
from functools import partial
from pathlib import Path

from harness import IMPORTS, WORK, Timing, big_report, evaly, goldframe, python, versus
from inputs import dataset

SMALL = {"repeats": 7}


def remove(name):
    return partial((WORK / name).unlink, missing_ok=True)


def large():
    row = versus("Large inputs, beside evaly")
    report, items = big_report(100_000, 4), dataset(1_000_000)
    restore = partial(shutil.copy, items, WORK / "edited.json")
    for job, arguments, before, target in (
        ("from-bench, 100,000 x 4", ["from-bench", report, "-o", "out.json"], remove("out.json"), "8x"),
        ("stats, 1,000,000", ["stats", items], None, "3x"),
        ("validate, 1,000,000", ["validate", items], None, "2x"),
        ("add, 1,000,000", ["add", "edited.json", "--prompt", "new"], restore, "6x"),
    ):
        row(
            job,
            goldframe("dataset", *arguments, before=before),
            "evaly",
            evaly("dataset", *arguments, before=before),
            target,
        )


def small():
    row = versus("Small inputs")
    row("--help", goldframe("--help", **SMALL), "evaly", evaly("--help", **SMALL), "1x")
    create = {"before": remove("new.json"), **SMALL}
    arguments = ("dataset", "create", "-n", "new")
    row("create", goldframe(*arguments, **create), "evaly", evaly(*arguments, **create), "1x")
    report, floor = big_report(50, 4), python(IMPORTS, **SMALL)
    goldframe("dataset", "from-bench", report, "-o", "small.json", "--force", repeats=1)
    for job, arguments, before in (
        ("from-bench", ["dataset", "from-bench", report, "-o", "out.json"], remove("out.json")),
        ("show", ["dataset", "show", "small.json"], None),
        (
            "add",
            ["dataset", "add", "edited.json", "--prompt", "new"],
            partial(shutil.copy, WORK / "small.json", WORK / "edited.json"),
        ),
        ("validate", ["dataset", "validate", "small.json"], None),
        ("stats", ["dataset", "stats", "small.json"], None),
        ("check", ["check", "small.json", report], None),
        ("sql", ["sql", "select model, avg(overall) from results group by all", report], None),
        (
            "snapshot",
            ["snapshot", report, "-o", "small-snapshot"],
            partial(shutil.rmtree, WORK / "small-snapshot", True),
        ),
    ):
        row(f"{job}, 50", goldframe(*arguments, before=before, **SMALL), "imports", floor, "0.77x")


def pipelines():
    row = versus("Pipelines")
    root = Path(__file__).resolve().parents[2]
    shutil.copytree(root / "data/reports", WORK / "data/reports", dirs_exist_ok=True)
    (WORK / "pipelines").mkdir(exist_ok=True)
    whole = (root / "pipelines/golden.yaml").read_text()
    (WORK / "pipelines/golden.yaml").write_text(whole)
    (WORK / "pipelines/four.yaml").write_text(whole.partition("  - snapshot:")[0])
    floor = python("import polars, duckdb, pandera.polars", **SMALL)
    goldframe("run", "pipelines/golden.yaml", repeats=1)
    row("golden.yaml, all skipped", goldframe("run", "pipelines/golden.yaml", **SMALL), "imports", floor, "2x")
    ours = goldframe("run", "pipelines/four.yaml", "--force", **SMALL)
    row("from-bench, validate, stats, check", ours, "imports", floor, "0.67x")
    report = "data/reports/baseline.json"
    theirs = [
        evaly("dataset", "from-bench", report, "--min-score", "4", "-o", "out.json", **SMALL),
        evaly("dataset", "validate", "out.json", **SMALL),
        evaly("dataset", "stats", "out.json", **SMALL),
        evaly("gate", "--report", report, "--baseline", report, **SMALL),
    ]
    total = Timing(sum(run.seconds for run in theirs), max(run.peak_mb for run in theirs))
    row("from-bench, validate, stats, check", ours, "evaly's four commands", total)


def main():
    large()
    small()
    pipelines()


if __name__ == "__main__":
    main()
