"""Makes one source of the parts of many files: ids unique across them, positions without gaps, and old rows gone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from goldframe.formats.assemble import ids_may_repeat
from goldframe.formats.repeats import repeated_id
from goldframe.formats.runs.trace import SPAN_FORMATS
from goldframe.io import jsontext
from goldframe.io.workers import Workers
from goldframe.loading.snapshot.manifest import File, Part, StoredSource
from goldframe.loading.snapshot.read import stored
from goldframe.model.identity import numbered
from goldframe.model.options import Reading
from goldframe.sql.files import sql_beside
from goldframe.writing.snapshot import inventory as inventories
from goldframe.writing.snapshot.inventory import Inventory
from goldframe.writing.snapshot.rewrite import LocatedPart, Rewrite, rewrite
from goldframe.writing.snapshot.span_join import SpanJoin
from goldframe.writing.snapshot.staging import Staging

_sql = sql_beside(__file__)

_KEYS = {
    "cases": "case_id, name, input_hash, file, position",
    "results": "case_id, started_at, latency_ms, output is not null as has_output",
}
_SMALL_BYTES = 1 << 24


@dataclass
class SourceDraft:
    """A source whose first ``old_parts``, and first ``old_spans`` files of spans, were there before this run."""

    source: StoredSource
    old_parts: int = 0
    old_spans: int = 0
    loses_rows: bool = False
    is_misnamed: bool = False
    new_headers: list[dict[str, Any]] = field(default_factory=list)

    def extend(self, more: StoredSource) -> None:
        """Adds what a batch read of the same source."""
        self.source.parts += more.parts
        self.source.spans += more.spans
        self.source.findings += more.findings
        self.new_headers.append(more.header)
        self.is_misnamed |= self.source.header["source"] != more.header["source"]


@dataclass(frozen=True)
class Settler:
    """Settles the drafts of a run. ``locate`` gives the path of a table's file, whether staged or in the snapshot."""

    inventory: Inventory
    workers: Workers
    reading: Reading
    staging: Staging
    locate: Callable[[str, File], str]

    def settle(self, draft: SourceDraft, name: str) -> StoredSource:
        """Returns the finished source, under ``name``."""
        source = draft.source
        if source.kind != "pool":
            return source
        self.inventory.database.connection.execute("delete from outdated; delete from live_spans")
        if source.header["format"] in SPAN_FORMATS and (draft.loses_rows or len(source.spans) > draft.old_spans):
            join = SpanJoin(self.inventory, self.workers, self.reading, self.staging, self.locate)
            for built in join.run(source, draft.old_spans):
                draft.extend(built)
        merged_from = _merged_from(draft)
        has_grown = len(source.parts) > max(draft.old_parts, 1)
        may_clash = draft.loses_rows or (has_grown and not self._are_ids_distinct(source))
        edits = self._edits(draft, merged_from, name) if may_clash else {}
        new_name = name if draft.is_misnamed or name != source.header["source"] else None
        dropped = sum(int(own["is_dropped"].sum()) for own in edits.values())
        is_all_new = draft.old_parts and dropped == sum(part.cases for part in source.parts[: draft.old_parts])
        headers = draft.new_headers if is_all_new and draft.new_headers else [source.header, *draft.new_headers]
        source.parts = self._rewritten(source.parts, merged_from, edits, new_name)
        models = dict.fromkeys(model for part in source.parts for model in part.models)
        source.header = headers[0] | {"source": name, "models": list(models), "extra": _joined_extra(headers)}
        return source

    def located(self, part: Part) -> LocatedPart:
        """The part with the paths of its files."""
        return part, {table: self.locate(table, file) for table, file in part.files.items()}

    def _are_ids_distinct(self, source: StoredSource) -> bool:
        """Whether no case has a number or another's id, in which case adding parts changes none of the others."""
        database = self.inventory.database
        paths = [self.locate("cases", part.files["cases"]) for part in source.parts]
        ids = database.scan("incoming", stored(paths))
        query = f"select count(distinct hash(case_id)) = count(*) and not bool_or(contains(case_id, '#')) from {ids}"
        return bool(database.connection.execute(query).fetchall()[0][0])

    def _rewritten(
        self, given: list[Part], merged_from: int, edits: dict[int, pl.DataFrame], name: str | None
    ) -> list[Part]:
        parts: list[Part] = []
        places: list[int] = []

        def orders() -> Iterator[Rewrite]:
            position = 1
            for group in _groups(len(given), merged_from):
                members = [given[number] for number in group]
                own = {number - group[0]: edits[number] for number in group if number in edits}
                if own or name or len(group) > 1 or members[0].first_position != position:
                    places.append(len(parts))
                    yield Rewrite(list(map(self.located, members)), own, position, name, self.staging)
                parts.append(members[0])
                position += sum(part.cases for part in members)
                position -= sum(int(each["is_dropped"].sum()) for each in own.values())

        rewritten = self.workers.map(rewrite, orders())
        for place, part in zip(places, rewritten, strict=True):
            parts[place] = part
        return [part for part in parts if part.files]

    def _edits(self, draft: SourceDraft, merged_from: int, name: str) -> dict[int, pl.DataFrame]:
        """Returns, by the number of their part, the cases to drop or to give another id or file."""
        database, source = self.inventory.database, draft.source
        format = source.header["format"]
        database.connection.execute(f"set variable old_parts = {draft.old_parts}; delete from superseded")
        self._load_keys("cases", source.parts)
        if (draft.old_parts or draft.loses_rows) and format in inventories.LOG_FORMATS:
            self._load_keys("results", source.parts)
            database.run(_sql("superseded"), origin=source.origin, format=format, has_spans=format in SPAN_FORMATS)
        clashes = database.frame(_sql("clashes"), merged_from=merged_from)
        staying = clashes.filter(~pl.col("is_dropped"))
        if not (ids_may_repeat(format) or format in SPAN_FORMATS):
            _report_repeats(source, staying, name)
        staying = staying.with_columns(new_case_id=numbered(staying["base"]))
        changing = staying.filter((pl.col("new_case_id") != pl.col("case_id")) | pl.col("new_file").is_not_null())
        edits = pl.concat([changing, clashes.filter("is_dropped")], how="diagonal")
        edits = edits.select("part", "case_id", "new_case_id", "new_file", "is_dropped")
        return {number: own for (number,), own in edits.partition_by("part", as_dict=True).items()}

    def _load_keys(self, table: str, parts: list[Part]) -> None:
        self.inventory.database.connection.execute(f"delete from part_{table}")
        for number, part in enumerate(parts):
            if table in part.files:
                path = self.locate(table, part.files[table])
                self.inventory.insert(f"part_{table}", f"{number} as part, {_KEYS[table]}", [path])


def _joined_extra(headers: list[dict[str, Any]]) -> str | None:
    """The first value of each key, and the items of all lists: a score that one batch could not read still counts."""
    joined: dict[str, Any] = {}
    for extra in filter(None, (header["extra"] for header in headers)):
        for key, value in jsontext.decode(extra, "extra").items():
            if isinstance(known := joined.setdefault(key, value), list) and isinstance(value, list):
                joined[key] = [*known, *(item for item in value if item not in known)]
    return jsontext.text(joined) if joined else headers[0]["extra"]


def _report_repeats(source: StoredSource, cases: pl.DataFrame, name: str) -> None:
    """Replaces the findings of each part about repeated ids with those of the whole source."""
    named, is_first = cases.select("name", "position", "file").drop_nulls("name"), pl.col("name").is_first_distinct()
    again = named.filter(~is_first).join(named.filter(is_first), on="name", maintain_order="left")
    others = [noted for noted in source.findings if noted[1].rule != "duplicate-id"]
    source.findings = [*others, *((None, repeated_id(name, *row)) for row in again.iter_rows())]


def _merged_from(draft: SourceDraft) -> int:
    """New parts join the last old one while all of them are small, so that frequent runs do not pile up files."""
    parts = draft.source.parts
    tail = parts[max(draft.old_parts - 1, 0) :]
    size = sum(file.bytes for part in tail for file in part.files.values())
    is_small = sum(part.cases for part in tail) <= inventories.BATCH_FILES and size <= _SMALL_BYTES
    return len(parts) - len(tail) if is_small else len(parts)


def _groups(count: int, merged_from: int) -> list[range]:
    alone = [range(number, number + 1) for number in range(merged_from)]
    return [*alone, range(merged_from, count)] if merged_from < count else alone
