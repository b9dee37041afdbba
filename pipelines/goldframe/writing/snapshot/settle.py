"""Makes one source of parts that were written apart: ids unique across them, positions without gaps, old rows gone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from goldframe.formats.assemble import ids_may_repeat, repeated_id
from goldframe.io.workers import Workers
from goldframe.loading.snapshot.manifest import File, Part, Source
from goldframe.model.findings import Finding
from goldframe.sql.files import sql_beside
from goldframe.writing.snapshot import inventory as inventories
from goldframe.writing.snapshot.inventory import Inventory
from goldframe.writing.snapshot.parts import Rewrite, rewrite
from goldframe.writing.snapshot.staging import Staging

_sql = sql_beside(__file__)

_KEYS = {
    "cases": "case_id varchar, name varchar, input_hash varchar, file varchar, position bigint",
    "expected": "case_id varchar, dimension varchar",
    "results": "case_id varchar, model varchar, attempt bigint, started_at timestamptz, latency_ms double, "
    "input_tokens bigint, output_tokens bigint, cost_usd double",
    "scores": "case_id varchar, model varchar, attempt bigint",
}
_SMALL_BYTES = 1 << 24


@dataclass
class Draft:
    """A source whose first ``old_parts`` were in the snapshot before this run."""

    source: Source
    old_parts: int = 0
    loses_rows: bool = False
    are_attempts: bool = False
    is_misnamed: bool = False

    def extend(self, more: Source) -> None:
        self.source.parts += more.parts
        self.source.findings += more.findings
        self.is_misnamed |= self.source.header["source"] != more.header["source"]


@dataclass(frozen=True)
class Settler:
    """``locate`` gives the path of a table's file, whether it is staged or already in the snapshot."""

    inventory: Inventory
    workers: Workers
    staging: Staging
    locate: Callable[[str, File], str]

    def settle(self, draft: Draft, name: str) -> Source:
        source = draft.source
        merged_from = _merged_from(draft)
        edited: dict[tuple[int, str], int] = {}
        if draft.loses_rows or len(source.parts) > max(draft.old_parts, 1):
            edited = self._find_edits(draft, merged_from, name)
        places: list[int] = []
        new_name = name if draft.is_misnamed or name != source.header["source"] else None
        parts: list[Part] = []

        def orders() -> Iterator[Rewrite]:
            position = 1
            for group in _groups(len(source.parts), merged_from):
                members = [source.parts[number] for number in group]
                own = [(number, table) for number in group for table in _KEYS if (number, table) in edited]
                cases = sum(source.parts[number].cases - edited.get((number, "cases"), 0) for number in group)
                if own or new_name or len(group) > 1 or members[0].first_position != position:
                    places.append(len(parts))
                    edits = {(number - group[0], table): self._edits(number, table) for number, table in own}
                    yield Rewrite(
                        [(part, self._paths(part)) for part in members], edits, position, new_name, self.staging
                    )
                parts.append(members[0])
                position += cases

        rewritten = self.workers.map(rewrite, orders())
        for place, part in zip(places, rewritten, strict=True):
            parts[place] = part
        source.parts = [part for part in parts if part.files]
        declared = source.header["models"] if source.kind == "file" else ()
        models = [*declared, *(model for part in source.parts for model in part.models)]
        source.header |= {"source": name, "models": list(dict.fromkeys(models))}
        return source

    def _paths(self, part: Part) -> dict[str, str]:
        return {table: self.locate(table, file) for table, file in part.files.items()}

    def _find_edits(self, draft: Draft, merged_from: int, name: str) -> dict[tuple[int, str], int]:
        """Fills the table ``edits``, and gives the number of rows dropped for each part and table that it has."""
        database, source = self.inventory.database, draft.source
        database.connection.execute(f"set variable old_parts = {draft.old_parts}")
        database.connection.execute("delete from superseded")
        is_log = (draft.old_parts or draft.loses_rows) and source.header["format"] in inventories.LOG_FORMATS
        for table in ("cases", "results", "scores") if is_log else ("cases",):
            self._load_keys(table, dict(enumerate(source.parts)))
        if is_log:
            database.run(_sql("superseded"), origin=source.origin, format=source.header["format"])
        found = database.run(_sql("clashes"), merged_from=merged_from, are_attempts=draft.are_attempts).fetchall()
        if not ids_may_repeat(source.header["format"]):
            finding = _ambiguous_id if draft.are_attempts else repeated_id
            repeats = [(None, finding(name, *row)) for row in database.run(_sql("repeats")).fetchall()]
            source.findings = [*(noted for noted in source.findings if noted[1].rule != "duplicate-id"), *repeats]
        if not found:
            return {}
        for table in ("expected", "results", "scores"):
            self._load_keys(table, {number: source.parts[number] for (number,) in found})
        counts = database.run(_sql("edits"), are_attempts=draft.are_attempts).fetchall()
        return {(number, table): dropped for number, table, dropped in counts}

    def _load_keys(self, table: str, parts: dict[int, Part]) -> None:
        connection = self.inventory.database.connection
        connection.execute(f"create or replace table part_{table} (part integer, row bigint, {_KEYS[table]})")
        columns = ", ".join(column.split()[0] for column in _KEYS[table].split(", "))
        for number, part in parts.items():
            if table in part.files:
                selected = f"{number} as part, row_number() over () as row, {columns}"
                self.inventory.insert(f"part_{table}", selected, [self.locate(table, part.files[table])])

    def _edits(self, number: int, table: str) -> pl.DataFrame:
        query = "select * exclude (part, table_name) from edits where part = ? and table_name = ?"
        return pl.DataFrame(self.inventory.database.connection.sql(query, params=[number, table]))


def _ambiguous_id(source: str, name: str, *_: object) -> Finding:
    """Once attempts are merged, a case's position no longer tells its line."""
    message = f"the id '{name}' is used for more than one input. Give each case its own."
    return Finding("error", "duplicate-id", source, message, unreadable=True)


def _merged_from(draft: Draft) -> int:
    """New parts join the last old one while all of them are small, so that frequent runs do not pile up files."""
    parts = draft.source.parts
    tail = parts[max(draft.old_parts - 1, 0) :]
    size = sum(file.bytes for part in tail for file in part.files.values())
    is_small = sum(part.cases for part in tail) <= inventories.BATCH_FILES and size <= _SMALL_BYTES
    return len(parts) - len(tail) if is_small and draft.source.kind == "pool" else len(parts)


def _groups(count: int, merged_from: int) -> list[range]:
    alone = [range(number, number + 1) for number in range(merged_from)]
    return [*alone, range(merged_from, count)] if merged_from < count else alone
