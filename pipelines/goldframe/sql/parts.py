"""Where a table's rows are: in a frame, in a temporary file, or in a snapshot's Parquet files."""

import mmap
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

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
# Frames stay in memory up to this size in all. It leaves room for a batch's working copies within a gigabyte.
MEMORY_BYTES = 320 << 20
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


@dataclass(frozen=True, eq=False)
class Spilled:
    """A frame whose columns are in a ``Spool``'s file.

    ``places`` has the offset and length of each column that is not all null. ``rows`` picks some of the rows.
    """

    spool: "Spool"
    schema: "pl.Schema"
    places: Mapping[str, tuple[int, int]]
    stored_height: int
    rows: "pl.Series | None" = None

    @property
    def height(self) -> int:
        return self.stored_height if self.rows is None else len(self.rows)

    def read(self, columns: Sequence[str] | None = None) -> "pl.DataFrame":
        import polars as pl

        frame = pl.DataFrame(
            {
                name: self.spool.column(*self.places[name])
                if name in self.places
                else pl.Series(dtype=self.schema[name]).clear(self.stored_height)
                for name in (self.schema if columns is None else columns)
            }
        )
        return frame if self.rows is None else frame[self.rows]

    def filter(self, mask: "pl.Series") -> "Spilled":
        return replace(self, rows=mask.arg_true() if self.rows is None else self.rows.filter(mask))


class Spool:
    """Keeps frames in memory up to ``MEMORY_BYTES``, and later ones in a temporary file.

    The file has no name, so nothing is left behind, even by a process that is killed.
    """

    def __init__(self) -> None:
        self._room = MEMORY_BYTES
        self._file: Any = None

    def keep(self, frame: "pl.DataFrame") -> "pl.DataFrame | Spilled":
        filled = [column for column in frame.get_columns() if column.null_count() < frame.height]
        size = sum(column.estimated_size() + _VIEW_BYTES * frame.height for column in filled)
        if size <= self._room:
            self._room -= int(size)
            return frame
        return Spilled(self, frame.schema, {column.name: self._write(column) for column in filled}, frame.height)

    def update(
        self, part: "pl.DataFrame | Spilled", frame: "pl.DataFrame", changed: Sequence[str]
    ) -> "pl.DataFrame | Spilled":
        """Keeps ``frame`` in place of ``part``, from which it differs in its height or in the columns ``changed``."""
        if not isinstance(part, Spilled):
            return frame
        if frame.height != part.height:
            return self.keep(frame)
        written = {name: self._write(frame[name]) for name in changed if name in frame.columns}
        return Spilled(self, frame.schema, {**part.places, **written}, frame.height)

    def column(self, offset: int, length: int) -> "pl.Series":
        """Maps a column without copying it. Its memory is given back when the Series is no longer used."""
        import polars as pl
        import pyarrow as pa

        mapped = mmap.mmap(self._file.fileno(), length, access=mmap.ACCESS_READ, offset=offset)
        return pl.DataFrame(pa.ipc.open_stream(pa.py_buffer(mapped)).read_all()).to_series()

    def _write(self, column: "pl.Series") -> tuple[int, int]:
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it lives as long as the tables do
                weakref.finalize(self, self._file.close)
            end = self._file.tell()
            offset = self._file.seek(end + -end % mmap.ALLOCATIONGRANULARITY)
            column.to_frame().write_ipc_stream(self._file)
        except OSError as error:
            raise OutputError(
                f"Cannot write to {tempfile.gettempdir()}: {error.strerror or error}. A large source needs temporary space "
                "of about three times its size. Free some, or name another folder in TMPDIR."
            ) from None
        return offset, self._file.tell() - offset


# For each of the five tables, its rows in order.
Parts = Mapping[str, Sequence["pl.DataFrame | Spilled | Stored"]]


def read_part(part: "pl.DataFrame | Spilled | Stored", columns: Sequence[str] | None = None) -> "pl.DataFrame":
    """Returns a part's rows as a frame, with all its columns or those named."""
    if isinstance(part, Spilled | Stored):
        return part.read(columns)
    return part if columns is None else part[list(columns)]
