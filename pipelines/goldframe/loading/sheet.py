"""Reads a review sheet: the scores, references, notes and decisions that a person entered, by case id.

The review page downloads one as CSV, and people also type their own. Every column but ``id`` is optional::

    id,model,attempt,output_hash,human.correct,reference,note,decision
    capital-peru,bot,1,xxh3:5d0c6f1e9a3b7c24,0,Lima,It names the largest city.,keep
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from goldframe.errors import SourceError
from goldframe.formats.tabular import cells
from goldframe.formats.tabular.layout import JSON_MARK, normal, usual_field
from goldframe.formats.values import as_name, shown
from goldframe.io import jsontext
from goldframe.model.options import Reading, Source, listed, name_of, tables_of

Decision = Literal["keep", "drop"]

_DECISIONS: dict[str, Decision] = {"keep": "keep", "drop": "drop"}
_OWN_COLUMNS = ("model", "attempt", "output_hash", "dimension", "note", "decision")
_HUMAN_COLUMNS = ("human", "human_score")


@dataclass(frozen=True)
class SheetRow:
    """One row of a sheet. A blank cell is None, or is absent from ``scores`` and ``fields``.

    ``place`` names the row in messages. ``scores`` maps a dimension to the person's score of the output that
    ``model``, ``attempt`` and ``output_hash`` identify. ``fields`` holds the cells of all other columns, such as
    ``input`` or ``tags``, under the names in the header.
    """

    place: str
    case_id: str | None
    model: str | None = None
    attempt: int | None = None
    output_hash: str | None = None
    scores: dict[str, float] = field(default_factory=dict)
    reference: Any = None
    note: str | None = None
    decision: Decision | None = None
    fields: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Sheet:
    """The filled rows of a sheet. A case has several where several of its outputs were scored.

    Rows of one case never disagree on its reference or decision.
    """

    name: str
    rows: Sequence[SheetRow]

    @property
    def references(self) -> dict[str, Any]:
        """The corrected reference answers, by case id."""
        return {row.case_id: row.reference for row in self.rows if row.case_id and row.reference is not None}

    @property
    def dropped(self) -> set[str]:
        """The ids of the cases that are to leave the set."""
        return {row.case_id for row in self.rows if row.case_id and row.decision == "drop"}


def read_sheet(source: Source, reading: Reading | None = None) -> Sheet:
    """Reads a sheet from a table file, a frame or a list of dicts. Of ``reading``, only the encoding applies.

    Raises:
        SourceError: A cell cannot be read, or two rows of one case contradict each other.
    """
    paths = listed([source])
    placed = _placed_cells(paths[0], (reading or {}).get("encoding")) if paths else _placed_values(source)
    found = list(placed)
    # Beside a column that says it is a person's, one named `score` is the judge's.
    headers = {normal(header.partition(".")[0]) for _, row, _ in found for header in row}
    score_columns = ("score",) if headers.isdisjoint(_HUMAN_COLUMNS) else _HUMAN_COLUMNS
    rows = [_row(*each, score_columns) for each in found]
    _refuse_contradictions(rows)
    return Sheet(name_of([source]), rows)


def _placed_values(source: Any) -> Iterator[tuple[str, dict[str, Any], bool]]:
    if tables_of(source):
        raise SourceError("A sheet is a table file, a frame or a list of dicts, and not tables that were read already.")
    if not isinstance(source, Sequence):
        source = (source.collect() if isinstance(source, pl.LazyFrame) else pl.DataFrame(source)).to_dicts()
    return ((f"The sheet, row {number}", row, False) for number, row in enumerate(source, 1))


def _placed_cells(name: str, encoding: str | None) -> Iterator[tuple[str, dict[str, Any], bool]]:
    """Each row's place and cells, and whether the file's numbers have decimal commas."""
    from goldframe.formats.document import Document
    from goldframe.formats.rows import Rows
    from goldframe.formats.tabular.tables import CONTAINERS

    document, rows = Document(name, encoding=encoding), Rows()
    container = next((each for each in CONTAINERS.values() if each.columns(document, _is_header)), None)
    if container is None:
        raise SourceError(f"{name} is not a sheet. Give a table, such as a CSV file, with a column named id.")
    for batch in container.batches(document, rows, _is_header):
        for place, row in batch.placed():
            yield place, dict.fromkeys(batch.columns) | row, rows.header.get("record", {}).get("delimiter") == ";"
    for finding in rows.findings:
        if finding.unreadable:
            raise SourceError(str(finding))


def _is_header(names: Sequence[str]) -> bool:
    return any(usual_field(name) in ("id", "input") for name in names)


def _row(place: str, row: dict[str, Any], has_decimal_commas: bool, score_columns: Sequence[str]) -> SheetRow:
    own: dict[str, Any] = {}
    scores: dict[str | None, float] = {}
    fields: dict[str, Any] = {}
    for header, cell in row.items():
        if cell is None or cell != cell or (isinstance(cell, str) and not cell.strip()):
            continue
        column = header.removesuffix(JSON_MARK)
        value = jsontext.decode(cell, f"{place}, '{header}'") if column != header and isinstance(cell, str) else cell
        group, _, dimension = column.partition(".")
        if normal(group) in score_columns:
            score = _number(value, has_decimal_commas, place, header)
            if score is not None and scores.setdefault(dimension.strip() or None, score) != score:
                raise SourceError(f"{place}: '{header}' and another column give different scores. Keep one of them.")
        elif (role := usual_field(column) or normal(column)) in ("id", "ground_truth", *_OWN_COLUMNS):
            if own.setdefault(role, value) != value:
                raise SourceError(f"{place}: '{header}' and another column both give the {role}. Keep one of them.")
        else:
            fields[column] = value
    lone_dimension = as_name(own.get("dimension")) or "overall"
    return SheetRow(
        place,
        case_id=as_name(own.get("id")),
        model=as_name(own.get("model")),
        attempt=_attempt(own.get("attempt"), place),
        output_hash=as_name(own.get("output_hash")),
        scores={dimension or lone_dimension: score for dimension, score in scores.items()},
        reference=own.get("ground_truth"),
        note=as_name(own.get("note")),
        decision=_decision(own.get("decision"), place),
        fields=fields,
    )


def _number(value: Any, has_decimal_commas: bool, place: str, header: str) -> float | None:
    try:
        return cells.score(value, has_decimal_commas)
    except ValueError as error:
        raise SourceError(f"{place}: '{header}' {error}") from None


def _attempt(value: Any, place: str) -> int | None:
    number = _number(value, True, place, "attempt")
    if number is not None and not (number.is_integer() and 1 <= number < 1e9):
        raise SourceError(f"{place}: 'attempt' is {shown(value)}. Attempts are counted 1, 2, 3 and so on.")
    return None if number is None else int(number)


def _decision(value: Any, place: str) -> Decision | None:
    if value is None:
        return None
    if decision := _DECISIONS.get(str(value).strip().lower()):
        return decision
    raise SourceError(f"{place}: 'decision' is {shown(value)}. Write keep or drop, or leave it blank.")


def _refuse_contradictions(rows: Sequence[SheetRow]) -> None:
    for column in ("reference", "decision"):
        firsts: dict[str, SheetRow] = {}
        for row in rows:
            if row.case_id and (value := getattr(row, column)) is not None:
                first = firsts.setdefault(row.case_id, row)
                if getattr(first, column) != value:
                    raise SourceError(
                        f"{row.place}: the {column} of '{row.case_id}' is {shown(value)} here, and "
                        f"{shown(getattr(first, column))} at {first.place}. Keep one of them."
                    )
