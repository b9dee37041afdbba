"""A row of a promptfoo sheet, as the test that it stands for."""

import csv
import re
from collections.abc import Sequence
from typing import Any

from goldframe.formats.records import Row
from goldframe.formats.values import as_score, shown

_TYPES = (
    r"i?contains(?:-all|-any)?|contains-(?:html|json|sql|xml)|is-(?:html|json|refusal|sql|xml)|equals|regex|starts-with"
    r"|is-valid-(?:openai-)?function-call|is-valid-openai-tools-call|javascript|python|ruby|webhook|cost|latency"
    r"|bleu|gleu|meteor|rouge-[lns]|levenshtein|perplexity(?:-score)?|word-count|similar(?::(?:cosine|dot|euclidean))?"
    r"|(?:answer|context|conversation)-relevance|context-(?:faithfulness|recall)|(?:llm|search)-rubric|factuality"
    r"|model-graded-(?:closedqa|factuality)|g-eval|pi|classifier|moderation|guardrails|finish-reason|skill-used"
    r"|tool-call-f1|trace-(?:error-spans|span-count|span-duration)"
    r"|trajectory:(?:goal-success|tool-args-match|step-count|tool-sequence|tool-used)"
)
_TYPE = re.compile(rf"(?:not-)?(?:{_TYPES})|assert-set|select-best|max-score|human|promptfoo:.+")
_ASSERTION = re.compile(rf"((?:not-)?(?:{_TYPES}))(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL)
_ALIASES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_SETTING = re.compile(r"__config:(__expected\d*):(.+)")


def is_type(name: Any) -> bool:
    return type(name) is str and bool(_TYPE.fullmatch(name))


def as_test(row: Row, columns: Sequence[str]) -> Row:
    cells = {name.lower(): cell for name, cell in row.items() if name.startswith("__") and cell.strip()}
    # An empty cell is an empty variable.
    variables = {name: row.get(name, "") for name in map(str.strip, columns) if name and not name.startswith("__")}
    variables |= {name: cell for name, cell in row.items() if not name.startswith("__")}
    assertions = {name: _assertion(cell) for name, cell in cells.items() if name.startswith("__expected")}
    for name, cell in row.items():
        if setting := _SETTING.fullmatch(name):
            for column in assertions if setting[1] == "__expected" else assertions.keys() & {setting[1]}:
                assertions[column][setting[2]] = _number(name, cell) if setting[2] == "threshold" else cell
    if "__metric" in cells:
        assertions = {name: assertion | {"metric": cells["__metric"]} for name, assertion in assertions.items()}
    return {
        "vars": variables,
        "assert": list(assertions.values()),
        "metadata": dict(_metadata(name, row[name]) for name in row if name.lower().startswith("__metadata:")),
        "description": cells.get("__description"),
        "threshold": _number("__threshold", cells["__threshold"]) if "__threshold" in cells else None,
        "options": {key: cells[f"__{key}"] for key in ("prefix", "suffix") if f"__{key}" in cells} or None,
        "providerOutput": cells.get("__provideroutput"),
    }


def _assertion(cell: str) -> Row:
    prefix, colon, rest = cell.strip().partition(":")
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
    return assertion | ({"threshold": float(threshold)} if threshold else {})


def _metadata(name: str, cell: str) -> tuple[str, Any]:
    key = name.partition(":")[2]
    if not key.endswith("[]"):
        return key, cell
    return key.removesuffix("[]"), [part.strip().replace("\\,", ",") for part in re.split(r"(?<!\\),", cell)]


def _number(name: str, cell: str) -> float:
    if (number := as_score(cell.replace(",", "."))) is None:
        raise ValueError(f"'{name}' is {shown(cell)}, not a number.")
    return number
