"""Reads and writes the datasets of pydantic-evals, which allow no key but their own."""

from collections.abc import Sequence
from dataclasses import replace

from goldframe.formats import syntax
from goldframe.formats.base import OutputFile, Writer
from goldframe.formats.peers.dialect import Dialect, given
from goldframe.formats.peers.promptfoo_assertions import is_assertions
from goldframe.formats.records import Row
from goldframe.formats.tabular.documents import Documents
from goldframe.model.case import Case

_SUFFIXES = (".yaml", ".yml", ".json")


def _prepare(case: Row, header: Row) -> Row:
    """The dataset's evaluators run on every case, so they go with each into another format."""
    shared, own = header.get("document", {}).get("evaluators"), case.get("evaluators") or []
    if shared and type(shared) is list and type(own) is list:
        case["evaluators"] = own + shared
    return case if case.get("evaluators") else {key: value for key, value in case.items() if key != "evaluators"}


def _write(cases: Sequence[Case], target: OutputFile) -> bytes:
    return syntax.dump({"name": target.name, "cases": list(map(_case, cases))}, target)


def _case(case: Case) -> Row:
    own, metadata = DIALECT.own_and_metadata(case)
    # promptfoo's assertions are no output to expect. Reading the file back names their loss.
    truth = None if is_assertions(case.ground_truth) else case.ground_truth
    return given(name=case.name, inputs=case.input, metadata=metadata, expected_output=truth) | own


DIALECT = Dialect(
    (Documents(_SUFFIXES, "cases"),),
    lambda keys: "inputs" in keys,
    {"id": "name", "input": "inputs", "ground_truth": "expected_output", "metadata": "metadata"},
    ("evaluators",),
    _prepare,
)
FORMAT = replace(
    DIALECT.format("pydantic-evals", "pydantic-evals dataset", Writer(_SUFFIXES, _write)),
    recognises=lambda document: isinstance(document.head, dict) and DIALECT.recognises(document),
)
