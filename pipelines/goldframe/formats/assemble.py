"""Turns a reader's rows into the five tables, a batch at a time: gives ids, redacts results, and checks the frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import polars as pl

from goldframe.errors import SourceError
from goldframe.formats.base import Format
from goldframe.formats.repeats import Repeats, find_repeats, keys_of, repeated_ids
from goldframe.formats.rows import Rows, dtypes, series
from goldframe.io.compression import plain_name
from goldframe.model.findings import Finding
from goldframe.model.identity import input_hashes
from goldframe.model.secrets import redact_frames
from goldframe.model.tables import NAMES, Tables, headers
from goldframe.model.validation import valid_rows
from goldframe.sql.parts import Spool, Spooled, read_part

Frames = dict[str, pl.DataFrame]

_OF_CASES = NAMES[2:]


def assemble(source: str, format: Format, rows: Rows) -> Frames:
    """Returns the checked frames of rows that make one batch. What is wrong with them is added to ``rows.findings``."""
    frames, findings = join_and_validate([frames_of(source, format, rows)])
    rows.findings += findings
    return frames


def join_and_validate(sources: Sequence[Frames]) -> tuple[Frames, list[Finding]]:
    """Joins the frames of some sources and checks them. That costs as much for one row as for thousands.

    Returns the rows that keep the tables' rules, and a finding for each other row.
    """
    frames, findings = valid_rows({table: pl.concat(each[table] for each in sources) for table in sources[0]})
    if "sources" in frames and frames["sources"].is_empty():
        raise SourceError(str(findings[0]))
    return frames, findings


def frames_of(source: str, format: Format, rows: Rows) -> Frames:
    """Returns the frames of rows that make one batch. Repeated ids are added to ``rows.findings``."""
    (frames,) = Assembly(source, format).frames(rows)
    return frames


def ids_may_repeat(format: str) -> bool:
    """Whether a repeated id is no fault in a format. A workflow may be run again under its id."""
    return format == "output-trace"


@dataclass(frozen=True)
class _HeldBatch:
    """A batch that awaits its ids. ``start`` counts the earlier cases, and ``case_rows`` has each row's case in it."""

    start: int
    parts: dict[str, pl.DataFrame | Spooled]
    case_rows: dict[str, pl.Series]


class Assembly:
    """Takes a source's rows in batches, and settles at the end what only all of them tell: which ids repeat.

    With a ``spool``, memory holds little more than a batch and some hashes for each case.
    """

    def __init__(self, source: str, format: Format, spool: Spool | None = None) -> None:
        self._source, self._format, self._spool = source, format, spool
        self._as_attempts = format.repeats == "attempts"
        self._batches: list[_HeldBatch] = []
        self._keys: list[pl.DataFrame] = []
        self._findings: list[Finding] = []
        self._models: dict[str, None] = {}
        self._changed = ["name"] if format.made_up_ids else []
        self._is_merged = False
        self._redacted_values = 0
        self.count = 0

    def add(self, rows: Rows) -> None:
        """Takes the rows since the last drain."""
        has_ids = rows.projection.wants("cases", "case_id")
        cases = rows.frame("cases").with_columns(pl.col("position") + self.count)
        if rows.projection.ids_only and not self._as_attempts:
            cases = cases.with_columns(input_hash=pl.coalesce("input_hash", self._own_name()))
        frames = {"cases": self._identified(cases) if has_ids else _by_position(cases)}
        self._keys.append(keys_of(frames["cases"], has_ids))
        case_rows = {}
        for table in _OF_CASES:
            frame = rows.frame(table)
            case_rows[table] = (frame["position"] - 1).cast(pl.UInt32)
            frames[table] = frame.with_columns(case_id=frames["cases"]["case_id"].gather(case_rows[table]))
        self._models |= dict.fromkeys(frames["results"]["model"].unique(maintain_order=True))
        frames = {table: self._in_order(table, frame) for table, frame in frames.items()}
        frames = self._redacted(frames, rows)
        if rows.projection.drops_inputs:
            frames["cases"] = frames["cases"].with_columns(input=pl.lit(None, pl.String))
        spool = None if rows.is_held_whole else self._spool
        parts = {table: spool.keep(frame) if spool else frame for table, frame in frames.items()}
        self._batches.append(_HeldBatch(self.count, parts, case_rows))
        self._findings += rows.findings
        self.count += cases.height

    def tables(self, rows: Rows) -> Tables:
        """Takes the last rows, and returns the whole source, checked."""
        assert self._spool
        parts: dict[str, list[pl.DataFrame | Spooled]] = {table: [] for table in NAMES}
        for number, frames in enumerate(self.frames(rows)):
            # The header is checked once. The case of a merged result may lie in an earlier batch.
            own = NAMES[1:2] if number else NAMES[:2]
            for group in (own, _OF_CASES) if self._is_merged else ((*own, *_OF_CASES),):
                valid, findings = join_and_validate([{table: frames[table] for table in group}])
                frames |= valid
                rows.findings += findings
            parts["sources"] = [frames["sources"]]
            for table, part in self._batches[number].parts.items():
                frame = frames[table]
                parts[table].append(frame if rows.is_held_whole else self._spool.update(part, frame, self._changed))
            self._batches[number].parts.clear()
        header = headers(read_part(parts["sources"][0]).iter_rows(named=True))
        return Tables(parts, header, rows.findings, is_batched=not self._is_merged)

    def frames(self, rows: Rows) -> Iterator[Frames]:
        """Takes the last rows, and yields each batch's frames. ``rows.findings`` becomes those of the whole source."""
        rows.finish()
        if rows.count > self.count or not self._batches:
            self.add(rows)
        else:
            self._findings += rows.findings
        keys = pl.concat(self._keys)
        if not ids_may_repeat(self._format.name):
            self._findings += repeated_ids(self._source, keys, self._lookup, self._as_attempts)
        rows.findings = self._findings
        repeats = find_repeats(keys, self._lookup, self._as_attempts)
        merger = None
        if repeats:
            self._changed += [] if repeats.renamed.is_empty() else ["case_id"]
            if repeats.owners is not None:
                self._changed += ["position", "attempt"]
                self._is_merged, merger = True, _Merger(repeats.owners, self._batches)
        del keys, self._keys[:]
        header = self._redacted({"sources": self._header(rows)}, rows)["sources"]
        rows.redacted += self._redacted_values
        for batch in self._batches:
            frames = self._with_final_ids(batch, repeats)
            yield {"sources": header, **(merger.merged(batch, frames) if merger else frames)}

    def _identified(self, cases: pl.DataFrame) -> pl.DataFrame:
        hashes = cases["input_hash"]
        if hashes.null_count() == cases.height:
            # A table of results often repeats an input on neighbouring rows, one for each model.
            is_new = cases["input"].ne_missing(cases["input"].shift()) | (pl.int_range(cases.height, eager=True) == 0)
            hashes = input_hashes(cases["input"].filter(is_new)).gather(is_new.cum_sum() - 1)
        elif len(unhashed := hashes.is_null().arg_true()):
            hashes = hashes.scatter(unhashed, input_hashes(cases["input"].gather(unhashed)))
        return cases.with_columns(hashes).with_columns(case_id=pl.coalesce(self._own_name(), "input_hash"))

    def _redacted(self, frames: Frames, rows: Rows) -> Frames:
        frames, count = redact_frames(frames, self._format.holds, rows.reading)
        self._redacted_values += count
        return frames

    def _own_name(self) -> pl.Expr:
        name, pattern = pl.col("name"), self._format.made_up_ids
        return pl.when(~name.str.contains(pattern)).then(name) if pattern else name

    def _in_order(self, table: str, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(source=pl.lit(self._source))[list(dtypes(table))]

    def _lookup(self, columns: Sequence[str], rows: pl.Series) -> pl.DataFrame:
        found = []
        for batch in self._batches:
            part = batch.parts["cases"]
            own = rows.filter(rows.is_between(batch.start, batch.start + part.height, closed="left"))
            found.append(read_part(part, columns)[own - batch.start])
        return pl.concat(found)

    def _with_final_ids(self, batch: _HeldBatch, repeats: Repeats | None) -> Frames:
        frames = {table: read_part(part) for table, part in batch.parts.items()}
        if self._format.made_up_ids:
            frames["cases"] = frames["cases"].with_columns(name=self._own_name())
        if repeats and repeats.renamed.height:
            ids = repeats.ids(batch.start, frames["cases"]["case_id"])
            frames["cases"] = frames["cases"].with_columns(case_id=ids)
            for table in _OF_CASES:
                frames[table] = frames[table].with_columns(case_id=ids.gather(batch.case_rows[table]))
        return frames

    def _header(self, rows: Rows) -> pl.DataFrame:
        header = {**rows.header, "source": self._source, "format": self._format.name, "holds": self._format.holds}
        header["name"] = header.get("name") or PurePath(plain_name(self._source)).stem
        header["models"] = list(dict.fromkeys([*header.get("models", ()), *self._models]))
        return pl.DataFrame({name: series("sources", name, [header.get(name)], 1) for name in dtypes("sources")})


def _by_position(cases: pl.DataFrame) -> pl.DataFrame:
    position = cases["position"].cast(pl.String)
    return cases.with_columns(case_id=position, input_hash=position)


class _Merger:
    """Makes one case of the rows with one id and input, batch after batch.

    Its results are numbered for each model in the file's order, unless the file's own numbers tell them apart.
    """

    def __init__(self, owners: pl.Series, batches: Sequence[_HeldBatch]) -> None:
        def keys(table: str, columns: list[str]) -> pl.DataFrame:
            return pl.concat(
                read_part(batch.parts[table], columns).with_columns(
                    pl.col(columns[0]).hash(), case=owners.gather(batch.case_rows[table] + batch.start)
                )
                for batch in batches
            )

        self._is_first_case = owners == pl.int_range(len(owners), dtype=pl.UInt32, eager=True)
        self._is_first_expected = keys("expected", ["dimension"]).to_struct().is_first_distinct()
        results = keys("results", ["model", "attempt"])
        is_numbered = results.hash_rows().n_unique() == results.height
        in_order = pl.int_range(1, pl.len() + 1).over("case", "model")
        self._attempts = None if is_numbered else results.select(in_order).to_series()
        self._done = {"cases": 0, "expected": 0, "results": 0}

    def merged(self, batch: _HeldBatch, frames: Frames) -> Frames:
        cases, expected, results, scores = (frames[table] for table in NAMES[1:])
        cases = cases.filter(self._is_first_case.slice(batch.start, cases.height))
        cases = cases.with_columns(position=pl.int_range(1, pl.len() + 1) + self._done["cases"])
        is_first = self._is_first_expected.slice(self._done["expected"], expected.height)
        if self._attempts is not None:
            numbers = self._attempts.slice(self._done["results"], results.height)
            given = results.select("model", "attempt", case=batch.case_rows["results"], number=numbers)
            wanted = scores.select("model", "attempt", case=batch.case_rows["scores"])
            found = wanted.join(given, on=wanted.columns, how="left", maintain_order="left")
            results, scores = results.with_columns(attempt=numbers), scores.with_columns(attempt=found["number"])
        for table, frame in (("cases", cases), ("expected", expected), ("results", results)):
            self._done[table] += frame.height
        return {"cases": cases, "expected": expected.filter(is_first), "results": results, "scores": scores}
