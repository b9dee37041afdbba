"""Checks the five tables against their schemas, and turns each broken rule into a finding that names the row."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import polars as pl

from goldframe.errors import SourceError
from goldframe.io.text import shortened
from goldframe.model.findings import Finding
from goldframe.schemas import MODELS, RELATIONS

Frames = dict[str, pl.DataFrame]


def valid_rows(frames: Mapping[str, pl.DataFrame]) -> tuple[Frames, list[Finding]]:
    """Separates the rows that keep the tables' rules from those that break one.

    Args:
        frames: Some or all of the five tables, by name. A rule between two tables applies where both are given.

    Returns:
        The frames without the broken rows and the rows that belong to those, and a finding for each broken row.

    Raises:
        SourceError: A column is missing, unknown or of the wrong type.
    """
    kept, findings = dict(frames), []
    for table, frame in frames.items():
        if faults := dict(_faults(table, frame)):
            findings += _findings(frames, table, faults)
            kept[table] = frame.filter(~pl.int_range(pl.len()).is_in(list(faults)))
    for relation in RELATIONS:
        child, parent, _ = relation
        if child not in frames or parent not in frames or frames[child].is_empty():
            continue
        orphans = (~relation.holds(frames[child], frames[parent])).arg_true()
        findings += _findings(frames, child, dict.fromkeys(orphans, f"the row belongs to no row of {parent}."))
        if len(orphans) or kept[parent] is not frames[parent]:
            kept[child] = kept[child].filter(relation.holds(kept[child], kept[parent]))
    return kept, findings


def _faults(table: str, frame: pl.DataFrame) -> Iterator[tuple[int, str]]:
    """The index of each row that Pandera refuses, with the reason."""
    from pandera.errors import SchemaErrors

    schema = MODELS[table].to_schema()
    wanted = {name: column.dtype.type for name, column in schema.columns.items()}
    if differing := [name for name in {**wanted, **frame.schema} if frame.schema.get(name) != wanted.get(name)]:
        name = differing[0]
        found, meant = frame.schema.get(name, "absent"), wanted.get(name, "absent")
        raise SourceError(f"The column '{name}' of the table {table} is {found}, and must be {meant}.")
    if frame.is_empty():
        return
    # Pandera takes about a millisecond for each column, so it is given only those that could break a rule.
    in_doubt = tuple(
        name
        for name, column in schema.columns.items()
        if (column.checks and frame[name].count()) or (not column.nullable and frame[name].has_nulls())
    )
    try:
        _schema_of(table, in_doubt).validate(frame, lazy=True)
    except SchemaErrors as errors:
        for error in errors.schema_errors:
            column = error.schema.name if error.schema.name in wanted else None
            passed = frame[str(column)].is_not_null() if error.check == "not_nullable" else _check_output(error)
            for index in (~passed).arg_true():
                yield index, _reason(error.check, column, frame[column][index] if column else None)


@cache
def _schema_of(table: str, columns: tuple[str, ...]) -> Any:
    """A table's rules for whole rows, and those of some of its columns."""
    from pandera.polars import DataFrameSchema

    schema = MODELS[table].to_schema()
    return DataFrameSchema({name: schema.columns[name] for name in columns}, checks=schema.checks, name=schema.name)


def _check_output(error: Any) -> pl.Series:
    passed: pl.Series = error.check_output.lazy().collect().to_series()
    return passed


def _reason(check: Any, column: str | None, value: object) -> str:
    if check == "not_nullable":
        return f"{column} is missing."
    if column is None:
        return f"the row {check.error}."
    found = f"{column} is {shortened(repr(value), 60)}"
    limits = check.statistics
    if "allowed_values" in limits:
        return f"{found}; it must be one of {', '.join(limits['allowed_values'])}."
    if "min_value" in limits:
        floor = f" of at least {limits['min_value']}" if limits["min_value"] >= 0 else ""
        return f"{found}; it must be a finite number{floor}."
    return f"{found}, which {check.error}."


def _findings(frames: Mapping[str, pl.DataFrame], table: str, faults: Mapping[int, str]) -> list[Finding]:
    if not faults:
        return []
    indexes = sorted(faults)
    rows = frames[table][indexes]
    if table not in ("sources", "cases") and "cases" in frames:
        places = frames["cases"].select("source", "case_id", "position", "file").unique(["source", "case_id"])
        rows = rows.join(places, on=["source", "case_id"], how="left", maintain_order="left")
    return [
        Finding("error", "schema", _location(row), f"in {table}, {faults[index]}", unreadable=True)
        for index, row in zip(indexes, rows.iter_rows(named=True), strict=True)
    ]


def _location(row: Mapping[str, Any]) -> str:
    place = row.get("file") or row["source"]
    if row.get("position") and not row.get("file"):
        place = f"{place}, item {row['position']}"
    elif row.get("case_id"):
        place = f"{place}, case {row['case_id']}"
    return ", ".join([str(place), *(f"{key} {row[key]}" for key in ("model", "dimension") if row.get(key))])
