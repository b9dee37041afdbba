"""Reads and writes promptfoo's tests: a list, the ``tests`` of a config file, or a sheet. No reference is followed."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from goldframe.errors import SourceError
from goldframe.formats import syntax
from goldframe.formats.base import OutputFile, Writer
from goldframe.formats.document import Document
from goldframe.formats.peers import promptfoo_sheet
from goldframe.formats.peers.dialect import Dialect, given, is_cells
from goldframe.formats.peers.promptfoo_assertions import assertions_for, ground_truth_of
from goldframe.formats.peers.promptfoo_templates import dynamic_variables, escape, is_inert, literal_variables
from goldframe.formats.records import Row
from goldframe.formats.rows import Rows
from goldframe.formats.tabular import delimited, documents
from goldframe.formats.values import shown
from goldframe.io import jsontext
from goldframe.io.text import counted
from goldframe.model.case import Case
from goldframe.model.identity import lone_text

log = logging.getLogger(__name__)

# A test has no id, so the one that a case came with travels in its metadata.
ID_KEY = "case_id"
MAX_COMBINATIONS = 100_000

_SUFFIXES = (".yaml", ".yml", ".json")
# The key of `cases.extra` that lists the variables which are files or templates, and so are written back unescaped.
_DYNAMIC = "dynamic_vars"
_INHERITED = ("threshold", "provider", "providers", "prompts", "assertScoringFunction")


def _marks(keys: set[str]) -> bool:
    if any(key.lower().startswith(("__expected", "__metadata:", "__description")) for key in keys):
        return True
    return not keys.isdisjoint(("vars", "assert")) and keys.isdisjoint(("input", "prompt", "question", "query"))


def _is_config(head: Any) -> bool:
    return isinstance(head, dict) and not head.keys().isdisjoint(("prompts", "providers"))


def _references(document: Document) -> list[str]:
    head = document.head
    tests = head.get("tests") if isinstance(head, dict) else head
    entries = tests if isinstance(tests, list) else [tests]
    named = [entry.get("path") if type(entry) is dict else entry for entry in entries]
    return [name for name in named if type(name) is str and (_is_config(head) or name.startswith("file://"))]


def _recognises(document: Document) -> bool:
    if _is_config(document.head) and document.head.get("scenarios"):
        return True
    return DIALECT.recognises(document) or (isinstance(document.head, dict) and bool(_references(document)))


def _read(document: Document, rows: Rows) -> None:
    if (references := _references(document)) and not DIALECT.recognises(document):
        raise _not_followed(document, references[0])
    config = document.value if isinstance(document.head, dict) else {}
    if type(config.get("defaultTest")) is str:
        log.warning("%s: the cases lack what %s adds to every test.", document.name, config["defaultTest"])
    dynamic: dict[str, None] = {}

    def prepare(test: Row, header: Row) -> Row:
        prepared = _prepare(test, header)
        dynamic.update(dict.fromkeys(prepared[_DYNAMIC] or ()))
        return prepared

    expanded = _with_scenarios(document, config) if config.get("scenarios") else document
    replace(DIALECT, prepare=prepare).read(expanded, rows)
    if dynamic:
        message = "%s: some values of %s name a file or are templates. Only promptfoo fills them in."
        log.warning(message, document.name, ", ".join(map(repr, dynamic)))


def _not_followed(document: Document, reference: Any) -> SourceError:
    place = reference if type(reference) is str else shown(reference)
    return SourceError(
        f"{document.name}: the tests are in {place}, and goldframe follows no reference. Name that file."
    )


def _with_scenarios(document: Document, config: Row) -> Document:
    """The config with each scenario written out as tests: one for each of its settings and each of its tests."""

    def objects(entries: Any) -> list[Row]:
        for entry in entries if type(entries) is list else [entries]:
            if type(entry) is not dict:
                raise _not_followed(document, entry)
        return entries if type(entries) is list else [entries]

    tests = list(objects(config.get("tests") or []))
    for scenario in objects(config["scenarios"]):
        pairs = product(objects(scenario.get("config") or []), objects(scenario.get("tests") or [{}]))
        try:
            tests += [_merged(setting, test) for setting, test in pairs]
        except ValueError as error:
            raise SourceError(f"{document.name}, scenarios: {error}") from None
    rest = {key: value for key, value in config.items() if key != "scenarios"}
    return Document(document.name, jsontext.encode(rest | {"tests": tests}))  # JSON is YAML too.


def _merged(general: Row, test: Row) -> Row:
    """A test with the variables, assertions and settings that it takes from a more general one."""
    parts = {key: _part(general, key, dict) | _part(test, key, dict) for key in ("vars", "options", "metadata")}
    parts["assert"] = _part(general, "assert", list) + _part(test, "assert", list)
    return general | test | {key: part for key, part in parts.items() if part}


def _default_test(header: Row) -> Row:
    default = header.get("document", {}).get("defaultTest")
    kept = ("vars", "options", "metadata", "assert", *_INHERITED)
    return {key: default[key] for key in kept if key in default} if type(default) is dict else {}


def _expand(test: Row, header: Row) -> list[Row]:
    """The tests that promptfoo makes of one whose variables are lists of texts: one for each combination."""
    whole = _merged(_default_test(header), test)
    lists = {name: value for name, value in _part(whole, "vars", dict).items() if _is_expanded(value)}
    if not lists or _part(whole, "options", dict).get("disableVarExpansion"):
        return [test]
    if (count := math.prod(map(len, lists.values()))) > MAX_COMBINATIONS:
        raise ValueError(f"its lists make {count:,} tests, and the limit is {MAX_COMBINATIONS:,}. Divide the test.")
    if count > 1 and ID_KEY in _part(test, "metadata", dict):
        test = test | {"metadata": {key: value for key, value in test["metadata"].items() if key != ID_KEY}}
    combinations = (dict(zip(lists, values, strict=True)) for values in product(*lists.values()))
    return [test | {"vars": _part(test, "vars", dict) | chosen} for chosen in combinations]


def _is_expanded(value: Any) -> bool:
    return type(value) is list and bool(value) and type(value[0]) is str


def _prepare(test: Row, header: Row) -> Row:
    if is_cells(header):
        test = promptfoo_sheet.as_test(test, header["columns"])
    default = _default_test(header)
    if _part(test, "options", dict).get("disableDefaultAsserts"):
        default.pop("assert", None)
    test = _merged(default, test)
    variables, metadata = _part(test, "vars", dict), dict(_part(test, "metadata", dict))
    return test | {
        ID_KEY: metadata.pop(ID_KEY, None),
        "vars": literal_variables(variables),
        "assert": ground_truth_of(_part(test, "assert", list), variables),
        "metadata": metadata,
        _DYNAMIC: dynamic_variables(variables) or None,
    }


def _part(test: Row, key: str, kind: type) -> Any:
    value = test.get(key)
    if value is not None and type(value) is not kind:
        raise ValueError(
            f"'{key}' is {shown(value)}. Write it out as {'a list' if kind is list else 'an object'}: "
            "goldframe follows no reference."
        )
    return value or kind()


def _write(cases: Sequence[Case], target: OutputFile) -> bytes:
    tests = [_test(case, target) for case in cases]
    if escaped := sum(test["vars"] != literal_variables(test["vars"]) for test in tests):
        log.warning(
            "%s: the variables of %s are escaped, so that promptfoo runs no file or template in them. "
            "It undoes this for a prompt that is text, but not for one that is JSON.",
            target.path,
            counted(escaped, "test"),
        )
    return syntax.dump(tests, target)


def _test(case: Case, target: OutputFile) -> Row:
    """Leaves out what promptfoo would run and cannot be escaped. Reading the file back then names the loss."""
    own, metadata = DIALECT.own_and_metadata(case)
    dynamic = own.pop(_DYNAMIC, None) or ()
    variables = case.input
    if type(variables) is not dict or "$ref" in variables:
        variables = {"input" if lone_text(variables) is None else target.text_key: variables}
    variables = {name: value if name in dynamic else _variable(value) for name, value in variables.items()}
    if any(map(_is_expanded, variables.values())):
        own["options"] = _part(own, "options", dict) | {"disableVarExpansion": True}
    metadata = (metadata or {}) | given(**{ID_KEY: case.name})
    metadata = {key: value for key, value in metadata.items() if is_inert({key: value})}
    if not is_inert(own.get("description")):
        del own["description"]
    assertions = assertions_for(case.ground_truth, lists_are_choices=target.source_format != "pydantic-evals")
    output = case.output if type(case.output) in (str, dict) and is_inert(case.output) else None
    return own | given(vars=variables, **{"assert": assertions}, providerOutput=output, metadata=metadata or None)


def _variable(value: Any) -> Any:
    if type(value) is str:
        return escape(value)
    return value if is_inert(value) else escape(jsontext.text(value))


DIALECT = Dialect(
    (documents.Documents(_SUFFIXES, "tests"), documents.JSONL, delimited.CSV),
    _marks,
    {"id": ID_KEY, "input": "vars", "ground_truth": "assert", "output": "providerOutput", "metadata": "metadata"},
    ("description", "options", *_INHERITED, _DYNAMIC),
    _prepare,
    has_unique_marks=True,
    expand=_expand,
)
FORMAT = replace(
    DIALECT.format("promptfoo", "promptfoo tests", Writer(_SUFFIXES, _write)), recognises=_recognises, read=_read
)
