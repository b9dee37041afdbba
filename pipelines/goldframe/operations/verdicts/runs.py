"""Reads the two sides of a verdict, chooses their models and pairs their cases."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from goldframe.errors import SourceError, UsageError, suggest
from goldframe.io.text import counted
from goldframe.loading import sources
from goldframe.model.options import Reading, Source, Sources
from goldframe.model.projection import Projection
from goldframe.model.tables import Tables
from goldframe.sql.database import Database
from goldframe.sql.files import shared_sql

log = logging.getLogger(__name__)

ALPHA = 0.05
CASES = ("cases.case_id", "cases.text")
SCORES = (*CASES, "results.overall", "results.error", "scores.is_metric")
DETAILS = ("results.output", "results.latency_ms", "scores.reason", "scores.verdict")
_MAX_SCORE = 1e50


def read_results(source: Source, parts: Sequence[str], models: Sequence[str | None], reading: Reading) -> Tables:
    """Reads only ``models``, unless one of them is unnamed or turns out not to be there."""
    named = tuple(dict.fromkeys(filter(None, models)))
    if all(models):
        tables = sources.read_leniently(source, Projection.of(*parts, models=named), reading).holding(
            "results", "traces"
        )
        if set(named) <= set(tables.header.models):
            return tables
    return sources.read_leniently(source, Projection.of(*parts), reading).holding("results", "traces")


def set_aside(sides: Sequence[Tables], inputs: Sources, reading: Reading) -> None:
    """Deals with the unreadable records of both sides at once, since they share one ``rejects`` file."""
    sources.set_aside([finding for side in sides for finding in side.findings if finding.unreadable], inputs, reading)


def choose_model(tables: Tables, model: str | None, usual: str | None, flag: str) -> str:
    """``model``, else the ``usual`` one if it is there, else the source's only model."""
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


def facts(tables: Tables) -> dict[str, Any]:
    extra = tables.header.extra
    return extra if isinstance(extra, dict) else {}


def lower_is_better(*sides: Tables) -> list[str]:
    """The dimensions that either side's header says are costs, such as toxicity."""
    lists = [facts(tables).get("lower_is_better") for tables in sides]
    return [str(name) for names in lists if isinstance(names, list) for name in names]


@contextmanager
def paired(old: Tables, new: Tables) -> Iterator[Database]:
    """A database with the schemas ``old`` and ``new``, the table ``pairs`` and the macros of ``measured.sql``."""
    with Database(old=old.parts, new=new.parts) as database:
        database.run(shared_sql("pairs"))
        database.run(shared_sql("measured"))
        if ids := [case_id for (case_id,) in database.connection.table("conflicts").order("case_id").fetchall()]:
            log.warning(
                "%s and %s have different inputs under %s (%s). Such cases are paired by input, or not at all.",
                old.header.source,
                new.header.source,
                counted(len(ids), "id"),
                ", ".join(ids[:5]) + (", ..." if len(ids) > 5 else ""),
            )
        yield database


def refuse_huge(*scores: pl.Series) -> None:
    """The squares of larger scores would overflow."""
    if any((column.abs() > _MAX_SCORE).any() for column in scores):
        raise SourceError(f"A score is beyond ±{_MAX_SCORE:g}, too large for statistics. Scale the scores down.")


def check_limits(*, alpha: float, max_missing: float, **drops: float) -> None:
    """Refuses NaN too, which would let every comparison pass."""
    if not 1e-12 <= alpha <= 0.5:
        raise UsageError(f"--alpha is {alpha:g}, and must be a false-alarm rate above 0 and up to 0.5, such as 0.05.")
    if not 0 <= max_missing <= 1:
        raise UsageError(f"--max-missing is {max_missing:g}, and must be a share from 0 to 1, such as 0.02.")
    for name, value in drops.items():
        if not 0 <= value < math.inf:
            raise UsageError(f"--{name} is {value:g}, and must be a number, 0 or more.")
