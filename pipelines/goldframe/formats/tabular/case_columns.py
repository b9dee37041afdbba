"""The columns of ``cases`` for one batch of rows. Each is computed when it is first asked for."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import polars as pl

from goldframe.formats.records import Row
from goldframe.formats.tabular import cells, chats
from goldframe.formats.tabular.cell_values import CellValues
from goldframe.formats.tabular.columns import Column, objects_of, patched, where, without
from goldframe.formats.tabular.layout import CHAT_NAMES, Layout, normal
from goldframe.formats.values import TEXT_KEYS, as_score, text_of

# The key of the metadata that keeps a chat's last assistant turn, where the case has another reference.
_LAST_TURN = "last_turn"


class CaseColumns:
    """``extras`` are the columns that go to ``extra``. Any others that the layout does not name are metadata."""

    def __init__(self, values: CellValues, layout: Layout, extras: Collection[str], reads_chats: bool) -> None:
        self._values, self._layout, self._extras = values, layout, extras
        self._height = values.batch.height
        name = layout.fields.get("input")
        main = values.given(name)
        found = chats.split(main, name) if name and reads_chats else chats.Chats(main, Column.empty(self._height))
        self._main, self._answers = found.inputs, found.answers

    @property
    def has_chat_answers(self) -> bool:
        return self._answers.has_values

    @cached_property
    def names(self) -> pl.Series:
        return self._values.names(self._layout.fields.get("id"))

    @property
    def has_input(self) -> pl.Series:
        if not self._parts:
            return self._main.is_present
        return pl.select(pl.any_horizontal(column.is_present for column in self._parts.values())).to_series()

    @cached_property
    def inputs(self) -> pl.Series:
        if self._parts:
            return objects_of(self._parts, self._height)
        companions = {key: self._values.given(name) for key, name in self._layout.companions.items()}
        if not any(column.has_values for column in companions.values()):
            return self._main.json
        name = normal(self._layout.fields["input"])
        key = name if name in TEXT_KEYS else "messages" if name in CHAT_NAMES else "input"
        is_joined = pl.select(pl.any_horizontal(column.is_present for column in companions.values())).to_series()
        return objects_of({**companions, key: self._main}, self._height).zip_with(is_joined, self._main.json)

    def texts(self) -> pl.Series:
        column = self._main
        if self._parts:
            first = next((self._parts[key] for key in TEXT_KEYS if key in self._parts), None)
            if first and not first.is_json and (first.values != "").all(ignore_nulls=False):
                return first.values
            column = Column(self.inputs, is_json=True)
        is_other = column.is_present & ~column.starts_with('"')
        if not is_other.any():
            return column.texts
        others = pl.Series(list(map(text_of, column.filter(is_other).decoded())), dtype=pl.String)
        return patched(column.texts, is_other, others)

    def references(self) -> pl.Series:
        own = self._own_references.json
        return own.zip_with(~self._is_answer_in("ground_truth"), self._answers.json)

    def outputs(self) -> pl.Series:
        own = self._values.given(self._layout.fields.get("output")).json
        return own.zip_with(~self._is_answer_in("output"), self._answers.json)

    @cached_property
    def score_objects(self) -> Column:
        """Each row's object of expected scores: in ``expected_scores`` or, as evaly has it, in ``expected``."""
        fields = self._layout.fields
        if fields.get("expected"):
            return self._values.given(fields["expected"])
        if normal(fields.get("ground_truth", "")) != "expected" or normal(fields.get("input", "")) == "input":
            return Column.empty(self._height)
        column = self._values.given(fields["ground_truth"])
        objects = Column(where(column.starts_with("{"), column.values), is_json=True)
        return objects.changed(objects.is_present, lambda value: value if _is_score_map(value) else None)

    def extra(self) -> pl.Series:
        present = (name for name in self._extras if name in self._values.batch.columns)
        return objects_of({name: self._values.given(name) for name in present}, self._height)

    def metadata(self) -> pl.Series:
        batch, layout = self._values.batch, self._layout
        metadata = batch.rest({*layout.columns, *self._extras})
        named = {key: self._values.given(name) for key, name in layout.groups["metadata"].items()}
        if self.has_chat_answers:
            is_placed = self._is_answer_in("ground_truth") | self._is_answer_in("output")
            named[_LAST_TURN] = Column(where(~is_placed, self._answers.values), is_json=True)
        nested = self._values.given(layout.fields.get("metadata"))
        nested = nested.changed(nested.starts_with('"'), cells.structure)
        for more in (Column(objects_of(named, self._height), is_json=True), nested):
            metadata = _merged(metadata, more) if more.has_values else metadata
        return metadata

    @cached_property
    def _parts(self) -> dict[str, Column]:
        """The members of the input, where it is always an object."""
        if self._layout.holds_results and not self._layout.has_input:
            return {"id": Column(self.names)}
        return {key: self._values.given(name) for key, name in self._layout.groups["input"].items()}

    @cached_property
    def _own_references(self) -> Column:
        name = self._layout.fields.get("ground_truth")
        column = self._values.given(name)
        if name and normal(name) == "ground_truths":
            return column.changed(column.is_present, _ragas_reference)
        if self.score_objects.has_values and not self._layout.fields.get("expected"):
            return Column(where(~self.score_objects.is_present, column.values), is_json=True)
        return column

    def _is_answer_in(self, field: str) -> pl.Series:
        """The rows whose last assistant turn fills ``field``."""
        fields, is_answered = self._layout.fields, self._answers.is_present
        if field != self._layout.chat_answer_field or fields.get(field) == "":
            return is_answered & False
        return is_answered & ~self._values.given(fields.get(field)).is_present


def _merged(objects: pl.Series, more: Column) -> pl.Series:
    """Adds each of ``more`` to its row's object. One that is no object, or clashes, goes under ``metadata``."""
    merged = more.json.zip_with(more.is_present, objects)
    is_mixed = more.is_present & (objects.is_not_null() | ~more.starts_with("{"))
    if is_mixed.any():
        pairs = zip(Column(objects.filter(is_mixed), True).decoded(), more.filter(is_mixed).decoded(), strict=True)
        merged = patched(merged, is_mixed, Column.of([_with_nested(row or {}, nested) for row, nested in pairs]).json)
    return without(merged, "{}")


def _with_nested(row: Row, nested: Any) -> Row:
    clashes = type(nested) is not dict or any(row[key] != nested[key] for key in row.keys() & nested)
    return row | ({"metadata": nested} if clashes else nested)


def _ragas_reference(value: Any) -> Any:
    """Early Ragas kept its one reference in a list."""
    value = cells.printed_list(value)
    return (value[0] if value else None) if type(value) is list and len(value) < 2 else value


def _is_score_map(value: Row) -> bool:
    return bool(value) and None not in map(as_score, value.values())
