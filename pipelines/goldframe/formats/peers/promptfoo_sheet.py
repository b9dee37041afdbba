"""Converts a row of a promptfoo sheet to the test that it stands for."""

import csv
import re
from collections.abc import Sequence
from typing import Any

from goldframe.formats.peers.promptfoo_assertions import TYPES
from goldframe.formats.records import Row
from goldframe.formats.values import as_score, shown

_ASSERTION = re.compile(rf"((?:not-)?(?:{TYPES}))(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL)
_ALIASES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_SCRIPT = re.compile(r"file://.*\.(?:(?P<javascript>[cm]?[jt]s)|py(?::.*)?)", re.DOTALL)
_SETTING = re.compile(r"__config:__expected(\d*):(.+)")
# The types that take a threshold in brackets, each with the one that promptfoo gives it when the cell has none.
_THRESHOLDS = {"similar": 0.8} | dict.fromkeys(
    (
        *("answer-relevance", "classifier", "context-faithfulness", "context-recall", "context-relevance"),
        *("cost", "latency", "levenshtein", "perplexity", "perplexity-score", "rouge-n"),
    ),
    0.75,
)


def as_test(row: Row, columns: Sequence[str]) -> Row:
    cells = {name.lower(): cell for name, cell in row.items() if name.startswith("__") and cell.strip()}
    # An empty cell is an empty variable.
    variables = {name: row.get(name, "") for name in map(str.strip, columns) if name and not name.startswith("__")}
    variables |= {name: cell for name, cell in row.items() if not name.startswith("__")}
    assertions = [_assertion(cell.strip()) for name, cell in cells.items() if name.startswith("__expected")]
    for name, cell in row.items():
        # promptfoo counts the assertions that the row has, whichever columns they are in.
        if (setting := _SETTING.fullmatch(name)) and 0 < (number := int(setting[1] or 1)) <= len(assertions):
            assertions[number - 1][setting[2]] = _number(name, cell) if setting[2] == "threshold" else cell
    if "__metric" in cells:
        assertions = [assertion | {"metric": cells["__metric"]} for assertion in assertions]
    return {
        "vars": variables,
        "assert": assertions,
        "metadata": dict(_metadata(name, row[name]) for name in row if name.lower().startswith("__metadata:")),
        "description": cells.get("__description"),
        "threshold": _number("__threshold", cells["__threshold"]) if "__threshold" in cells else None,
        "options": {key: cells[f"__{key}"] for key in ("prefix", "suffix") if f"__{key}" in cells} or None,
        "providerOutput": cells.get("__provideroutput"),
    }


def _assertion(cell: str) -> Row:
    if script := _SCRIPT.fullmatch(cell):
        return {"type": "javascript" if script["javascript"] else "python", "value": cell}
    prefix, colon, rest = cell.partition(":")
    found = _ASSERTION.fullmatch(_ALIASES.get(prefix, prefix) + colon + rest if colon else prefix)
    if not found:
        return {"type": "equals", "value": cell}
    kind, threshold, value = found.groups()
    assertion: Row = {"type": kind}
    if value is not None and kind.endswith(("-all", "-any")):
        parts = next(csv.reader([" ".join(value.splitlines())], skipinitialspace=True))
        assertion["value"] = [part.strip() for part in parts]
    elif value is not None:
        assertion["value"] = value.strip()
    if usual := _THRESHOLDS.get(kind.removeprefix("not-")):
        assertion["threshold"] = float(threshold) if threshold else usual
    return assertion


def _metadata(name: str, cell: str) -> tuple[str, Any]:
    key = name.partition(":")[2]
    if not key.endswith("[]"):
        return key, cell
    return key.removesuffix("[]"), [part.strip().replace("\\,", ",") for part in re.split(r"(?<!\\),", cell)]


def _number(name: str, cell: str) -> float:
    if (number := as_score(cell.replace(",", "."))) is None:
        raise ValueError(f"'{name}' is {shown(cell)}, not a number.")
    return number
