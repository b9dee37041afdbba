"""The folder where a run's files wait for its commit."""

import io
from dataclasses import dataclass

import polars as pl

from goldframe.io import files, storage
from goldframe.io.files import Buffer
from goldframe.loading.snapshot.manifest import File

_ROW_GROUP = 122_880


@dataclass(frozen=True)
class Staging:
    """Writes Parquet files under the hashes of their bytes.

    On S3, ``salt`` stands for the manifest that the run started from, and goes into each file's metadata. No later
    run can then make a file of the same name, so a writer that stalls before it deletes old files harms nobody.
    """

    folder: str
    salt: str = ""

    def add(self, frame: pl.DataFrame) -> File:
        buffer = io.BytesIO()
        frame.rechunk().write_parquet(
            buffer, compression="zstd", compression_level=1, row_group_size=_ROW_GROUP, metadata=self._metadata()
        )
        return self.add_bytes(buffer.getvalue(), frame.height)

    def add_bytes(self, data: Buffer, rows: int) -> File:
        file = File(files.content_hash(data), rows, len(data))
        storage.put(self.path(file), data)
        return file

    def path(self, file: File) -> str:
        """Not named .parquet, so that no glob takes it for data."""
        return f"{self.folder}/{file.name}.staged"

    def _metadata(self) -> dict[str, str] | None:
        return {"goldframe.salt": self.salt} if self.salt else None
