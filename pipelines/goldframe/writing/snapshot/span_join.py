"""Builds again, from a source's stored spans, the traces that have gained or lost some."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from goldframe.formats import registry
from goldframe.formats.rows import Rows
from goldframe.formats.runs.trace import add_spans
from goldframe.io.workers import Workers
from goldframe.loading.snapshot.manifest import SPANS, File, StoredSource
from goldframe.model.options import Reading
from goldframe.model.projection import Projection
from goldframe.sql.files import sql_beside
from goldframe.writing.snapshot.inventory import Inventory
from goldframe.writing.snapshot.parts import stage_pool_rows
from goldframe.writing.snapshot.rewrite import read_frame
from goldframe.writing.snapshot.span_parts import PART_SPANS, decoded_spans
from goldframe.writing.snapshot.staging import Staging

_sql = sql_beside(__file__)

_SMALL_BYTES = 1 << 22


@dataclass(frozen=True)
class SpanJoin:
    """Runs ``span_join.sql`` for one source, whose first ``old_files`` of spans were in the snapshot before this run.

    The query's tables ``outdated`` and ``live_spans`` stay for ``superseded.sql``.
    """

    inventory: Inventory
    workers: Workers
    reading: Reading
    staging: Staging
    locate: Callable[[str, File], str]

    def run(self, source: StoredSource, old_files: int) -> list[StoredSource]:
        """Drops from ``source`` the spans that no longer count, and returns the traces that were built again."""
        database = self.inventory.database
        paths = [self.locate(SPANS, file) for file in source.spans]
        database.connection.execute("delete from span_keys")
        for number, path in enumerate(paths):
            columns = f"{number} as part, row_number() over () - 1 as row, file, number, trace_id, span_id"
            self.inventory.insert("span_keys", columns, [path])
        counts = database.run(_sql("span_join"), old_files=old_files, chunk_spans=PART_SPANS).fetchall()

        def orders() -> Iterator[_Build]:
            first = 1 + sum(part.cases for part in source.parts)
            for chunk, traces in counts:
                picks = self._frame("select part, row, owner from picks where chunk = ? order by turn", chunk)
                located = {number: paths[number] for number in picks["part"].unique()}
                yield _Build(source.origin, source.header["format"], picks, located, first, self.reading, self.staging)
                first += traces

        built = self.workers.map(_build, orders())
        source.spans = [file for group in _groups(source.spans) for file in self._compacted(source, group, paths)]
        return built

    def _compacted(self, source: StoredSource, group: list[int], paths: list[str]) -> list[File]:
        edits = {n: self._frame("select row, new_file, is_dropped from span_edits where part = ?", n) for n in group}
        if len(group) == 1 and edits[group[0]].is_empty():
            return [source.spans[group[0]]]
        frame = pl.concat(_edited(read_frame(paths[n]), edits[n]) for n in group).sort("file", "number")
        return [self.staging.add(frame)] if frame.height else []

    def _frame(self, query: str, number: int) -> pl.DataFrame:
        return pl.DataFrame(self.inventory.database.connection.sql(query, params=[number]))


@dataclass(frozen=True)
class _Build:
    """``picks`` has the ``part`` and ``row`` of each span in order, and the file that is the ``owner`` of its trace."""

    origin: str
    format: str
    picks: pl.DataFrame
    paths: dict[int, str]
    first_position: int
    reading: Reading
    staging: Staging


def _build(order: _Build) -> StoredSource:
    picks = order.picks.with_row_index("turn").partition_by("part", as_dict=True)
    spans = pl.concat(
        read_frame(order.paths[number])[own["row"]].select("trace_id", "span", own["turn"], own["owner"])
        for (number,), own in picks.items()
    ).sort("turn")
    rows = Rows(Projection(checks=True), order.reading)
    by_file = [
        (file, list(zip(own["trace_id"], decoded_spans(own["span"]), strict=True)))
        for (file,), own in spans.partition_by("owner", as_dict=True).items()
    ]
    add_spans(rows, by_file)
    source = StoredSource(origin=order.origin, kind="pool", header={})
    stage_pool_rows(source, registry.named(order.format), rows, order.first_position, order.staging)
    return source


def _groups(files: list[File]) -> Iterator[list[int]]:
    """Runs of small files, which are merged so that frequent runs do not pile them up."""
    group: list[int] = []
    size = 0
    for number, file in enumerate(files):
        if group and size + file.bytes > _SMALL_BYTES:
            yield group
            group, size = [], 0
        group.append(number)
        size += file.bytes
    if group:
        yield group


def _edited(spans: pl.DataFrame, edits: pl.DataFrame) -> pl.DataFrame:
    return (
        spans.with_columns(row=pl.int_range(pl.len()))
        .join(edits, on="row", how="left")
        .filter(~pl.col("is_dropped").fill_null(False))
        .with_columns(file=pl.coalesce("new_file", "file"))
        .select(spans.columns)
    )
