"""The folder where a run's files wait for its commit."""

import io
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from goldframe.io import files, storage
from goldframe.io.files import Buffer
from goldframe.loading.snapshot.manifest import OF_CASES, File, Part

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

    def add_part(self, frames: Mapping[str, pl.DataFrame]) -> Part:
        """Stages a run of cases with their rows of the other tables."""
        filled = {table: frames[table] for table in OF_CASES if table in frames and frames[table].height}
        first = filled["cases"]["position"][0] if "cases" in filled else 0
        return Part(first, models_of(filled), {table: self.add(frame) for table, frame in filled.items()})

    def add_bytes(self, data: Buffer, rows: int) -> File:
        file = File(files.content_hash(data), rows, len(data))
        storage.put(self.path(file), data)
        return file

    def path(self, file: File) -> str:
        """Where a file waits. It is not named .parquet, so that no glob takes it for data."""
        return f"{self.folder}/{file.name}.staged"

    def _metadata(self) -> dict[str, str] | None:
        return {"goldframe.salt": self.salt} if self.salt else None


def models_of(frames: Mapping[str, pl.DataFrame]) -> list[str]:
    """The models of some results, in their order."""
    return frames["results"]["model"].unique(maintain_order=True).to_list() if "results" in frames else []
