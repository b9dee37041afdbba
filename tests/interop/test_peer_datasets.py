"""The real inspect_ai and pydantic_evals load what goldframe writes, and goldframe what they write."""

import json
import os
import subprocess
import sys

import pytest

import goldframe
from operations.convert.reading import cases_of, lines, saved

QUIET = {"OTEL_SDK_DISABLED": "true", "LOGFIRE_SEND_TO_LOGFIRE": "false", "HF_HUB_OFFLINE": "1", "DO_NOT_TRACK": "1"}
MESSAGES = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "no"}]
ROWS = [
    {
        "id": "007",
        "input": "Привет\u2028提灯\n12:30",
        "answer": "1e3",
        "n": 2**53 + 1,
        "nested": {"ok": True, "x": None},
    },
    {"id": "chat", "input": MESSAGES, "answer": ["089", "2026-02-13"]},
]
EXPECTED = [
    ["007", ROWS[0]["input"], "1e3", {"n": 2**53 + 1, "nested": {"ok": True, "x": None}}],
    ["chat", MESSAGES, ["089", "2026-02-13"], None],
]

LOAD_INSPECT = """
from inspect_ai.dataset import json_dataset
def plain(input):
    return input if isinstance(input, str) else [{"role": m.role, "content": m.content} for m in input]
found = [[s.id, plain(s.input), s.target, s.metadata] for s in json_dataset(path)]
"""
LOAD_PYDANTIC = """
from typing import Any
from pydantic_evals import Dataset
dataset = Dataset[Any, Any, Any].from_file(path)
dataset.to_file("theirs" + path[path.rindex("."):], schema_path=None)
found = [[c.name, c.inputs, c.expected_output, c.metadata] for c in dataset.cases]
"""


def loaded_by(code, path):
    script = f"import json, sys\npath = sys.argv[1]\n{code}\nprint(json.dumps(found))"
    ran = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, env=os.environ | QUIET)
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


@pytest.mark.parametrize("output", ["samples.jsonl", "samples.json"])
def test_inspect_loads_our_samples(output):
    goldframe.convert(saved("rows.jsonl", lines(*ROWS)), output, to="inspect")
    assert loaded_by(LOAD_INSPECT, output) == EXPECTED


@pytest.mark.parametrize("suffix", [".yaml", ".json"])
def test_pydantic_evals_loads_our_dataset_and_we_its_own(suffix):
    goldframe.convert(saved("rows.jsonl", lines(*ROWS)), f"ours{suffix}", to="pydantic-evals")
    assert loaded_by(LOAD_PYDANTIC, f"ours{suffix}") == EXPECTED
    theirs = cases_of(f"theirs{suffix}", "name", "metadata")
    assert theirs == [(name, metadata) for name, _, _, metadata in EXPECTED]
    assert cases_of(f"theirs{suffix}", "input")[1] == MESSAGES
