"""The five tables of one or more sources."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from goldframe.errors import SourceError
from goldframe.io import jsontext
from goldframe.model.case import Case
from goldframe.model.findings import Finding
from goldframe.sql.database import JSON_COLUMNS, Database, Parts, Stored
from goldframe.sql.files import sql_beside
from goldframe.sql.selection import select_cases

if TYPE_CHECKING:
    import polars as pl

_sql = sql_beside(__file__)

NAMES = tuple(JSON_COLUMNS)


@dataclass(frozen=True)
class Header:
    """A row of ``sources``, with its JSON decoded."""

    source: str
    name: str
    format: str
    holds: str
    type: str | None
    description: str | None
    created_at: str | None
    winner: str | None
    models: list[str]
    scale_min: float | None
    scale_max: float | None
    extra: Any
    record: Any

    @property
    def scale(self) -> tuple[float, float] | None:
        return None if self.scale_min is None or self.scale_max is None else (self.scale_min, self.scale_max)


@dataclass(frozen=True, eq=False)
class Tables:
    """Five Polars frames, and SQL over them. The rows of a snapshot stay on disk until they are asked for."""

    parts: Parts = field(repr=False)
    headers: Sequence[Header]
    findings: Sequence[Finding] = ()

    @classmethod
    def of(cls, frames: "dict[str, pl.DataFrame]", findings: Sequence[Finding] = ()) -> "Tables":
        return cls({name: [frames[name]] for name in NAMES}, headers(frames["sources"].iter_rows(named=True)), findings)

    @classmethod
    def union(cls, many: Sequence["Tables"]) -> "Tables":
        return cls(
            {name: [part for tables in many for part in tables.parts[name]] for name in NAMES},
            [header for tables in many for header in tables.headers],
            [finding for tables in many for finding in tables.findings],
        )

    @cached_property
    def sources(self) -> "pl.DataFrame":
        return self.frame("sources")

    @cached_property
    def cases(self) -> "pl.DataFrame":
        return self.frame("cases")

    @cached_property
    def expected(self) -> "pl.DataFrame":
        return self.frame("expected")

    @cached_property
    def results(self) -> "pl.DataFrame":
        return self.frame("results")

    @cached_property
    def scores(self) -> "pl.DataFrame":
        return self.frame("scores")

    def frame(self, name: str) -> "pl.DataFrame":
        import polars as pl

        return pl.concat(part.read() if isinstance(part, Stored) else part for part in self.parts[name])

    @property
    def header(self) -> Header:
        """The header of the only source, for the operations that take one."""
        if len(self.headers) != 1:
            names = ", ".join(header.source for header in self.headers[:5])
            raise SourceError(
                f"One source is needed here, and there are {len(self.headers)}: {names}. "
                "Give a file, or a snapshot of one."
            )
        return self.headers[0]

    @property
    def name(self) -> str:
        """What a heading calls the sources."""
        return self.headers[0].name if len(self.headers) == 1 else f"{len(self.headers)} sources"

    @property
    def type(self) -> str:
        return ", ".join(dict.fromkeys(header.type or header.format for header in self.headers))

    def holding(self, *kinds: str) -> "Tables":
        """Only the sources that hold one of ``kinds``, if there are any: a snapshot may have a set and its report."""
        kept = [header for header in self.headers if header.holds in kinds]
        if len(kept) in (0, len(self.headers)):
            return self
        import polars as pl

        is_kept = pl.col("source").is_in([header.source for header in kept])
        return Tables({name: [self.frame(name).filter(is_kept)] for name in NAMES}, kept, self.findings)

    def count(self) -> int:
        """The number of cases."""
        stored = [part for part in self.parts["cases"] if isinstance(part, Stored)]
        if not stored:
            return self.cases.height
        with Database(self.parts) as database:
            return int(database.connection.table("cases").shape[0])

    def sql(self, query: str, **parameters: Any) -> "pl.DataFrame":
        """Runs DuckDB SQL. ``$name`` in the query stands for the keyword argument of that name."""
        import polars as pl

        with Database(self.parts) as database, database.explaining(query):
            relation = database.connection.sql(query, params=parameters or None)
            return pl.DataFrame() if relation is None else pl.DataFrame(relation)

    def where(self, condition: str | None, *, order_by: str | None = None, limit: int | None = None) -> "Tables":
        """The cases that meet a SQL condition, with their rows of the other tables."""
        if condition is None and limit is None:
            return self
        import polars as pl

        with Database(self.parts) as database:
            select_cases(database, condition, order_by=order_by, limit=limit)
            return self.keep(pl.DataFrame(database.connection.table("selected")))

    def keep(self, keys: "pl.DataFrame") -> "Tables":
        """The cases whose ``source`` and ``case_id`` are in ``keys``, in their own order."""
        on = ["source", "case_id"]
        kept = {name: [self.frame(name).join(keys, on, how="semi", maintain_order="left")] for name in NAMES[1:]}
        return Tables({**self.parts, **kept}, self.headers, self.findings)

    def whole_cases(self, limit: int | None = None) -> list[Case]:
        """Every case, or the first few, with its values decoded, its expected scores and its first output."""
        with Database(self.parts) as database:
            return decoded_cases(database.run(_sql("whole_cases"), limit=limit).fetchall())


def headers(rows: Iterable[dict[str, Any]]) -> list[Header]:
    def decoded(row: dict[str, Any]) -> dict[str, Any]:
        return {key: row[key] and jsontext.decode(row[key], row["source"]) for key in JSON_COLUMNS["sources"]}

    return [Header(**(row | decoded(row))) for row in rows]


def decoded_cases(rows: Iterable[Sequence[bytes]]) -> list[Case]:
    """Cases from the rows of a query that selects ``case_json``."""
    cases: list[Case] = jsontext.decode(b"[%b]" % b",".join(chain.from_iterable(rows)), "A case", list[Case])
    return cases
