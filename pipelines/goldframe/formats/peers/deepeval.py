"""DeepEval's goldens, single-turn and multi-turn."""

from collections.abc import Sequence
from typing import Any

from msgspec import UNSET

from goldframe.formats import syntax
from goldframe.formats.base import OutputFile, Writer
from goldframe.formats.peers.dialect import Dialect, given
from goldframe.formats.records import Row
from goldframe.formats.tabular import cells, delimited, documents
from goldframe.formats.values import only
from goldframe.io import jsontext
from goldframe.model.case import Case

_CONTEXTS = ("retrieval_context", "context")
_STRUCTURES = ("tools_called", "expected_tools", "custom_column_key_values", "turns")
_EXTRAS = (*_CONTEXTS, *_STRUCTURES, "comments", "source_file", "user_description")


def _marks(keys: set[str]) -> bool:
    if "input" in keys:
        telling = ("expected_output", "actual_output", "retrieval_context", "additional_metadata")
        return not keys.isdisjoint(telling) and keys.isdisjoint(("final_output", "id"))
    return "scenario" in keys


def _prepare(golden: Row, header: Row) -> Row:
    for key in golden.keys() & _STRUCTURES:
        golden[key] = cells.structure(golden[key])
    for key in golden.keys() & _CONTEXTS:
        if type(text := golden[key]) is str:
            golden[key] = listed if type(listed := cells.structure(text)) is list else text.split("|") if text else None
    if golden.get("input") is None and golden.get("scenario") is not None:
        golden["input"] = {"scenario": golden.pop("scenario")}
        golden["expected_output"] = golden.pop("expected_outcome", None)
    return {key: value for key, value in golden.items() if value is not None}


def _write(cases: Sequence[Case], target: OutputFile) -> bytes:
    return syntax.dump(list(map(_golden, cases)), target)


def _golden(case: Case) -> Row:
    own, metadata = DIALECT.own_and_metadata(case)
    for key in own.keys() & _CONTEXTS:
        if type(own[key]) is not list or not only(own[key], str):
            metadata = {**(metadata or {}), key: own.pop(key)}
    truth = _as_text(case.ground_truth)
    if type(case.input) is dict and case.input.keys() == {"scenario"}:
        golden = {"scenario": case.text, "expected_outcome": truth}
    else:
        golden = {"input": case.text, "actual_output": _as_text(case.output), "expected_output": truth}
    return golden | given(name=case.name) | own | given(additional_metadata=metadata)


def _as_text(value: Any) -> str | None:
    if value is None or value is UNSET:
        return None
    return value if type(value) is str else jsontext.text(value)


DIALECT = Dialect(
    (documents.JSON, documents.JSONL, delimited.CSV),
    _marks,
    {
        "id": "name",
        "input": "input",
        "ground_truth": "expected_output",
        "output": "actual_output",
        "metadata": "additional_metadata",
    },
    _EXTRAS,
    _prepare,
)
FORMAT = DIALECT.format("deepeval", "DeepEval goldens", Writer((".json",), _write))
