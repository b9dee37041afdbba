"""What every kind of editable dataset offers, and how a value is put into one of its records."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from goldframe.errors import SourceError, UsageError
from goldframe.formats.document import Document
from goldframe.formats.tabular import cells
from goldframe.formats.values import shown, text_of
from goldframe.io import files
from goldframe.io.edits import EditedList
from goldframe.io.files import Buffer
from goldframe.io.jsonedit import JsonEdit
from goldframe.loading.sources import read_document
from goldframe.model.case import Case
from goldframe.model.options import Reading
from goldframe.model.projection import EVERYTHING
from goldframe.model.tables import Tables
from goldframe.operations.editing.changes import TAGS, Field, Values

Record = dict[str, Any]
# The keys that lead to a value within a record.
KeyPath = tuple[str, ...]

CHECKED = replace(EVERYTHING, checks=True)


@dataclass(frozen=True)
class EditDraft:
    """The new content of each file that an edit changes, or None for one that goes, and the cases as they then read.

    The cases that stay come first, in their old order, and then the new ones.
    """

    contents: Mapping[str, bytes | None]
    tables: Tables


class Editable(ABC):
    """A dataset that is open for editing. ``tables`` holds its cases as they are now."""

    def __init__(self, path: str, tables: Tables) -> None:
        self.path, self.tables = path, tables

    @abstractmethod
    def record_of(self, case: Case) -> Record:
        """A case as the file spells it."""

    @abstractmethod
    def with_values(self, record: Record, values: Values) -> Record:
        """A copy of a record with new values, each in the place that the format has for it."""

    @abstractmethod
    def draft(
        self, changed: Sequence[tuple[Case, Record]], removed: Sequence[Case], added: Sequence[Record]
    ) -> EditDraft:
        """The dataset with these records, before anything is written."""

    def field_named(self, column: str) -> Field | None:
        """The field that a sheet's column fills, where the dataset gives that name a meaning of its own."""
        del column
        return None

    def as_read(self, field: Field, value: Any, case: Case) -> Any:
        """What a field is read as, once it has been given a value."""
        del field, case
        return value

    @abstractmethod
    def write(self, contents: Mapping[str, bytes | None]) -> None:
        """Writes the contents of a draft."""


class EditableFile(Editable):
    """A dataset in one file. ``data`` is its text in UTF-8, with its BOM if it has one."""

    def __init__(self, document: Document, format: str) -> None:
        self.document = document
        self._reading: Reading = {**document.reading, "from_": format}
        super().__init__(document.name, refuse_unreadable(read_document(document, CHECKED, self._reading)))
        self.data: Buffer = document.data
        if encoding := document.encoding:
            self.data = str(document.data, encoding).encode()
            if self._encoded(bytes(self.data)) != bytes(document.data):
                raise SourceError(f"{self.path} cannot be written back byte for byte in {encoding}. Save it as UTF-8.")

    def drafted(self, parts: Sequence[Buffer], count: int) -> EditDraft:
        """The draft whose text is ``parts``, and which has ``count`` cases."""
        content = self._encoded(b"".join(parts))
        if not count:  # An empty file cannot be read.
            return EditDraft({self.path: content}, self.tables.where("false"))
        document = Document(self.path, content, self.document.encoding)
        document.reading = self._reading
        return EditDraft({self.path: content}, read_document(document, CHECKED, self._reading))

    def write(self, contents: Mapping[str, bytes | None]) -> None:
        files.write(self.path, contents[self.path] or b"")

    def _encoded(self, data: bytes) -> bytes:
        try:
            return data.decode().encode(self.document.encoding) if self.document.encoding else data
        except UnicodeEncodeError as error:
            found = error.object[error.start : error.end]
            raise SourceError(
                f"{self.path} is in {error.encoding}, which has no '{found}'. Save it as UTF-8."
            ) from None


def refuse_unreadable(tables: Tables, allowed: Collection[str] = ("duplicate-id",)) -> Tables:
    """Stops at a record that cannot be read, since the cases would not line up with the records."""
    for finding in tables.findings:
        if finding.unreadable and finding.rule not in allowed:
            raise SourceError(f"{finding} Nothing was changed; `goldframe dataset validate` lists every fault.")
    return tables


def with_values_at(record: Record, values: Values, path_of: Callable[[Field, Record], KeyPath]) -> Record:
    """A copy of a record with each value at the path that ``path_of`` gives for its field."""
    for field, value in values.items():
        path = path_of(field, record)
        record = put(record, path, _retagged(record.get(path[0]), value) if field == TAGS else value)
    return record


def text_path(record: Record, key: str) -> KeyPath:
    """Where the text of the input under ``key`` is. In an object that is one member, and the others stay."""
    input = record.get(key)
    if not isinstance(input, dict | list):
        return (key,)
    text = text_of(input)
    if isinstance(input, dict) and (member := next((name for name in input if input[name] == text), None)):
        return key, member
    raise UsageError(f"The input {shown(input)} is more than a text. Give it whole, in a column named input:json.")


def put(record: Record, path: KeyPath, value: Any) -> Record:
    """A copy of a record with a value at a path, or without it if the value is None."""
    key, *rest = path
    if rest:
        inner = cells.structure(record.get(key))
        value = put(inner if isinstance(inner, dict) else {}, tuple(rest), value)
    return {name: each for name, each in {**record, key: value}.items() if name != key or value is not None}


def edited_items(
    items: Sequence[Any], changed: Sequence[tuple[Case, Record]], removed: Sequence[Case], added: Sequence[Record]
) -> EditedList:
    """A list of records, one for each case, with the edits marked in it."""
    by_index = {case.position - 1: record for case, record in changed}
    return EditedList.of(items, by_index, {case.position - 1 for case in removed}, added)


def rewritten(document: Document, data: Buffer, new: Any) -> list[Buffer]:
    """The text of a JSON or YAML document, edited until it holds ``new``."""
    if document.syntax == "yaml":
        from goldframe.io import yamltext

        return [yamltext.updated(str(data, "utf-8"), document.name, document.value, new).encode()]
    edit = JsonEdit(data)
    edit.update(edit.root, document.value, new)
    return edit.parts()


def _retagged(old: Any, tags: list[str]) -> Any:
    """Tags that were a list are edited one by one, so that the list keeps its layout."""
    if isinstance(old, list):
        gone = {index for index, tag in enumerate(old) if tag not in tags}
        if [*(tag for tag in old if tag in tags), *(tag for tag in tags if tag not in old)] == tags:
            return EditedList.of(old, {}, gone, (tag for tag in tags if tag not in old))
    return tags
