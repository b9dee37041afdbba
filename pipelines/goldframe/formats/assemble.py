"""Gives a source's cases their ids, and makes the five checked frames."""

from collections.abc import Sequence
from pathlib import PurePath

import polars as pl

from goldframe.formats.base import Format
from goldframe.formats.rows import Rows, dtypes, series
from goldframe.model.findings import Finding
from goldframe.model.identity import input_hashes
from goldframe.schemas import MODELS

Frames = dict[str, pl.DataFrame]


def assemble(source: str, format: Format, rows: Rows) -> Frames:
    return checked([unchecked(source, format, rows)])


def checked(sources: Sequence[Frames]) -> Frames:
    """The frames of some sources as one set, passed by Pandera. That costs as much for one row as for thousands."""
    joined = {table: pl.concat(frames[table] for frames in sources) for table in MODELS}
    # An empty table was made from its schema.
    return {table: MODELS[table].validate(frame) if frame.height else frame for table, frame in joined.items()}


def unchecked(source: str, format: Format, rows: Rows) -> Frames:
    """Repeated ids are added to ``rows.findings``."""
    cases = rows.frame("cases")
    if rows.projection.wants("cases", "case_id"):
        cases = _identified(cases, source, format, rows)
    else:
        position = pl.col("position").cast(pl.String)
        cases = cases.with_columns(case_id=position, input_hash=position)
    frames = {table: rows.frame(table) for table in ("expected", "results", "scores")}
    frames = {table: f.with_columns(case_id=cases["case_id"].gather(f["position"] - 1)) for table, f in frames.items()}
    frames["cases"] = cases
    if format.repeats == "attempts":
        frames = _as_attempts(frames)
    frames["sources"] = _header(source, format, rows, frames["results"])
    return {table: _in_order(table, frame, source) for table, frame in frames.items()}


def _in_order(table: str, frame: pl.DataFrame, source: str) -> pl.DataFrame:
    named = series(table, "source", source, frame.height)
    return pl.DataFrame({name: named if name == "source" else frame[name] for name in dtypes(table)})


def _identified(cases: pl.DataFrame, source: str, format: Format, rows: Rows) -> pl.DataFrame:
    name, case_id = pl.col("name"), pl.col("case_id")
    unhashed = cases["input_hash"].is_null().arg_true()
    cases = cases.with_columns(cases["input_hash"].scatter(unhashed, input_hashes(cases["input"].gather(unhashed))))
    # Attempts repeat an id on purpose, so only another input makes it another case.
    distinct = (
        cases.unique(["name", "input_hash"], keep="first", maintain_order=True)
        if format.repeats == "attempts"
        else cases
    )
    if not ids_may_repeat(format.name):
        _report_repeated_ids(distinct, source, rows)
    if format.made_up_ids:
        cases = cases.with_columns(pl.when(~name.str.contains(format.made_up_ids)).then(name).alias("name"))
    cases = cases.with_columns(case_id=pl.coalesce("name", "input_hash"))
    if cases["case_id"].n_unique() == cases.height:
        return cases
    is_new = pl.col("input_hash").is_first_distinct() if format.repeats == "attempts" else pl.col("position") > 0
    number = is_new.cum_sum().over("case_id")
    cases = cases.with_columns(number=number)
    if format.repeats == "attempts":
        cases = cases.with_columns(pl.col("number").first().over("case_id", "input_hash"))
    suffixed = pl.when(pl.col("number") > 1).then(pl.format("{}#{}", case_id, "number")).otherwise(case_id)
    return cases.with_columns(case_id=suffixed)


def ids_may_repeat(format: str) -> bool:
    """A workflow that is run again under its id is nobody's mistake."""
    return format == "output-trace"


def _report_repeated_ids(cases: pl.DataFrame, source: str, rows: Rows) -> None:
    named = cases.select("name", "position", "file").drop_nulls("name")
    first = named.filter(pl.col("name").is_first_distinct())
    again = named.filter(~pl.col("name").is_first_distinct()).join(first, on="name", maintain_order="left")
    rows.findings += [repeated_id(source, *row) for row in again.iter_rows()]


def repeated_id(source: str, name: str, position: int, file: str | None, first: int, first_file: str | None) -> Finding:
    place = f"in {first_file}" if first_file else f"by item {first}"
    message = f"the id '{name}' is already used {place}. Give each case its own."
    return Finding("error", "duplicate-id", file or f"{source}, item {position}", message, unreadable=True)


def _as_attempts(frames: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Makes one case of those with one id, and numbers its results per model in the file's order."""
    cases = frames["cases"].filter(pl.col("case_id").is_first_distinct())
    if cases.height == frames["cases"].height:
        return frames
    key = ["position", "model", "attempt"]
    results = frames["results"].with_columns(
        number=pl.col("position").cum_count().over("case_id", "model").cast(pl.Int64)
    )
    scores = frames["scores"].join(results.select(*key, "number"), on=key, maintain_order="left")
    return {
        "cases": cases.with_columns(position=pl.int_range(1, pl.len() + 1)),
        "expected": frames["expected"].unique(["case_id", "dimension"], keep="first", maintain_order=True),
        "results": results.with_columns(attempt="number"),
        "scores": scores.with_columns(attempt="number"),
    }


def _header(source: str, format: Format, rows: Rows, results: pl.DataFrame) -> pl.DataFrame:
    header = {**rows.header, "source": source, "format": format.name, "holds": format.holds}
    header["name"] = header.get("name") or PurePath(source).stem
    header["models"] = list(dict.fromkeys([*header.get("models", ()), *results["model"].unique(maintain_order=True)]))
    return pl.DataFrame({name: series("sources", name, [header.get(name)], 1) for name in dtypes("sources")})
