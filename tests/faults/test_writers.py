"""A kill, a full disk, a read-only folder or a second writer leaves the old content or the new, and no mess."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import DATA

GOLDEN = "dataset from-bench reports/baseline.json -o g.json"
WRITERS = {
    "create": ["dataset create -n d"],
    "add": [GOLDEN, "dataset add g.json --prompt new"],
    "from-bench": [GOLDEN, f"{GOLDEN} --min-score 4.2"],
    "update": [GOLDEN, "dataset from-bench reports/later.json --update g.json"],
    "dedupe": [GOLDEN, "dataset dedupe g.json -o out.json"],
    "sample": [GOLDEN, "dataset sample g.json -n 3 -o out.json"],
    "split": [GOLDEN, "dataset split g.json -o splits"],
    "convert": [GOLDEN, "convert g.json -o out.parquet"],
    "sql": ["sql 'select 1' reports -o out.csv", "sql 'select text from cases order by all' reports -o out.csv"],
    "check": [GOLDEN, "check g.json reports/baseline.json --markdown out.md --junit out.xml"],
    "snapshot": ["snapshot reports/baseline.json -o snapshot", "snapshot reports -o snapshot"],
    "generate": ["""workflow dataset generate blog --project blog --input '{"topic": "t"}' --name new --no-run"""],
    "migrate": ["workflow dataset migrate blog --project blog --shape keyed"],
    "test": ["workflow test blog --project blog --save --target blog:write"],
    "bench": [
        "dataset create -n d",
        "dataset add d.json --prompt p",
        "bench --dataset d.json -m m --command cat --evaluators e.yml -o r.json -y",
    ],
    "run": ["run p.yaml"],
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork and Linux's capabilities")
@pytest.mark.parametrize("name", WRITERS)
def test_a_fault_leaves_the_old_or_the_new(name):
    shutil.copytree(DATA, "base", ignore=shutil.ignore_patterns("__pycache__"))
    Path("base/e.yml").write_text("echoed: output = input\n")
    Path("base/p.yaml").write_text("steps: [{dataset from-bench: {reports: reports/baseline.json, output: g.json}}]")
    driver = [sys.executable, Path(__file__).with_name("driver.py"), "base"]
    trials = json.loads(subprocess.check_output(driver, input=json.dumps(WRITERS[name]).encode()))
    assert [trial for trial in trials if trial["mixed"] or not trial["recovered"]] == []
    codes = {trial["fault"]: trial["codes"] for trial in trials}
    assert (codes["full_disk"], codes["read_only"]) == ([2], [2])
    assert codes["second_writer"] in ([0, 0], [0, 2])
    assert "kill" in codes
