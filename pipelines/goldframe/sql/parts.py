"""Where a table's rows are: in a frame, in a temporary file, or in a snapshot's Parquet files."""

import mmap
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any

from goldframe.errors import OutputError

if TYPE_CHECKING:
    import polars as pl

# The five tables, each with the columns that hold JSON text.
JSON_COLUMNS = {
    "sources": ("extra", "record"),
    "cases": ("input", "ground_truth", "metadata", "extra", "record"),
    "expected": (),
    "results": ("output",),
    "scores": (),
}
# Columns stay in memory up to this size in all. It leaves room for a batch's working copies within a gigabyte.
MEMORY_BYTES = 128 << 20
# Polars keeps a view of this many bytes for each text, which `estimated_size` leaves out.
_VIEW_BYTES = 16


@dataclass(frozen=True)
class Stored:
    """Rows that stay in Parquet files until a query reads them.

    ``filesystem`` is a PyArrow file system, for files that are not local. ``keep`` lives as long as this does.
    """

    paths: tuple[str, ...]
    filesystem: Any = None
    keep: object = field(default=None, compare=False)

    def dataset(self) -> Any:
        import pyarrow.dataset

        return pyarrow.dataset.dataset(list(self.paths), format="parquet", filesystem=self.filesystem)

    def read(self, columns: Sequence[str] | None = None) -> "pl.DataFrame":
        import polars as pl

        names = None if columns is None else list(columns)
        if self.filesystem is None:
            return pl.read_parquet(list(self.paths), columns=names, glob=False)
        return pl.DataFrame(self.dataset().to_table(columns=names))


@dataclass(frozen=True)
class _SpilledColumn:
    """A column in a spool's file, as an Arrow stream."""

    spool: "Spool"
    offset: int
    length: int

    def read(self) -> "pl.Series":
        """Maps the column without copying it. Its memory is given back when the Series is no longer used."""
        import polars as pl
        import pyarrow as pa

        mapped = mmap.mmap(self.spool.file.fileno(), self.length, access=mmap.ACCESS_READ, offset=self.offset)
        return pl.DataFrame(pa.ipc.open_stream(pa.py_buffer(mapped)).read_all()).to_series()


@dataclass(frozen=True, eq=False)
class Spooled:
    """A batch of a large source. Each column is in memory, on disk or, if it is all null, nowhere.

    ``rows`` picks some of the ``whole_height`` rows.
    """

    schema: "pl.Schema"
    columns: "Mapping[str, pl.Series | _SpilledColumn]"
    whole_height: int
    rows: "pl.Series | None" = None

    @property
    def height(self) -> int:
        return self.whole_height if self.rows is None else len(self.rows)

    def read(self, columns: Sequence[str] | None = None) -> "pl.DataFrame":
        import polars as pl

        found = {}
        for name in self.schema if columns is None else columns:
            if (column := self.columns.get(name)) is None:
                found[name] = pl.Series(dtype=self.schema[name]).clear(self.height)
            else:
                whole = column.read() if isinstance(column, _SpilledColumn) else column
                found[name] = whole if self.rows is None else gathered(whole, self.rows)
        return pl.DataFrame(found)

    def filter(self, mask: "pl.Series") -> "Spooled":
        return replace(self, rows=mask.arg_true() if self.rows is None else self.rows.filter(mask))


class Spool:
    """Keeps columns in memory up to ``MEMORY_BYTES``, and later ones in a temporary file.

    The file has no name, so nothing is left behind, even by a process that is killed.
    """

    def __init__(self) -> None:
        self._room = MEMORY_BYTES

    @cached_property
    def file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the tables do
        weakref.finalize(self, file.close)
        return file

    def keep(self, frame: "pl.DataFrame") -> Spooled:
        return Spooled(frame.schema, self._columns(frame), frame.height)

    def update(self, part: "pl.DataFrame | Spooled", frame: "pl.DataFrame", changed: Sequence[str]) -> Spooled:
        """Keeps ``frame`` in place of ``part``, from which it differs in its height or in the columns ``changed``."""
        if not isinstance(part, Spooled):
            return self.keep(frame)
        names = frame.columns if frame.height != part.height else [name for name in changed if name in frame]
        replaced = (column for name, column in part.columns.items() if name in names)
        self._room += sum(_size(column) for column in replaced if not isinstance(column, _SpilledColumn))
        kept = {name: column for name, column in part.columns.items() if name not in names}
        return Spooled(frame.schema, kept | self._columns(frame.select(names)), frame.height)

    def _columns(self, frame: "pl.DataFrame") -> "dict[str, pl.Series | _SpilledColumn]":
        return {column.name: self._held(column) for column in frame.get_columns() if column.count()}

    def _held(self, column: "pl.Series") -> "pl.Series | _SpilledColumn":
        if (size := _size(column)) <= self._room:
            self._room -= size
            return column
        import pyarrow as pa

        # PyArrow writes Polars' buffers as they are, five times quicker than Polars, which first compacts them.
        table = pa.table(ArrowStream(column.to_frame()))
        try:
            end = self.file.tell()
            offset = self.file.seek(end + -end % mmap.ALLOCATIONGRANULARITY)
            with pa.ipc.new_stream(self.file, table.schema) as writer:
                writer.write_table(table)
            self.file.flush()
        except OSError as error:
            raise OutputError(
                f"Cannot write to {tempfile.gettempdir()}: {error.strerror or error}. A large source needs temporary "
                "space of about four times its size. Free some, or name another folder in TMPDIR."
            ) from None
        return _SpilledColumn(self, offset, self.file.tell() - offset)


def gathered(column: "pl.Series", rows: "pl.Series") -> "pl.Series":
    """Returns some rows of a column. A few texts are copied, or they would keep the memory of all the others."""
    import polars as pl

    some = column.gather(rows)
    return some + "" if some.dtype == pl.String and len(some) < len(column) // 2 else some


def _size(column: "pl.Series") -> int:
    return int(column.estimated_size()) + _VIEW_BYTES * len(column)


class ArrowStream:
    """Hands a frame over through Arrow's C interface alone. Given the frame itself, DuckDB would import PyArrow."""

    def __init__(self, frame: "pl.DataFrame") -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__()


# For each of the five tables, its rows in order.
Parts = Mapping[str, Sequence["pl.DataFrame | Spooled | Stored"]]


def read_part(part: "pl.DataFrame | Spooled | Stored", columns: Sequence[str] | None = None) -> "pl.DataFrame":
    """Returns a part's rows as a frame, with all its columns or those named."""
    if isinstance(part, Spooled | Stored):
        return part.read(columns)
    return part if columns is None else part[list(columns)]
