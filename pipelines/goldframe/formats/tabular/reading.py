"""Turns batches of rows into cases, expected scores and results."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain, compress, repeat
from types import NoneType
from typing import Any

import polars as pl

from goldframe.errors import SourceError
from goldframe.formats.records import DecodedRows, Row
from goldframe.formats.rows import Rows, repeated, series
from goldframe.formats.tabular import cells
from goldframe.formats.tabular.layout import (
    JSON_MARK,
    USUAL,
    Layout,
    Vocabulary,
    no_input,
    normal,
    refuse_missing,
    resolve,
)
from goldframe.formats.values import DEFAULT_MODEL, as_name, as_score, as_scores, only, shown, text_of
from goldframe.io import jsontext

Scores = dict[str, float | None]


def add_rows(
    batches: Iterable[DecodedRows],
    rows: Rows,
    mapped: Layout,
    vocabulary: Vocabulary = USUAL,
    extras: Collection[str] = (),
) -> None:
    """``extras`` are the columns that go to ``extra``. Any others that the layout does not name are metadata."""
    columns: dict[str, None] = {}
    layout, file = mapped, ""
    for batch in batches:
        if not batch.values:
            continue
        file = batch.file
        present: set[str] = set(batch.columns) or set().union(*batch.values)
        if not {name.removesuffix(JSON_MARK) for name in present} <= columns.keys():
            ordered = batch.columns or dict.fromkeys(chain.from_iterable(batch.values))
            columns |= dict.fromkeys(name.removesuffix(JSON_MARK) for name in ordered)
            layout = resolve(list(columns), mapped, vocabulary, file)
            _check(layout, mapped, list(columns), file, vocabulary)
            rows.header.setdefault("extra", {}).setdefault("input_column", layout.fields.get("input"))
        _Reader(batch, layout, rows).add(present, extras)
        rows.checkpoint()
    if columns:
        refuse_missing(mapped, list(columns), file)


def _check(layout: Layout, mapped: Layout, columns: list[str], file: str, vocabulary: Vocabulary) -> None:
    if not columns or vocabulary is not USUAL:
        return
    if mapped.has_input and set(columns).isdisjoint([layout.fields.get("input"), *layout.groups["input"].values()]):
        refuse_missing(mapped, columns, file)
    if not layout.has_input and not (layout.holds_results and layout.fields.get("id")):
        raise no_input(columns, file)


class _Reader:
    """Reads one batch a column at a time. What is left in a row at the end is its metadata."""

    def __init__(self, batch: DecodedRows, layout: Layout, rows: Rows) -> None:
        self.batch, self.layout, self.rows = batch, layout, rows
        self.faults: dict[int, tuple[str, str]] = {}
        self.taken: dict[str, list[Any]] = {}
        self.has_decimal_commas = rows.header.get("record", {}).get("delimiter") == ";"

    def add(self, present: set[str], extras: Collection[str]) -> None:
        records = self._records()
        for column in present:
            if column.endswith(JSON_MARK):
                self._decode(column)
        columns = {
            "name": self._names(),
            "input": self._inputs(),
            "ground_truth": self._field("ground_truth"),
            "output": self._field("output"),
            "model": self._field("model"),
            "tags": (tags := self._field("tags")) and list(map(cells.tags, tags)),
        }
        columns["expected"] = self._expected(columns["ground_truth"])
        columns["scores"] = self._scores("score")
        columns["extra"] = self._objects({name: name for name in extras if name in present})
        columns["metadata"] = self._metadata()
        if self.faults:
            for index, (rule, message) in sorted(self.faults.items()):
                self.rows.reject(rule, self.batch.place(index), message, None if records is None else records[index])
            kept = [index not in self.faults for index in range(len(self.batch.values))]
            columns = {name: values and list(compress(values, kept)) for name, values in columns.items()}
            records = records if records is None else records.filter(pl.Series(kept))
        if columns["input"]:
            self._store(records, **columns)

    def _store(
        self, records: pl.Series | None, *, expected: Any, output: Any, model: Any, scores: Any, **own: Any
    ) -> None:
        inputs = own["input"]
        positions = self.rows.cases(
            len(inputs), text=lambda: inputs if only(inputs, str) else list(map(text_of, inputs)), record=records, **own
        )
        if expected:
            given = [{key: score for key, score in scores.items() if score is not None} for scores in expected]
            self._add_scores("expected", positions, given)
        if self.layout.holds_results:
            self._add_results(positions, output, model, scores or [{}] * len(inputs))
        elif output:
            answered = {position: value for position, value in zip(positions, output, strict=True) if value is not None}
            self.rows.extend("results", list(answered), status="unscored", output=list(answered.values()))

    def _add_results(self, positions: range, outputs: Any, names: Any, scores: list[Scores]) -> None:
        models = [as_name(name) or DEFAULT_MODEL for name in names or repeat(None, len(scores))]
        statuses = ["unscored" if only(given.values(), NoneType) else "success" for given in scores]
        # Scores of different scales have no mean, so only a lone score can stand in for `overall`.
        first, *others = self.layout.groups["score"] or ["overall"]
        overall = [given.get("overall" if others else first) for given in scores]
        self.rows.extend("results", positions, model=models, status=statuses, output=outputs, overall=overall)
        if others:
            scores = [{key: score for key, score in given.items() if key != "overall"} for given in scores]
        self._add_scores("scores", positions, scores, model=repeated(models, list(map(len, scores))))

    def _add_scores(self, table: str, positions: range, maps: Sequence[Any], **columns: Any) -> None:
        self.rows.extend(
            table,
            repeated(positions, list(map(len, maps))),
            dimension=list(chain.from_iterable(maps)),
            score=list(chain.from_iterable(map(dict.values, maps))),
            **columns,
        )

    def _records(self) -> pl.Series | None:
        if self.layout.holds_results or not self.rows.projection.wants("cases", "record"):
            return None
        if self.batch.encoded and not self.batch.records:
            return pl.read_lines(self.batch.encoded).to_series()
        return series("cases", "record", self.batch.records or self.batch.values, len(self.batch.values))

    def _decode(self, column: str) -> None:
        for index, row in enumerate(self.batch.values):
            if column in row:
                value = row.pop(column)
                try:
                    row[column.removesuffix(JSON_MARK)] = (
                        jsontext.decode(value, column) if type(value) is str else value
                    )
                except SourceError:
                    self.faults[index] = ("syntax", f"'{column}' is {shown(value)}, which is not JSON.")

    def _take(self, column: str) -> list[Any]:
        if column not in self.taken:
            self.taken[column] = list(map(dict.pop, self.batch.values, repeat(column), repeat(None)))
        return self.taken[column]

    def _field(self, name: str) -> list[Any] | None:
        column = self.layout.fields.get(name)
        return self._take(column) if column else None

    def _objects(self, columns: dict[str, str]) -> list[Row | None] | None:
        if not columns:
            return None
        cells = zip(*map(self._take, columns.values()), strict=True)
        return [{k: v for k, v in zip(columns, row, strict=True) if v is not None} or None for row in cells]

    def _names(self) -> list[str | None] | None:
        ids = self._field("id")
        if ids is None or (only(ids, str) and all(map(str.strip, ids))):
            return ids
        return list(map(as_name, ids))

    def _inputs(self) -> list[Any]:
        layout = self.layout
        if layout.holds_results and not layout.has_input:
            inputs: list[Any] = [name and {"id": name} for name in self._names() or ()]
        else:
            inputs = self._objects(layout.groups["input"]) or self._field("input") or [None] * len(self.batch.values)
        if None in inputs:
            column = layout.fields.get("input") or ", ".join(layout.groups["input"].values()) or "input"
            fault = ("required", f"'{column}' is empty or missing, and a case needs an input.")
            self.faults = {index: fault for index, value in enumerate(inputs) if value is None} | self.faults
        return inputs

    def _expected(self, truths: list[Any] | None) -> list[Scores] | None:
        """Scores are in columns of their own, or an object in ``expected_scores`` or, as evaly has it, ``expected``."""
        found = self._scores("expected")
        objects = self._field("expected")
        if objects is None and truths and self._means_scores() and not only(truths, str, NoneType):
            objects = [value if _is_score_map(value) else None for value in truths]
            truths[:] = [None if scores else value for value, scores in zip(truths, objects, strict=True)]
        if objects is None:
            return found
        found = found or [{} for _ in objects]
        for index, scores in enumerate(map(cells.structure, objects)):
            if type(scores) is dict:
                found[index] = {key: self._score(index, key, value) for key, value in scores.items()} | found[index]
            elif scores is not None:
                self.faults[index] = (
                    "expected-shape",
                    f'the expected scores are {shown(scores)}, not like {{"overall": 4}}.',
                )
        return found

    def _means_scores(self) -> bool:
        fields = self.layout.fields
        return normal(fields["ground_truth"]) == "expected" and normal(fields.get("input", "")) != "input"

    def _scores(self, group: str) -> list[Scores] | None:
        if not (columns := self.layout.groups[group]):
            return None
        scores = map(self._column_of_scores, columns.values())
        return [dict(zip(columns, row, strict=True)) for row in zip(*scores, strict=True)]

    def _column_of_scores(self, column: str) -> list[float | None]:
        values = self._take(column)
        return [
            self._score(index, column, values[index]) if score is None else score
            for index, score in enumerate(as_scores(values))
        ]

    def _score(self, index: int, column: str, value: Any) -> float | None:
        try:
            return cells.score(value, self.has_decimal_commas)
        except ValueError as error:
            self.faults[index] = ("score-type", f"'{column}' {error}")
            return None

    def _metadata(self) -> list[Row | None] | None:
        if not self.rows.projection.wants("cases", "metadata"):
            return None
        values = self.batch.values
        for objects in (self._objects(self.layout.groups["metadata"]), self._field("metadata")):
            for row, nested in zip(values, map(cells.structure, objects or ()), strict=False):
                if nested is not None:
                    clashes = type(nested) is not dict or any(row[key] != nested[key] for key in row.keys() & nested)
                    row.update({"metadata": nested} if clashes else nested)
        return values if all(values) else [row or None for row in values]


def _is_score_map(value: Any) -> bool:
    return type(value) is dict and bool(value) and None not in map(as_score, value.values())
