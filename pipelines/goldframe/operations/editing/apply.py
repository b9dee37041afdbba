"""Merges a sheet into a dataset, by id."""

import logging
from collections.abc import Iterator
from typing import Any, Unpack

from goldframe.errors import SourceError
from goldframe.formats.tabular import cells
from goldframe.formats.tabular.layout import OTHER_INPUTS, normal, usual_field
from goldframe.formats.values import as_name, shown
from goldframe.io.text import counted
from goldframe.loading.sheet import Sheet, SheetRow, read_sheet
from goldframe.model import identity
from goldframe.model.case import Case
from goldframe.model.options import Destination, Reading, Source
from goldframe.operations.editing.changes import (
    ID,
    INPUT,
    OUT_OF_DATE,
    REFERENCE,
    TAGS,
    TEXT,
    Field,
    Plan,
    Values,
    effective,
    is_alike,
    typed_like,
)
from goldframe.operations.editing.editable import Editable
from goldframe.operations.editing.outcome import Edited
from goldframe.operations.editing.session import carry_out, cases_by_id, locked_dataset, open_dataset

log = logging.getLogger(__name__)

_NOTE = Field("metadata", "note")
_USUAL = {"input": TEXT, "output": Field("output"), "tags": TAGS}


def apply_sheet(path: Destination, sheet: Source, *, dry_run: bool = False, **reading: Unpack[Reading]) -> Edited:
    """Merges a sheet into a dataset, in place.

    A row changes the fields that it fills in the case of its ``id``; a blank cell changes nothing. A row with an
    input that matches no case is added. The ``decision`` "drop" removes a case, and a ``note`` joins its metadata.

    Args:
        path: An evaly dataset, a JSON Lines or CSV file, or a file or folder of workflow cases.
        sheet: A table file, a frame or a list of dicts, such as the CSV that the review page downloads.
        dry_run: Works out the diff, and writes nothing.
        **reading: How to read the dataset, such as ``map``. An ``encoding`` is the sheet's too.

    Returns:
        The ``diff`` of the dataset.

    Raises:
        SourceError: A row names no case and has no input, two rows disagree, or a file cannot be read.
        OutputError: The result would be invalid, or would not be read as it was meant. Nothing is changed then.
    """
    read = read_sheet(sheet, reading)
    with locked_dataset(path, reading) as name:
        dataset = open_dataset(name, reading)
        edited = carry_out(dataset, _plan(dataset, read), dry_run=dry_run)
    if scored := sum(bool(row.scores) for row in read.rows):
        log.info(
            "Passed over the scores in %s: they judge an output, and are for `agreement` and `from-bench --labels`. "
            "A column named expected.DIMENSION sets expected scores.",
            counted(scored, "row"),
        )
    return edited


def _plan(dataset: Editable, sheet: Sheet) -> Plan:
    given = [dict(_values(dataset, row, Case())) for row in sheet.rows]
    ids = [as_name(row.case_id or values.get(ID)) for row, values in zip(sheet.rows, given, strict=True)]
    hashes = list(map(_input_hash, sheet.rows, given))
    known = cases_by_id(dataset.tables, filter(None, ids))
    by_input = cases_by_id(
        dataset.tables, (each for id, each in zip(ids, hashes, strict=True) if each and id not in known)
    )
    # A case with no id of its own is known by its input, which an earlier run of this sheet may have changed.
    keys = [
        input_hash
        if id is None or (id not in known and input_hash in by_input and not by_input[input_hash].name)
        else id
        for id, input_hash in zip(ids, hashes, strict=True)
    ]
    known |= by_input
    removed = {
        known[key].position: known[key]
        for row, key in zip(sheet.rows, keys, strict=True)
        if key in known and row.decision == "drop"
    }
    dropped = {key for row, key in zip(sheet.rows, keys, strict=True) if row.decision == "drop"}
    if absent := sorted(filter(None, dropped - known.keys())):
        log.warning("%s to drop, such as '%s', not in %s.", counted(len(absent), "case"), absent[0], dataset.path)
    changed: dict[int, tuple[Case, Values]] = {}
    added: dict[str, Values] = {}
    for row, key in zip(sheet.rows, keys, strict=True):
        case = known.get(key or "", Case())
        values = dict(_values(dataset, row, case))
        if key in dropped or case.position in removed or not values:
            continue
        if case.position:
            _merge(changed.setdefault(case.position, (case, {}))[1], values, row)
        elif key and (key in added or any(field.name in ("text", "input") for field in values)):
            _merge(added.setdefault(key, {ID: row.case_id} if row.case_id else {}), values, row)
        else:
            found = f"{dataset.path} has no case '{key}'" if key else "the row has no id"
            raise SourceError(f"{row.place}: {found}, and the row has no input to make a new one. Nothing was changed.")
    changes = [(case, effective(case, _without_old_scores(case, values))) for case, values in changed.values()]
    return Plan(changes, list(removed.values()), list(added.values()))


def _input_hash(row: SheetRow, values: Values) -> str | None:
    """The hash of the input that a row gives, if it gives one."""
    whole = values.get(TEXT, values.get(INPUT))
    members = {field.key: value for field, value in values.items() if field.name == "input" and field.key}
    if members and whole is not None:
        members[next((normal(name) for name in row.fields if usual_field(name) == "input"), "input")] = whole
    return identity.input_hash(members or whole) if members or whole is not None else None


def _values(dataset: Editable, row: SheetRow, case: Case) -> Iterator[tuple[Field, Any]]:
    for column, cell in row.fields.items():
        if usual_field(column) in ("metadata", "expected"):
            members = cells.structure(cell)
            if not isinstance(members, dict):
                raise SourceError(f"{row.place}: '{column}' is {shown(cell)}, and must be a JSON object.")
            group = usual_field(column)
            yield from (
                _value(_field_of(dataset, f"{group}.{key}", case), each, row, case) for key, each in members.items()
            )
        elif column != OUT_OF_DATE:
            yield _value(_field_of(dataset, column, case), cell, row, case)
    if row.reference is not None:
        yield REFERENCE, row.reference
    if row.note is not None:
        yield _NOTE, row.note


def _field_of(dataset: Editable, column: str, case: Case) -> Field:
    group, _, key = column.partition(".")
    groups = {"input": Field("input", key), "metadata": Field("metadata", key), "expected": Field("expected", key)}
    if own := dataset.field_named(column) or (key and groups.get(group.lower())):
        return own
    if isinstance(case.input, dict) and column in case.input and column not in (case.metadata or ()):
        return Field("input", column)
    return TEXT if normal(column) in OTHER_INPUTS else _USUAL.get(usual_field(column) or "", Field("metadata", column))


def _value(field: Field, cell: Any, row: SheetRow, case: Case) -> tuple[Field, Any]:
    if field == TEXT and not isinstance(whole := typed_like(case.input, cell), str):
        return INPUT, whole
    if field == TAGS:
        return field, cells.tags(cell)
    if field.name != "expected":
        return field, cell
    try:
        score = cells.score(cell, has_decimal_commas=False)
    except ValueError as error:
        raise SourceError(f"{row.place}: '{field}' {error}") from None
    return field, field.of(case) if score is None else score


def _merge(values: Values, more: Values, row: SheetRow) -> None:
    """Adds a row's values to those of earlier rows on the same case. Notes are joined."""
    for field, value in more.items():
        if field == _NOTE and field in values and value not in values[field].split("\n"):
            values[field] += f"\n{value}"
        elif field != _NOTE and field in values and not is_alike(values[field], value):
            raise SourceError(f"{row.place}: an earlier row gives this case another {field}. Keep one of them.")
        else:
            values.setdefault(field, value)


def _without_old_scores(case: Case, values: Values) -> Values:
    """A sheet that was exported with its expected scores does not vouch for them by leaving them as they were."""
    scores = [field for field in values if field.name == "expected"]
    is_untouched = all(field.of(case) == values[field] for field in scores)
    return {field: value for field, value in values.items() if not (is_untouched and field in scores)}
