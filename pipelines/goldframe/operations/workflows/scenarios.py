"""Cases from inputs that a person wrote, run through a target."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from goldframe.errors import SourceError, UsageError, suggest
from goldframe.formats.output.case_file import made_up_name
from goldframe.formats.values import shown
from goldframe.io import files, jsontext, redaction
from goldframe.model.options import Reading
from goldframe.operations.running.targets import timestamp
from goldframe.operations.workflows.candidate import Candidate
from goldframe.operations.workflows.project import Workflow
from goldframe.operations.workflows.target import TargetOptions, code_of, open_workflow_target


def from_scenario(workflow: Workflow, scenario: str, encoding: str | None) -> Candidate:
    name = scenario.removesuffix(".json")
    # The shell completes a scenario to its path.
    if (typed := Path(os.path.realpath(scenario))).parent == workflow.scenarios.resolve():
        name = typed.name.removesuffix(".json")
    path = workflow.scenarios / f"{name}.json"
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for a name that is too long
        known = sorted(file.stem for file in workflow.scenarios.glob("*.json"))
        raise SourceError(f"There is no scenario {path}. {suggest(name, known)}")
    return Candidate(name, _read(str(path), encoding), former_name=f"{name}.json")


def is_json(given: str) -> bool:
    return given.lstrip().startswith(("{", "[", '"'))


def from_input(given: str, encoding: str | None) -> Candidate:
    """Makes a candidate of ``--input``, which is JSON or the path of a JSON file."""
    if is_json(given):
        input = _mapping(jsontext.decode(given, "--input"), "--input")
        return Candidate(made_up_name(input), input)
    if not os.path.exists(given):  # noqa: PTH110
        raise UsageError(f"--input {shown(given)} is neither a JSON object nor a file.")
    return Candidate(Path(given).stem, _read(given, encoding))


def run(candidate: Candidate, workflow: Workflow, options: TargetOptions, reading: Reading) -> Candidate:
    """Runs the candidate's input through the target, and gives the candidate with its output or its failure."""
    secrets = redaction.Secrets(reading)
    with code_of(workflow) as code, open_workflow_target(workflow, options, code, secrets.redact) as opened:
        ran, raw = opened.call(candidate.input)
    secrets.announce("the output")
    if ran.error is not None:
        return replace(candidate, failure=ran.error)
    return replace(
        candidate, output=ran.output, latency_ms=ran.latency_ms, date=timestamp(), is_whole=raw == ran.output
    )


def _read(path: str, encoding: str | None) -> dict[str, Any]:
    return _mapping(jsontext.decode(files.as_utf8(files.read_bytes(path), path, encoding), path), path)


def _mapping(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise SourceError(f'{name}: the input is {shown(value)}, and must be an object, as in {{"topic": "tides"}}.')
    return value
