"""What holds rows, whatever they mean."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import polars as pl

from goldframe.formats.base import Target
from goldframe.formats.document import Document
from goldframe.formats.records import DecodedRows
from goldframe.formats.rows import Rows

IsHeader = Callable[[Sequence[str]], bool]


class Container(Protocol):
    @property
    def suffixes(self) -> tuple[str, ...]: ...

    def columns(self, document: Document, is_header: IsHeader) -> list[str]:
        """The names in the document's first rows. Empty where it is not in this container."""

    def batches(self, document: Document, rows: Rows, is_header: IsHeader) -> Iterator[DecodedRows]:
        """The rows as dicts. Before the first, ``rows.header["record"]`` gets what ``put_back`` will need."""

    def put_back(self, header: Any, cases: pl.DataFrame, target: Target) -> bytes | None:
        """None where another container made the records, or the target has another syntax."""
