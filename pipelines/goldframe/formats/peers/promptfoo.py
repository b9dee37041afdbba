"""promptfoo's tests: a list, the ``tests`` of a config file, or a sheet. No reference is followed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from goldframe.errors import SourceError
from goldframe.formats import syntax
from goldframe.formats.base import Target, Writer
from goldframe.formats.document import Document
from goldframe.formats.peers import promptfoo_sheet
from goldframe.formats.peers.dialect import Dialect, given, is_cells
from goldframe.formats.records import Row
from goldframe.formats.rows import Rows
from goldframe.formats.tabular import delimited, documents
from goldframe.formats.values import shown
from goldframe.model.case import Case
from goldframe.model.identity import lone_text

_SUFFIXES = (".yaml", ".yml", ".json")
# A test has no id, so the one that a case came with travels in its metadata.
ID_KEY = "case_id"


def _marks(keys: set[str]) -> bool:
    if any(key.lower().startswith(("__expected", "__metadata:", "__description")) for key in keys):
        return True
    return not keys.isdisjoint(("vars", "assert")) and keys.isdisjoint(("input", "prompt", "question", "query"))


def _references(document: Document) -> list[str]:
    head = document.head
    tests = head.get("tests") if isinstance(head, dict) else head
    entries = tests if isinstance(tests, list) else [tests]
    named = [entry.get("path") if type(entry) is dict else entry for entry in entries]
    is_config = isinstance(head, dict) and not head.keys().isdisjoint(("prompts", "providers"))
    return [name for name in named if type(name) is str and (is_config or name.startswith("file://"))]


def _recognises(document: Document) -> bool:
    return DIALECT.recognises(document) or (isinstance(document.head, dict) and bool(_references(document)))


def _read(document: Document, rows: Rows) -> None:
    if (references := _references(document)) and not DIALECT.recognises(document):
        raise SourceError(
            f"{document.name}: the tests are in {references[0]}, and goldframe follows no reference. Name that file."
        )
    DIALECT.read(document, rows)


def _prepare(test: Row, header: Row) -> Row:
    if is_cells(header):
        test = promptfoo_sheet.as_test(test, header["columns"])
    default = header.get("document", {}).get("defaultTest")
    default = default if type(default) is dict else {}
    test["vars"] = _part(default, "vars", dict) | _part(test, "vars", dict)
    test["metadata"] = metadata = _part(default, "metadata", dict) | _part(test, "metadata", dict)
    test[ID_KEY] = metadata.pop(ID_KEY, None)
    inherits = not _part(test, "options", dict).get("disableDefaultAsserts")
    test["assert"] = truth_of((_part(default, "assert", list) if inherits else []) + _part(test, "assert", list))
    return test


def _part(test: Row, key: str, kind: type) -> Any:
    value = test.get(key)
    if value is not None and type(value) is not kind:
        raise ValueError(
            f"'{key}' is {shown(value)}. Write it out as {'a list' if kind is list else 'an object'}: "
            "goldframe follows no reference."
        )
    return value or kind()


def truth_of(assertions: list[Any]) -> Any:
    """A lone ``equals`` is what other tools call the expected answer."""
    match assertions:
        case [{"type": "equals", "value": value, **rest}] if (
            not rest and value is not None and not _is_assertions(value)
        ):
            return value
    return assertions or None


def _is_assertions(value: Any) -> bool:
    if type(value) is not list or not value:
        return False
    return all(
        type(entry) is dict and (promptfoo_sheet.is_type(entry.get("type")) or "$ref" in entry) for entry in value
    )


def _write(cases: Sequence[Case], target: Target) -> bytes:
    return syntax.dump([_test(case, target) for case in cases], target)


def _test(case: Case, target: Target) -> Row:
    own, metadata = DIALECT.own_and_metadata(case)
    variables = case.input
    if type(variables) is not dict:
        variables = {"input" if lone_text(variables) is None else target.text_key: variables}
    if any(type(value) is list for value in variables.values()):
        # promptfoo would otherwise make one test of each item.
        own.setdefault("options", {"disableVarExpansion": True})
    truth = case.ground_truth
    if truth is not None and not _is_assertions(truth):
        truth = [{"type": "equals", "value": truth}]
    if case.name is not None:
        metadata = {**(metadata or {}), ID_KEY: case.name}
    output = case.output if type(case.output) in (str, dict) else None
    return own | given(vars=variables, **{"assert": truth}, providerOutput=output, metadata=metadata)


DIALECT = Dialect(
    (documents.Documents(_SUFFIXES, "tests"), documents.JSONL, delimited.CSV),
    _marks,
    {"id": ID_KEY, "input": "vars", "ground_truth": "assert", "output": "providerOutput", "metadata": "metadata"},
    ("description", "threshold", "options", "provider", "providers", "prompts", "assertScoringFunction"),
    _prepare,
    has_unique_marks=True,
)
FORMAT = replace(
    DIALECT.format("promptfoo", "promptfoo tests", Writer(_SUFFIXES, _write)), recognises=_recognises, read=_read
)
