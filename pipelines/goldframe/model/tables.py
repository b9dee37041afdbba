"""The five tables of one or more sources."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from msgspec import UNSET

from goldframe.errors import SourceError
from goldframe.io import jsontext
from goldframe.io.paths import StrPath
from goldframe.model.arguments import with_checked_arguments
from goldframe.model.case import Case
from goldframe.model.display import as_html
from goldframe.model.findings import Finding
from goldframe.model.outcome import Block, Grid, Line
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside
from goldframe.sql.parts import JSON_COLUMNS, Parts, Spooled, Stored, read_part
from goldframe.sql.selection import select_cases

if TYPE_CHECKING:
    import polars as pl

_sql = sql_beside(__file__)

NAMES = tuple(JSON_COLUMNS)
CASE_KEY = ["source", "case_id"]
_SHOWN_CASES = 10
_SHOWN_FIELDS = ("case_id", "text", "ground_truth", "output", "tags", "metadata", "expected")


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

    @property
    def extra_keys(self) -> dict[str, Any]:
        """The keys that have no column, such as a run's ``target`` or a golden set's ``calibration``."""
        return self.extra if isinstance(self.extra, dict) else {}


@dataclass(frozen=True, eq=False, repr=False)
class Tables:
    """Five Polars frames (``sources``, ``cases``, ``expected``, ``results`` and ``scores``), and SQL over them.

    The rows of a snapshot or of a large file stay on disk until they are asked for. ``sql``, ``where``, ``batches``
    and ``write`` work on them there.

    Attributes:
        headers: The rows of ``sources``.
        findings: The faults that were found while reading.
        read_as: For each table file, a line that says which columns became which fields.
        files: The paths of the files that were read.
        is_batched: Whether each part of ``cases`` has all its other rows in the parts of the same number.
    """

    parts: Parts
    headers: Sequence[Header]
    findings: Sequence[Finding] = ()
    read_as: Sequence[str] = ()
    files: Sequence[str] = ()
    is_batched: bool = False

    @classmethod
    def of(cls, frames: "Mapping[str, pl.DataFrame]", findings: Sequence[Finding] = ()) -> "Tables":
        """Makes tables of five frames that follow the schemas."""
        parts = {name: [frames[name]] for name in NAMES}
        return cls(parts, headers(frames["sources"].iter_rows(named=True)), findings, is_batched=True)

    @classmethod
    def union(cls, many: Sequence["Tables"]) -> "Tables":
        """Puts together tables whose sources have different names."""
        return cls(
            {name: [part for tables in many for part in tables.parts[name]] for name in NAMES},
            [header for tables in many for header in tables.headers],
            [finding for tables in many for finding in tables.findings],
            [line for tables in many for line in tables.read_as],
            [path for tables in many for path in tables.files],
            all(tables.is_batched for tables in many),
        )

    @property
    def tables(self) -> "Tables":
        """These same tables, so that they can stand wherever an outcome can."""
        return self

    @cached_property
    def sources(self) -> "pl.DataFrame":
        """One row per dataset, report, or folder of cases or traces."""
        return self.frame("sources")

    @cached_property
    def cases(self) -> "pl.DataFrame":
        """One row per case."""
        return self.frame("cases")

    @cached_property
    def expected(self) -> "pl.DataFrame":
        """One row per case and dimension with an expected score."""
        return self.frame("expected")

    @cached_property
    def results(self) -> "pl.DataFrame":
        """One row per case, model and attempt."""
        return self.frame("results")

    @cached_property
    def scores(self) -> "pl.DataFrame":
        """One row per result and dimension."""
        return self.frame("scores")

    def frame(self, name: str, columns: Sequence[str] | None = None) -> "pl.DataFrame":
        """Returns a table, or some of its columns, as one frame."""
        import polars as pl

        return pl.concat(self.column_batches(name, columns))

    def column_batches(self, name: str, columns: Sequence[str] | None = None) -> Iterator["pl.DataFrame"]:
        """Yields a table, or some of its columns, a batch of rows at a time."""
        return (read_part(part, columns) for part in self.parts[name])

    def batches(self) -> Iterator["Tables"]:
        """Yields the cases in order, a batch at a time, each batch with its rows of the other tables."""
        if not self.is_batched:
            yield self
            return
        for batch in zip(*(self.parts[name] for name in NAMES[1:]), strict=True):
            parts = {name: [part] for name, part in zip(NAMES[1:], batch, strict=True)}
            yield replace(self, parts={**self.parts, **parts})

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
        """The sources' types, or their formats where they have none."""
        return ", ".join(dict.fromkeys(header.type or header.format for header in self.headers))

    def holding(self, *kinds: str) -> "Tables":
        """Keeps the sources that hold one of ``kinds``, if there are any: a snapshot may have a set and its report."""
        kept = [header for header in self.headers if header.holds in kinds]
        if len(kept) in (0, len(self.headers)):
            return self
        import polars as pl

        is_kept = pl.col("source").is_in([header.source for header in kept])
        parts = {name: [frame.filter(is_kept) for frame in self.column_batches(name)] for name in NAMES}
        return replace(self, parts=parts, headers=kept)

    def renamed(self, names: Mapping[str, str]) -> "Tables":
        """Gives some of the sources other names."""
        import polars as pl

        source = pl.col("source").replace(dict(names))
        parts = {name: [frame.with_columns(source) for frame in self.column_batches(name)] for name in NAMES}
        renamed = [replace(header, source=names.get(header.source, header.source)) for header in self.headers]
        return replace(self, parts=parts, headers=renamed)

    def count(self) -> int:
        """Returns the number of cases."""
        return self._height("cases")

    def _height(self, name: str) -> int:
        heights = [part.height for part in self.parts[name] if not isinstance(part, Stored)]
        if len(heights) == len(self.parts[name]):
            return sum(heights)
        with Database(self.parts) as database:
            return int(database.connection.table(name).shape[0])

    def sql(self, query: str, **parameters: Any) -> "pl.DataFrame":
        """Runs DuckDB SQL over the five tables.

        Args:
            query: The SQL, in which ``$name`` stands for the keyword argument of that name.
            **parameters: The values of the query's parameters.

        Returns:
            The rows of the last statement, as a Polars frame.

        Raises:
            QueryError: DuckDB refused the query.
        """
        import polars as pl

        with Database(self.parts) as database, database.explaining(query, parameters=parameters.values()):
            relation = database.connection.sql(query, params=parameters or None)
            return pl.DataFrame() if relation is None else pl.DataFrame(relation)

    @with_checked_arguments
    def where(self, condition: str | None, *, order_by: str | None = None, limit: int | None = None) -> "Tables":
        """Keeps the cases that meet a condition, with their rows of the other tables.

        Args:
            condition: DuckDB SQL over the columns of ``cases`` and ``results``, and a column for each dimension, such
                as ``"'billing' in tags and overall < 3"``. A case is kept if any of its results meets it.
            order_by: A SQL ordering that decides which cases ``limit`` keeps. They stay in their own order.
            limit: The most cases to keep.

        Raises:
            QueryError: DuckDB refused the condition.
        """
        if condition is None and limit is None:
            return self
        import polars as pl

        with Database(self.parts) as database:
            select_cases(database, condition, order_by=order_by, limit=limit)
            return self.keep(pl.DataFrame(database.connection.table("selected")))

    def keep(self, keys: "pl.DataFrame") -> "Tables":
        """Keeps the cases whose ``source`` and ``case_id`` are in ``keys``, in their own order."""
        import polars as pl

        return self.filter(pl.concat([_among(batch, keys) for batch in self.column_batches("cases", CASE_KEY)]))

    def filter(self, mask: "pl.Series") -> "Tables":
        """Keeps the cases for which ``mask``, which has a Boolean for each row of ``cases``, is true."""
        import polars as pl

        cases, start = [], 0
        for part in map(_in_reach, self.parts["cases"]):
            cases.append(part.filter(mask.slice(start, part.height)))
            start += part.height
        parts = {**self.parts, "cases": cases}
        keys = None if self.is_batched else pl.concat(read_part(part, CASE_KEY) for part in cases)
        for name in NAMES[2:]:
            kept = []
            for number, part in enumerate(map(_in_reach, self.parts[name])):
                if part.height:
                    owners = read_part(cases[number], CASE_KEY) if keys is None else keys
                    part = part.filter(_among(read_part(part, CASE_KEY), owners))
                kept.append(part)
            parts[name] = kept
        return replace(self, parts=parts)

    def whole_cases(self, limit: int | None = None) -> list[Case]:
        """Returns every case, or the first few, with its values decoded, its expected scores and its first output."""
        found: list[Case] = []
        for batch in self.batches():
            left = None if limit is None else limit - len(found)
            if left == 0:
                break
            with Database(batch.parts) as database:
                found += decoded_cases(database.run(_sql("whole_cases"), limit=left).fetchall())
        return found

    @with_checked_arguments
    def write(
        self, path: StrPath, *, to: str | None = None, allow_loss: bool = False, raw: bool = False, force: bool = False
    ) -> None:
        """Writes the cases to a file, as ``goldframe.convert`` does.

        Args:
            path: The file to write. Its extension names the format, unless ``to`` does.
            to: A format that ``goldframe formats`` lists.
            allow_loss: Write even if the format cannot hold everything.
            raw: Do not escape CSV cells that a spreadsheet would run as formulas.
            force: Replace a file that was edited, or that goldframe did not write.

        Raises:
            OutputError: The format would lose something, or the file may not be replaced.
        """
        # Writers lie in a layer above this one, so they are reached through the public interface.
        import goldframe

        goldframe.convert(self, path, to=to, allow_loss=allow_loss, raw=raw, force=force)

    def describe(self) -> Iterator[Block]:
        """Yields what a notebook shows: the size of each table, how the sources were read, and the first cases."""
        yield Line(f"{self.name}  |  {self.type}", "title")
        yield Line(self._sizes())
        yield from (Line(line, "dim") for line in self.read_as)
        first = self.whole_cases(_SHOWN_CASES)
        fields = {name: [getattr(case, name) for case in first] for name in _SHOWN_FIELDS}
        if shown := {name: list(map(_cell, values)) for name, values in fields.items() if any(values)}:
            yield Grid(list(shown), list(zip(*shown.values(), strict=True)))

    def _sizes(self) -> str:
        return ", ".join(f"{name}: {self._height(name):,}" for name in NAMES[1:])

    def _repr_html_(self) -> str:
        return as_html(self.describe())

    def __repr__(self) -> str:
        return f"<Tables of {self.name} ({self._sizes()})>"


def _cell(value: Any) -> str:
    return "" if value in (None, UNSET) else value if isinstance(value, str) else jsontext.text(value)


def _in_reach(part: "pl.DataFrame | Spooled | Stored") -> "pl.DataFrame | Spooled":
    return part.read() if isinstance(part, Stored) else part


def _among(rows: "pl.DataFrame", keys: "pl.DataFrame") -> "pl.Series":
    """Whether the case of each row is one of ``keys``."""
    import polars as pl

    found = rows.with_row_index().join(keys, CASE_KEY, how="semi")["index"]
    return pl.repeat(False, rows.height, eager=True).scatter(found, True)


def headers(rows: Iterable[dict[str, Any]]) -> list[Header]:
    """Decodes rows of ``sources``."""

    def decoded(row: dict[str, Any]) -> dict[str, Any]:
        return {key: row[key] and jsontext.decode(row[key], row["source"]) for key in JSON_COLUMNS["sources"]}

    return [Header(**(row | decoded(row))) for row in rows]


def decoded_cases(rows: Iterable[Sequence[bytes]]) -> list[Case]:
    """Decodes the rows of a query that selects ``case_json``."""
    cases: list[Case] = jsontext.decode(b"[%b]" % b",".join(chain.from_iterable(rows)), "A case", list[Case])
    return cases
