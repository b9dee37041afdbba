"""Inspect AI's samples."""

from collections.abc import Sequence
from typing import Any

from goldframe.formats import syntax
from goldframe.formats.base import OutputFile, Writer
from goldframe.formats.peers.dialect import Dialect, given
from goldframe.formats.records import Row
from goldframe.formats.tabular import cells, delimited, documents
from goldframe.formats.values import only
from goldframe.io import jsontext
from goldframe.model.case import Case

_ROLES = ("system", "user", "assistant", "tool")


def _prepare(sample: Row, header: Row) -> Row:
    """The same question with other choices is another case."""
    choices = cells.structure(sample.pop("choices", None))
    if type(choices) is str:
        choices = [choice.strip() for choice in (choices.split(",") if "," in choices else choices.split())]
    if choices and sample.get("input") is not None:
        sample["input"] = {"input": sample["input"], "choices": choices}
    return sample


def _write(cases: Sequence[Case], target: OutputFile) -> bytes:
    return syntax.dump(list(map(_sample, cases)), target)


def _sample(case: Case) -> Row:
    input, choices = case.input, None
    if type(input) is dict and input.keys() == {"input", "choices"} and _is_texts(input["choices"]):
        input, choices = input["input"], input["choices"]
    if type(input) is not str and not _is_messages(input):
        input = case.text
    truth = case.ground_truth
    if truth is not None and type(truth) is not str and not _is_texts(truth):
        truth = jsontext.text(truth)
    own, metadata = DIALECT.own_and_metadata(case)
    return given(id=case.name, input=input, choices=choices, target=truth, metadata=metadata) | own


def _is_texts(value: Any) -> bool:
    return type(value) is list and bool(value) and only(value, str)


def _is_messages(value: Any) -> bool:
    if type(value) is not list or not value or not only(value, dict):
        return False
    return all(message.get("role") in _ROLES and type(message.get("content")) in (str, list) for message in value)


DIALECT = Dialect(
    (documents.JSONL, documents.JSON, delimited.CSV),
    lambda keys: "input" in keys and not keys.isdisjoint(("target", "choices")),
    {"id": "id", "input": "input", "ground_truth": "target", "metadata": "metadata"},
    ("files", "setup", "sandbox"),
    _prepare,
    prepared_keys=("choices",),
)
FORMAT = DIALECT.format("inspect", "Inspect AI samples", Writer((".jsonl", ".json"), _write))
