"""What ``validate`` asks of an evaly dataset's header and items, beyond being readable."""

from functools import cache
from typing import Any

from goldframe.errors import nearest, suggest
from goldframe.formats.evaly.kinds import CONTAINERS, KINDS, Items, Kind, container_of
from goldframe.formats.rows import Rows
from goldframe.formats.values import only, shown
from goldframe.model.findings import Finding, Severity

_HEADER_KEYS = (*CONTAINERS, "name", "description", "type", "pipeline", "created_at", "source_report", "scale")
_OWN_HEADER_KEYS = (
    *("source_model", "min_score", "where", "content_hash", "calibration", "baseline", "removed", "human_scores"),
    *("target", "labels", "evaluators", "lower_is_better", "higher_is_better", "informational"),
)
_INPUT_KEYS = ("prompt", "image_url", "instruction", "query")


def check_header(header: dict[str, Any], type_name: str, file: str, rows: Rows) -> None:
    """Notes an unknown or contradictory type, and keys that look misspelt."""
    if type_name not in KINDS:
        rows.note("error", "unknown-type", file, f"the type '{type_name}' is unknown. {suggest(type_name, KINDS)}")
    elif header.get("pipeline") and header["pipeline"] != type_name:
        message = f"the dataset is {type_name}, but 'pipeline' says {shown(header['pipeline'])}. Make them agree."
        rows.note("error", "type-conflict", file, message)
    container = container_of(header)
    for key, value in header.items():
        if key in CONTAINERS and key != container and value:
            rows.note("warning", "ignored-list", file, f"'{key}' is ignored, because the file also has '{container}'.")
        elif key not in (*_HEADER_KEYS, *_OWN_HEADER_KEYS) and (meant := _misspelt(key, _HEADER_KEYS)):
            rows.note("warning", "misspelt-key", file, f"the key '{key}' is not read. Did you mean '{meant}'?")


def check_items(items: Items, positions: range, kind: Kind, file: str, rows: Rows) -> None:
    """Notes required fields that are missing or blank, and keys that do not fit or look misspelt."""
    known = tuple(sorted({*kind.mapped, *kind.required, *kind.optional, "id"}))

    def note(severity: Severity, rule: str, position: int, message: str) -> None:
        rows.findings.append(Finding(severity, rule, file, message).at_item(file, position))

    def note_each(key: str, severity: Severity, rule: str, message: str) -> None:
        for position, item in zip(positions, items, strict=True):
            if key in item:
                note(severity, rule, position, message)

    for key in kind.required:
        values = kind.texts(items) if key == kind.text else items.column(key)
        if only(values, str) and all(map(str.strip, values)) and key != "contexts":
            continue
        for position, item, value in zip(positions, items, values, strict=True):
            # An item that has not been run yet has no output, and nothing that was retrieved for it.
            is_unrun = key in (kind.output, "contexts") and key not in item and kind.output not in item
            if not is_unrun and (fault := _fault(key, value, key in item)):
                note("error", "required", position, f"'{key}' {fault}; {kind.name} items need it.")
    for key in sorted(items.keys.difference(known)):
        if key in _INPUT_KEYS:
            note_each(key, "error", "wrong-field", f"'{key}' does not fit a {kind.name} dataset.")
        elif meant := _misspelt(key, known):
            note_each(key, "warning", "misspelt-key", f"the key '{key}' is not read. Did you mean '{meant}'?")


def _fault(key: str, value: Any, is_present: bool) -> str | None:
    if value is None:
        return "is null" if is_present else "is missing"
    if key == "contexts":
        texts = (
            [entry.get("text") if isinstance(entry, dict) else entry for entry in value]
            if isinstance(value, list)
            else []
        )
        return None if texts and only(texts, str) else "must be a list of at least one text"
    return "is blank" if isinstance(value, str) and not value.strip() else None


@cache
def _misspelt(key: str, known: tuple[str, ...]) -> str | None:
    return nearest(key.strip(), known, cutoff=0.8)
