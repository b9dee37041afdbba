"""The real evalytic, through its offline commands only."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import goldframe
from support import DATA, ROOT, read_json, write_json

TYPES = {
    "text2img": {"prompt": "Crème brûlée"},
    "img2img": {"image_url": "a.jpg", "instruction": "add steam"},
    "rag": {"query": "q", "response": "r", "contexts": ["c"]},
    "text": {"input": "i", "output": "o", "expected": "answer"},
    "agent": {"input": "i", "final_output": "o"},
}


def evaly(*arguments):
    command = [Path(sys.executable).with_name("evaly"), "dataset", *map(str, arguments)]
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(Path.cwd()),
        "COLUMNS": "200",
        "DO_NOT_TRACK": "1",
        "PYTHONUTF8": "1",
    }
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("type", TYPES)
def test_evaly_reads_what_we_create_and_add(type):
    goldframe.create_dataset("d", type=type)
    goldframe.add_item("d.json", item=TYPES[type], metadata={"k": "v"}, expected={"overall": 1})
    assert "Valid -- 1 items, no issues found." in evaly("validate", "d.json")
    assert f"d  |  {type}  |  1 items" in evaly("show", "d.json")


def test_both_tools_write_the_same_file(cli):
    for tool, path in ((evaly, "theirs.json"), (lambda *words: cli("dataset", *words), "ours.json")):
        tool("create", "-n", "s", "-d", "Shoes", "--pipeline", "img2img", "-o", path)
        tool("add", path, "--image", "a.jpg", "--instruction", "dye it", "-m", "k=v", "-e", "overall:4")
    ours, theirs = (re.sub('"created_at": ".*"', "", Path(path).read_text()) for path in ("ours.json", "theirs.json"))
    assert ours == theirs
    assert goldframe.validate("theirs.json", strict=True).passed


@pytest.mark.parametrize(
    "document",
    [
        ["a"],
        [{"image_url": "a.jpg"}],
        [{"input": "i", "output": "o", "final_output": "o"}],
        {"prompts": ["a"], "pipeline": "img2img"},
        {"inputs": [{"image_url": "a.jpg"}], "pipeline": "text2img"},
        {"items": [{"prompt": "a"}], "pipeline": "img2img"},
        {"items": [{"prompt": "a"}], "inputs": []},
        {"prompts": ["a"], "type": "rag"},
    ],
)
def test_both_tools_infer_the_same_type(document):
    write_json("d.json", document)
    assert f"d  |  {goldframe.load('d.json').header.type}\n" in evaly("stats", "d.json")


@pytest.mark.parametrize(("seed", "options"), [(1, []), (2, ["--model", "model-02"]), (3, ["--min-score", "3.705"])])
def test_from_bench_and_stats_agree_on_generated_reports(cli, seed, options):
    subprocess.run(
        [sys.executable, ROOT / "tests/benchmarks/big_report.py", "600", "3", str(seed), "r.json"], check=True
    )
    evaly("from-bench", "r.json", "-o", "theirs.json", *options)
    cli("dataset from-bench r.json -o ours.json", *options)
    ours, theirs = read_json("ours.json"), read_json("theirs.json")
    scored = [item for item in theirs["items"] if "expected" in item]
    assert [{key: item[key] for key in ("prompt", "expected")} for item in ours["items"]] == scored
    assert all(ours[key] == theirs[key] for key in ("name", "description", "type", "source_report", "pipeline"))
    assert len(scored) > 50
    for path in ("ours.json", "theirs.json"):
        rows = re.findall(r"(\w+) +│ +([\d.]+) │ +([\d.]+) │ +([\d.]+) │ +(\d+)", evaly("stats", path))
        spreads = goldframe.stats(path).dimensions.items()
        assert rows == [(name, f"{s.min:.2f}", f"{s.avg:.2f}", f"{s.max:.2f}", str(s.count)) for name, s in spreads]


@pytest.mark.parametrize("to", ["evaly", "evaly-bench"])
def test_evaly_reads_a_calibrated_golden_set(to):
    goldframe.from_bench([DATA / "reports/baseline.json", DATA / "reports/later.json"], "g.json", to=to)
    assert "Valid -- 13 items, no issues found." in evaly("validate", "g.json")
