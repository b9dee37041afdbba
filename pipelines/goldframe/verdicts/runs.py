"""Reads one model's run from a source, and pairs the cases of two sources."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from goldframe import sources
from goldframe.errors import SourceError, UsageError, suggest
from goldframe.need import Need
from goldframe.options import Reading, Source
from goldframe.outcome import counted
from goldframe.sql.database import Database
from goldframe.tables import Tables

log = logging.getLogger(__name__)

CASES = ("cases.case_id", "cases.text")
SCORES = (*CASES, "results.overall", "results.error", "scores.is_metric")


@dataclass(frozen=True)
class Run:
    tables: Tables
    model: str

    @property
    def source(self) -> str:
        return self.tables.header.source


def read_run(
    source: Source, parts: Sequence[str], reading: Reading, *, model: str | None, usual: str | None, flag: str
) -> Run:
    """The run of ``model``, else of the ``usual`` one if it is there, else of the source's only model."""
    wanted = model or usual
    tables = sources.read(source, Need.of(*parts, models=(wanted,) if wanted else None), reading)
    if wanted and wanted not in tables.header.models:
        tables = sources.read(source, Need.of(*parts), reading)
    return Run(tables, choose_model(tables, model, usual, flag))


def choose_model(tables: Tables, model: str | None, usual: str | None, flag: str) -> str:
    source, models = tables.header.source, tables.header.models
    if not models:
        raise SourceError(f"{source} holds no results. Name a report, or another file with a run's scores.")
    if model is not None and model not in models:
        raise UsageError(f"{source} has no model '{model}'. {suggest(model, models)}")
    if (wanted := model or usual) in models:
        return str(wanted)
    if len(models) > 1:
        lacks = f", and not '{usual}'" if usual else ""
        raise UsageError(f"{source} has {len(models)} models{lacks}. Choose one with {flag}: {', '.join(models)}.")
    return models[0]


@contextmanager
def paired(old: Tables, new: Tables) -> Iterator[Database]:
    """A database with the schemas ``old`` and ``new``, the table ``pairs`` and the macros of ``measured.sql``."""
    with Database(old=old.parts, new=new.parts) as database:
        database.run("pairs")
        database.run("measured")
        if ids := [case_id for (case_id,) in database.connection.table("conflicts").order("case_id").fetchall()]:
            log.warning(
                "%s has another input than %s under %s (%s). Such cases are paired by input, or not at all.",
                new.header.source,
                old.header.source,
                counted(len(ids), "id"),
                ", ".join(ids[:5]) + (", ..." if len(ids) > 5 else ""),
            )
        yield database


def require_within(flag: str, value: float, low: float, high: float = math.inf, *, ends: bool = True) -> None:
    if not (math.isfinite(value) and (low <= value <= high if ends else low < value < high)):
        span = f"{low:g} or more" if high == math.inf else f"between {low:g} and {high:g}"
        raise UsageError(f"{flag} is {value:g}, and must be {span}.")
