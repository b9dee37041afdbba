"""Lays cases out in columns that are read back as the same cases."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Literal

import polars as pl

from goldframe.errors import OutputError
from goldframe.formats.records import DecodedRows, Row
from goldframe.formats.tabular import chats, json_lines
from goldframe.formats.tabular.batch import RowBatch, ready
from goldframe.formats.tabular.columns import Column, is_blank, joined, objects_of, patched, spread, where, without
from goldframe.formats.tabular.layout import (
    JSON_MARK,
    LITERAL_INPUT,
    USUAL,
    Layout,
    is_plain,
    is_reserved,
    may_count,
    normal,
    resolve,
    usual_field,
)
from goldframe.formats.tabular.threads import ahead
from goldframe.model.case import Case
from goldframe.model.identity import LONE_TEXT_KEYS
from goldframe.model.tables import CASE_KEY, Tables

# "odd text" is text that a sheet would not give back as it is, such as a blank one.
ValueKind = Literal["text", "odd text", "score", "integer", "float", "boolean", "texts", "json"]
DTYPES: dict[ValueKind, pl.DataType] = {
    "text": pl.String(),
    "odd text": pl.String(),
    "score": pl.Float64(),
    "integer": pl.Int64(),
    "float": pl.Float64(),
    "boolean": pl.Boolean(),
    "texts": pl.List(pl.String),
}

# With more keys than this, an object is sparse and stays in one column.
_MOST_COLUMNS = 200
_TEXT = r'"(?:[^"\\]|\\.)*"'
_WRAPPER = rf'^\{{"({"|".join(LONE_TEXT_KEYS)})":'
_PATTERNS: dict[ValueKind, str] = {
    "integer": r"^-?[0-9]{1,18}$",
    "float": r"^-?[0-9]+[.e]",
    "boolean": "^(?:true|false)$",
    "texts": rf"^\[(?:{_TEXT}(?:,{_TEXT})*)?\]$",
}
_CASE_COLUMNS = [*CASE_KEY, "name", "input", "ground_truth", "metadata", "tags", "extra"]


@dataclass(frozen=True)
class _FlatBatch:
    """A batch of cases by field. ``losses`` counts what no table can hold of them."""

    height: int
    fields: dict[str, Column]
    expected: dict[str, Column]
    metadata: Column
    losses: Counter[str]


class FlatTable:
    """Cases as the rows of a table. One pass finds the columns and their types, and another gives the values.

    Args:
        tables: The cases.
        text_key: The name for a column of inputs that are texts.
        ids: The id of each case, where they differ from ``cases.name``.
        blank_columns: Columns without values that a table with a header keeps.
        has_header: Whether the file will have a header. Without one, every value is JSON and no type is needed.

    Attributes:
        losses: How many cases lose each thing in any table.
    """

    def __init__(
        self, tables: Tables, text_key: str, ids: pl.Series | None, blank_columns: Sequence[str], has_header: bool
    ) -> None:
        self._tables, self._ids = tables, ids
        self.losses: Counter[str] = Counter()
        self._unwraps = False  # Whether some input is a text under a key, as in {"prompt": ...}.
        self._input_name, self._input_keys = self._input_form(text_key)
        fields: dict[str, ValueKind] = {}
        dimensions: dict[str, ValueKind] = {}
        keys: dict[str, ValueKind] = {}
        for batch in ahead(self._flattened()):
            self.losses += batch.losses
            _widen(fields, batch.fields, has_header)
            dimensions |= dict.fromkeys(batch.expected, "score")
            if len(keys) <= _MOST_COLUMNS:
                members = _members(batch.metadata)
                if len(members.columns) > _MOST_COLUMNS:
                    keys = dict.fromkeys(members.columns, "json")
                else:
                    _widen(keys, {key: members.column(key) for key in members.columns}, has_header)
        inputs = [f"input.{key}" for key in self._input_keys] or [self._input_name]
        order = ["id", *inputs, "ground_truth", "output", "tags"]
        self._kinds = {name: fields[name] for name in order if name in fields} or {text_key: "text"}
        self._dimensions = [name for name in dimensions if is_plain(name) and len(dimensions) <= _MOST_COLUMNS]
        self._kinds |= {f"expected.{name}": "score" for name in self._dimensions}
        self._kinds |= {"expected_scores": "json"} if len(self._dimensions) < len(dimensions) else {}
        self._keys = _metadata_columns(list(keys) if len(keys) <= _MOST_COLUMNS else [], list(self._kinds))
        self._kinds |= {name: keys[key] for key, name in self._keys.items()}
        self._kinds |= {"metadata": "json"} if len(self._keys) < len(keys) else {}
        self.blank_columns = [name for name in blank_columns if has_header and self._can_be_blank(name)]

    def of_first(self, first: Tables) -> "FlatTable":
        """The same columns for only the first of the cases."""
        table = copy(self)
        table._tables = first
        return table

    def names(self, native: Collection[ValueKind]) -> list[str]:
        """The header of a file that has the ``native`` kinds beside text. Others are JSON, under ``NAME:json``."""
        plain = ("text", "score", *native)
        marked = (
            name if kind in plain else name.removesuffix(JSON_MARK) + JSON_MARK for name, kind in self._kinds.items()
        )
        return [*marked, *self.blank_columns]

    def dtypes(self, native: Collection[ValueKind]) -> list[pl.DataType]:
        own = (DTYPES[kind] if kind in native else pl.String() for kind in self._kinds.values())
        return [*own, *(pl.String() for _ in self.blank_columns)]

    def cells(self, native: Collection[ValueKind]) -> Iterator[list[pl.Series]]:
        """The columns that go with ``names``, a batch at a time."""
        for height, columns in self._columns():
            cells = [_cells(columns[name], kind, native) for name, kind in self._kinds.items()]
            yield [*cells, *(Column.empty(height).values for _ in self.blank_columns)]

    def objects(self) -> Iterator[pl.Series]:
        """Each row as a JSON object, a batch at a time."""
        for height, columns in self._columns():
            if LITERAL_INPUT in columns:
                columns[LITERAL_INPUT] = Column(columns[LITERAL_INPUT].json)
            yield objects_of(columns, height)

    def _columns(self) -> Iterator[tuple[int, dict[str, Column]]]:
        for batch in self._flattened():
            height, members = batch.height, _members(batch.metadata)
            others = {name: scores for name, scores in batch.expected.items() if name not in self._dimensions}
            columns = batch.fields | {f"expected.{name}": scores for name, scores in batch.expected.items()}
            columns["expected_scores"] = Column(objects_of(others, height), is_json=True)
            columns |= {name: members.column(key) for key, name in self._keys.items()}
            if "metadata" in self._kinds:
                columns["metadata"] = Column(members.rest(self._keys), is_json=True)
            yield height, {name: columns.get(name) or Column.empty(height) for name in self._kinds}

    def _flattened(self) -> Iterator[_FlatBatch]:
        start = 0
        for batch in self._tables.batches():
            cases = batch.frame("cases", _CASE_COLUMNS)
            if not cases.height:
                continue
            if (missing := cases.filter(pl.col("input").fill_null("null") == "null")).height:
                raise OutputError(
                    f"These cases would not be readable as a table: '{missing['case_id'][0]}' has no input. "
                    "Leave such cases out with --where."
                )
            losses: Counter[str] = Counter()
            outputs = _first_outputs(batch, cases)
            losses["outputs"] = int((outputs == "null").sum())
            fields = {
                "id": Column(cases["name"] if self._ids is None else self._ids.slice(start, cases.height)),
                **self._inputs(Column(cases["input"], is_json=True)),
                "ground_truth": Column(cases["ground_truth"], is_json=True).given,
                "output": Column(outputs, is_json=True).given,
                "tags": _tags(cases["tags"], losses),
            }
            yield _FlatBatch(cases.height, fields, _expected(batch, cases), _metadata(cases, losses), +losses)
            start += cases.height

    def _input_form(self, text_key: str) -> tuple[str, list[str]]:
        """The name of the one input column, or else the keys of the inputs, which get a column each."""

        def batches() -> Iterator[Column]:
            frames = self._tables.column_batches("cases", ["input"])
            return (Column(frame["input"], is_json=True) for frame in frames if frame.height)

        if all(inputs.starts_with('"').all() for inputs in batches()):
            return text_key, []
        if all(map(_are_lone_texts, batches())):
            self._unwraps = True
            wrapper = re.match(_WRAPPER, next((inputs.values[0] for inputs in batches()), None) or "")
            return wrapper[1] if wrapper else text_key, []
        keys: dict[str, None] = {}
        for inputs in batches():
            if not (inputs.starts_with("{") & (inputs.values != "{}")).all():
                break
            members = _members(inputs)
            keys |= dict.fromkeys(members.columns)
            if len(keys) > _MOST_COLUMNS or not all(is_plain(key) for key in keys):
                break
            if any((members.column(key).json == "null").any() for key in keys):
                break
        else:
            return "", list(keys)
        return LITERAL_INPUT if any(map(chats.would_change, batches())) else "input", []

    def _inputs(self, inputs: Column) -> dict[str, Column]:
        if self._input_keys:
            members = _members(inputs)
            return {f"input.{key}": members.column(key) for key in self._input_keys}
        if self._unwraps:
            inputs = Column(inputs.values.str.replace(_WRAPPER, "").str.strip_suffix("}"), is_json=True)
        return {self._input_name: inputs}

    def _can_be_blank(self, name: str) -> bool:
        """Whether an empty column of this name leaves the meaning of the others as it is."""
        field = usual_field(name)
        is_taken = normal(name) in map(normal, self._kinds) or field in ("input", *self._kinds)
        return not is_taken and is_plain(name) and not normal(name).startswith(("input.", "score.", "human."))


def other_fields(case: Case, without: Sequence[str] = ()) -> Row:
    """The metadata, and with it the fields of the case's own format that the target has no place for."""
    metadata = case.metadata if isinstance(case.metadata, dict) else {}
    if not case.extra:
        return metadata
    return metadata | {key: value for key, value in case.extra.items() if key not in metadata and key not in without}


def _members(objects: Column) -> RowBatch:
    """A column of JSON objects as a batch of rows."""
    is_present = objects.is_present
    height = len(is_present)
    columns = json_lines.split(joined(objects.values, "\n")) if objects.has_values else {}
    if columns is None:
        return RowBatch.of(DecodedRows("", "", (), [row or {} for row in objects.decoded()]))
    columns = {name: Column(spread(column.values, is_present), column.is_json) for name, column in columns.items()}
    return RowBatch("", "", height, ready(columns), tuple, lambda: objects.values)


def _metadata_columns(keys: Sequence[str], beside: Sequence[str]) -> dict[str, str]:
    """The column for each key that can have one. It is ``metadata.KEY`` where the bare key would be misread."""
    names = {key: key for key in keys if not is_reserved(key) or (may_count(key) and is_plain(key))}
    while True:
        taken = resolve([*beside, *names.values()], Layout(), USUAL, "").columns
        # Beside `input`, a column of `choices` is Inspect's, whatever else the table has.
        misread = [key for key, name in names.items() if key == name and (name in taken or normal(name) == "choices")]
        if not misread:
            return names
        names |= {key: f"metadata.{key}" for key in misread}


def _widen(kinds: dict[str, ValueKind], columns: dict[str, Column], is_typed: bool) -> None:
    """Makes each column's kind one that holds these values too."""
    for name, column in columns.items():
        if column.has_values and kinds.get(name) != "json":
            kind = _kind_of(column, name) if is_typed else "json"
            both = {kinds.get(name, kind), kind}
            kinds[name] = kind if len(both) == 1 else "odd text" if both == {"text", "odd text"} else "json"


def _kind_of(column: Column, name: str) -> ValueKind:
    if name == LITERAL_INPUT:
        return "json"
    values = column.values.drop_nulls()
    if column.is_json and not values.str.starts_with('"').all():
        return next((kind for kind, pattern in _PATTERNS.items() if values.str.contains(pattern).all()), "json")
    quote = '"' if column.is_json else ""
    blank = r'^"(?:\s|\\[tnrf]|\\u00(?:0b|1[c-f]))*"$' if column.is_json else r"^[\s\x1c-\x1f]*$"
    is_odd = values.str.contains(blank)
    if name == "id" or usual_field(name) == "input" or name.startswith("input."):
        # A reader passes over a row that repeats the header, and stops at the marker of a merge conflict.
        is_odd |= values.str.starts_with(f"{quote}<<<<<<< ") | (values == f"{quote}{name}{quote}")
    return "odd text" if is_odd.any() else "text"


def _cells(column: Column, kind: ValueKind, native: Collection[ValueKind]) -> pl.Series:
    if kind == "text" or (kind == "odd text" and kind in native):
        return column.texts
    return column.json.str.json_decode(DTYPES[kind]) if kind in native else column.json


def _are_lone_texts(inputs: Column) -> bool:
    return inputs.values.str.contains(rf'^"|{_WRAPPER}{_TEXT}\}}$').all()


def _by_case(rows: pl.DataFrame, cases: pl.DataFrame, column: str) -> pl.Series:
    """The first value that ``rows`` have for each case."""
    firsts = rows.select(*CASE_KEY, column).unique(CASE_KEY, keep="first")
    return cases.select(CASE_KEY).join(firsts, CASE_KEY, how="left", maintain_order="left")[column]


def _first_outputs(batch: Tables, cases: pl.DataFrame) -> pl.Series:
    results = batch.frame("results", [*CASE_KEY, "status", "output"])
    given = results.filter(pl.col("status") != "failed", pl.col("output").is_not_null())
    return _by_case(given, cases, "output") if given.height else Column.empty(cases.height).values


def _expected(batch: Tables, cases: pl.DataFrame) -> dict[str, Column]:
    groups = batch.frame("expected").partition_by("dimension")
    return {rows["dimension"][0]: Column.typed(_by_case(rows, cases, "score")) for rows in groups}


def _tags(tags: pl.Series, losses: Counter[str]) -> Column:
    if tags.null_count() == len(tags):
        return Column.empty(len(tags))
    losses["tags"] = int(is_blank(tags.explode(empty_as_null=False, keep_nulls=False)).sum())
    return Column.typed(where(tags.list.len() > 0, tags))


def _metadata(cases: pl.DataFrame, losses: Counter[str]) -> Column:
    """Each case's metadata, with the fields of its own format for which a table has no column."""
    metadata, extra = (Column(without(cases[name], "{}"), is_json=True).given for name in ("metadata", "extra"))
    is_object, has_extra = metadata.starts_with("{"), extra.starts_with("{")
    losses["metadata"] = int(((metadata.is_present & ~is_object) | (extra.is_present & ~has_extra)).sum())
    metadata = Column(where(is_object, metadata.values), is_json=True)
    if not has_extra.any():
        return metadata
    merged = []
    for own, fields in zip(metadata.filter(has_extra).decoded(), extra.filter(has_extra).decoded(), strict=True):
        merged.append(row := other_fields(Case(metadata=own, extra=fields)))
        losses.update(f"the field '{key}'" for key, value in fields.items() if row[key] != value)
    return Column(patched(metadata.values, has_extra, Column.of(merged).json), is_json=True)
