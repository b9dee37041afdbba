"""A kind of file that holds rows, whatever they mean."""

import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO, ClassVar

import polars as pl

from goldframe.formats.base import OutputFile
from goldframe.formats.document import Document
from goldframe.formats.records import DecodedRows
from goldframe.formats.rows import Rows
from goldframe.formats.tabular.batch import Scan
from goldframe.formats.tabular.flat import FlatTable

IsHeader = Callable[[Sequence[str]], bool]
# Yields `cases.record` a batch at a time, anew on each call.
Records = Callable[[], Iterator[pl.Series]]


class Container(ABC):
    """Reads and writes the rows of one kind of file. Where it ``has_header``, a column exists without values."""

    suffixes: tuple[str, ...]
    has_header: ClassVar[bool] = True

    @abstractmethod
    def columns(self, document: Document, is_header: IsHeader) -> list[str]:
        """The names in the document's first rows. Empty where it is not this kind of file."""

    @abstractmethod
    def scan(self, document: Document, is_header: IsHeader) -> Scan:
        """Starts a pass over the document's rows."""

    @abstractmethod
    def write(self, table: FlatTable, file: BinaryIO, target: OutputFile) -> None:
        """Writes any cases."""

    @abstractmethod
    def can_restore(self, header: Any, target: OutputFile) -> bool:
        """Whether this container made the records under ``header``, and the target has their syntax."""

    @abstractmethod
    def restore(self, header: Any, records: Records, file: BinaryIO, target: OutputFile) -> None:
        """Writes rows as they were read. ``header`` is their ``sources.record``."""

    def batches(self, document: Document, rows: Rows, is_header: IsHeader) -> Iterator[DecodedRows]:
        """The rows as dicts, for the formats that rewrite each in Python. Fills ``rows.header`` first."""
        scan = self.scan(document, is_header)
        rows.header |= scan.header
        for batch in scan.batches:
            rows.findings += batch.rejected
            yield batch.decoded()

    def put_back(self, header: Any, cases: pl.DataFrame, target: OutputFile) -> bytes | None:
        """``restore`` in memory, or None where it cannot be done."""
        if not self.can_restore(header, target):
            return None
        file = io.BytesIO()
        self.restore(header, lambda: iter([cases["record"]]), file, target)
        return file.getvalue()
