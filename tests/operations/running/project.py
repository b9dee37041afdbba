"""Builds small projects to run."""

import json
import shlex
import sys
import textwrap
from pathlib import Path

WORKFLOW = Path("src/workflows/wf")
PYTHON = shlex.quote(sys.executable)


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path


def evaluators(python=None, sql=None, folder=WORKFLOW / "tests/evals"):
    if python:
        write(Path(folder, "evaluators.py"), "from goldframe import Verdict, evaluator\n" + textwrap.dedent(python))
    if sql:
        write(Path(folder, "evaluators.yml"), sql)


def case(name, input=None, **fields):
    """Writes a case in its own file. `output=` caches one."""
    if "output" in fields:
        fields["last_output"] = {"output": fields.pop("output"), "date": "2026-06-09T10:13:20.000Z"}
    lines = [f"{key}: {json.dumps(value)}\n" for key, value in {"name": name, "input": input or {}, **fields}.items()]
    return write(WORKFLOW / f"tests/datasets/{name}.yml", "".join(lines))


def verdicts(ran):
    return {each["datasetName"]: each["verdict"] for each in ran.json["cases"]}


def entries(ran, position=0):
    return {each["name"]: each for each in ran.json["cases"][position]["evaluators"]}
