"""Edits a table of cases: CSV, TSV, JSON Lines, or an array of rows in JSON or YAML."""

from collections.abc import Sequence

from goldframe.errors import SourceError
from goldframe.formats.document import Document
from goldframe.formats.tabular import cells
from goldframe.formats.tabular.layout import USUAL, is_reserved, normal, parse_map, resolve, usual_field
from goldframe.formats.tabular.tables import CONTAINERS, layout_of
from goldframe.model.case import Case
from goldframe.operations.editing.changes import ID, OUT_OF_DATE, REFERENCE, TAGS, TEXT, Field, Values
from goldframe.operations.editing.editable import (
    EditableFile,
    EditDraft,
    KeyPath,
    Record,
    edited_items,
    text_path,
    with_values_at,
)
from goldframe.operations.editing.rows import rows_of

# The layout's name for each field that has one column.
_FIELDS = {ID: "id", TEXT: "input", REFERENCE: "ground_truth", Field("output"): "output", TAGS: "tags"}


class TableFile(EditableFile):
    """A table whose columns mean what they mean when it is read. Another tool's rows are edited as a table's are."""

    def __init__(self, document: Document, format: str) -> None:
        super().__init__(document, format)
        self._is_own = format in CONTAINERS
        self._rows = rows_of(document, self.data, self.tables.header.record)
        if len(self._rows) != self.tables.count():
            raise SourceError(f"{self.path}: its rows are not one case each, so it cannot be edited in place.")
        if self._is_own and self.tables.count():
            self._layout = layout_of(format, document)
        else:
            self._layout = resolve(self._rows.columns, parse_map(document.map), USUAL, self.path)

    def record_of(self, case: Case) -> Record:
        return self._rows.record(case.position - 1)

    def field_named(self, column: str) -> Field | None:
        layout = self._layout
        named = {layout.fields.get(name): field for field, name in _FIELDS.items()}
        named |= {own: Field("input", key) for key, own in (layout.companions | layout.groups["input"]).items()}
        named |= {own: Field("expected", key) for key, own in layout.groups["expected"].items()}
        named |= {own: Field("metadata", key) for key, own in layout.groups["metadata"].items()}
        return next((field for own, field in named.items() if own and normal(own) == normal(column)), None)

    def with_values(self, record: Record, values: Values) -> Record:
        if isinstance(whole := values.get(Field("input")), dict) and len(self._layout.input_columns) > 1:
            members = {Field("input", key): value for key, value in whole.items()}
            values = {field: value for field, value in values.items() if field != Field("input")} | members
        return with_values_at(record, values, self._path_of)

    def draft(
        self, changed: Sequence[tuple[Case, Record]], removed: Sequence[Case], added: Sequence[Record]
    ) -> EditDraft:
        edited = edited_items([None] * len(self._rows), changed, removed, added)
        return self.drafted(self._rows.rewritten(edited), len(self._rows) - len(removed) + len(added))

    def _path_of(self, field: Field, record: Record) -> KeyPath:
        if field.name in ("text", "input"):
            return self._input_path(field, record)
        if field.name == "metadata":
            return self._metadata_path(field.key, record)
        if field.name == "expected":
            return self._score_path(field.key, record)
        if field.name == "out_of_date":
            return self._metadata_path(OUT_OF_DATE, record)
        # The layout is that of the first rows, and a later row of JSON may have more keys.
        name = _FIELDS[field]
        return (self._layout.fields.get(name) or next((key for key in record if usual_field(key) == name), name),)

    def _input_path(self, field: Field, record: Record) -> KeyPath:
        layout = self._layout
        members = layout.companions | layout.groups["input"]
        if field.key in members:
            return (members[field.key],)
        if not (main := layout.fields.get("input")):
            text = next((column for key, column in members.items() if usual_field(key) == "input"), "input")
            return (f"input.{field.key}" if field.key else text,)
        if not field.key:
            return text_path(record, main) if field == TEXT else (main,)
        if isinstance(record.get(main), dict):
            return main, field.key
        return (main if usual_field(field.key) == "input" else field.key,)

    def _metadata_path(self, key: str, record: Record) -> KeyPath:
        layout = self._layout
        if key in layout.groups["metadata"]:
            return (layout.groups["metadata"][key],)
        if key in (*record, *self._rows.columns) and key not in layout.columns:
            return (key,)
        if nested := layout.fields.get("metadata") or (None if self._is_own else "metadata"):
            return nested, key
        return (f"metadata.{key}" if is_reserved(key) else key,)

    def _score_path(self, dimension: str, record: Record) -> KeyPath:
        if column := self._layout.groups["expected"].get(dimension):
            return (column,)
        if nested := self._layout.fields.get("expected"):
            return nested, dimension
        scores = cells.structure(record.get("expected"))
        return (
            ("expected", dimension) if isinstance(scores, dict) and dimension in scores else (f"expected.{dimension}",)
        )
