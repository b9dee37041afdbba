"""Writes parts of a snapshot again: merged, with rows dropped or renamed, or redacted under today's rules."""

from dataclasses import dataclass

import polars as pl

from goldframe.io import storage
from goldframe.loading.snapshot.manifest import OF_CASES, Part
from goldframe.model.options import Reading
from goldframe.model.secrets import redact_frames
from goldframe.writing.snapshot.staging import Staging, models_of

# A part, and the path of its file for each table.
LocatedPart = tuple[Part, dict[str, str]]


@dataclass(frozen=True)
class Rewrite:
    """Parts to be made into one that starts at ``first_position``, and whose source may get another ``name``.

    ``edits`` has, for a part's number, the cases to drop or to give another id or file.
    """

    parts: list[LocatedPart]
    edits: dict[int, pl.DataFrame]
    first_position: int
    name: str | None
    staging: Staging


def rewrite(order: Rewrite) -> Part:
    """Carries out a ``Rewrite``. Only the tables that change are written again."""
    (first, _), *others = order.parts
    changing = OF_CASES if others or order.name or order.edits else ("cases",)
    frames = {}
    for table in changing:
        if pieces := [_edited(order, n, table) for n, (each, _) in enumerate(order.parts) if table in each.files]:
            frames[table] = pl.concat(pieces)
    if others:
        frames = _by_file(frames)
    frames["cases"] = frames["cases"].with_columns(position=pl.int_range(pl.len()) + order.first_position)
    if order.name:
        frames = {table: frame.with_columns(source=pl.lit(order.name)) for table, frame in frames.items()}
    return _with_frames(first, frames, order.first_position, order.staging)


def redact_part(holds: str, reading: Reading, staging: Staging, located: LocatedPart) -> Part:
    """The part without the secrets that today's rules find in its results."""
    part, paths = located
    frames = {table: read_frame(path) for table, path in paths.items()}
    clean, _ = redact_frames(frames, holds, reading)
    changed = {table: frame for table, frame in clean.items() if frame is not frames[table]}
    return _with_frames(part, changed, part.first_position, staging)


def read_frame(path: str) -> pl.DataFrame:
    """A Parquet file, on a disk or on S3."""
    return pl.read_parquet(bytes(storage.read(path)))


def _with_frames(part: Part, frames: dict[str, pl.DataFrame], first_position: int, staging: Staging) -> Part:
    kept = {table: file for table, file in part.files.items() if table not in frames}
    files = kept | {table: staging.add(frame) for table, frame in frames.items() if frame.height}
    models = models_of(frames) if "results" in frames else part.models
    return Part(first_position, models, {table: files[table] for table in OF_CASES if table in files})


def _edited(order: Rewrite, number: int, table: str) -> pl.DataFrame:
    frame = read_frame(order.parts[number][1][table])
    if (edits := order.edits.get(number)) is None:
        return frame
    changes = {key: pl.coalesce(f"new_{key}", key) for key in ("case_id", "file") if key in frame.columns}
    return (
        frame.join(edits, on="case_id", how="left", maintain_order="left")
        .filter(~pl.col("is_dropped").fill_null(False))
        .with_columns(**changes)
        .select(frame.columns)
    )


def _by_file(frames: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """The order that reading all the files at once would give."""
    owners = frames["cases"].select("case_id", owner="file")
    return {
        table: frame.join(owners, on="case_id", maintain_order="left").sort("owner", maintain_order=True).drop("owner")
        for table, frame in frames.items()
    }
