"""Reads a dataset of which some cases will be chosen and written, loading no more of it than that takes."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from goldframe.io.compression import plain_name
from goldframe.io.paths import StrPath
from goldframe.loading.sources import read, read_in_stages
from goldframe.model.options import Reading, Sources, each_source
from goldframe.model.projection import EVERYTHING, Projection
from goldframe.model.tables import Tables
from goldframe.writing.cases import is_restorable

# Files that are tables far more often than not, so that their rows can be copied from `cases.record` alone.
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet")


@dataclass(frozen=True, eq=False)
class Population:
    """The cases to choose from. Where ``tables`` has only some columns, ``read_whole`` gives all."""

    tables: Tables
    read_whole: Callable[[], Tables] | None = None

    @cached_property
    def whole(self) -> Tables:
        return self.read_whole() if self.read_whole else self.tables


@dataclass(frozen=True, eq=False)
class Subset:
    """The cases of a population for which ``mask`` is true."""

    population: Population
    mask: pl.Series

    @cached_property
    def tables(self) -> Tables:
        return self.population.whole.filter(self.mask)

    def to_write(self, path: str, to: str | None) -> Tables:
        """Returns the cases with the columns that writing them to this file takes."""
        some = self.population.tables
        return some.filter(self.mask) if self.population.read_whole and is_restorable(some, path, to) else self.tables


def read_population(
    sources: Sources, columns: list[str], output: StrPath | None, to: str | None, reading: Reading
) -> Population:
    """Reads only ``columns`` and the records where one table file seems bound for another of its kind."""
    source, *others = each_source(sources) or [()]
    if output is not None and not to and not others and isinstance(source, str | os.PathLike):
        suffix = Path(plain_name(os.fspath(source))).suffix.lower()
        if suffix in _TABLE_SUFFIXES and Path(output).suffix.lower() in ("", suffix) and Path(source).is_file():
            parts = frozenset({"sources", *(f"cases.{column}" for column in ("name", "record", *columns))})
            projection = Projection(parts, ids_only=True)
            return Population(*read_in_stages(source, projection, reading))
    return Population(read(sources, EVERYTHING, reading))


def columns_for(*keys: str | None) -> list[str]:
    """Returns the columns that hold these keys of ``--by`` and ``--group``."""
    return ["metadata", "tags"] if any(key is not None for key in keys) else []
