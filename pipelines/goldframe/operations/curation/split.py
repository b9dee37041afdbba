"""Divides a dataset by a hash of each input, so that adding cases moves no old one."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from goldframe.errors import UsageError
from goldframe.formats import registry
from goldframe.formats.values import as_score
from goldframe.io import dependencies, files
from goldframe.io.compression import plain_name
from goldframe.io.paths import StrPath
from goldframe.io.text import counted
from goldframe.model.identity import hex_digits
from goldframe.model.options import Reading, Sources, listed, name_of
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.tables import Tables
from goldframe.operations.curation.columns import per_case
from goldframe.operations.curation.paths import suffix_for
from goldframe.operations.curation.sampling import draws, values_of
from goldframe.operations.curation.similarity import same_keys
from goldframe.operations.curation.subsets import Subset, columns_for, read_population
from goldframe.writing.cases import write_cases_to

# As an output, this names the splits after the source, and puts them beside it.
BESIDE_SOURCE = "{source}-{split}"


@dataclass(frozen=True)
class SplitSide:
    """One side of a split: its file, if one was written, and its number of cases."""

    path: str | None
    items: int
    _subset: Subset = field(repr=False, compare=False)

    @property
    def tables(self) -> Tables:
        """The cases of this side, in the source's order."""
        return self._subset.tables


@dataclass(frozen=True)
class Split(Outcome):
    """The sides of a split by name, as in ``splits["test"].tables``."""

    splits: dict[str, SplitSide]

    @cached_property
    def tables(self) -> Tables:
        """All the sides, each as a source named ``SOURCE#SIDE``."""
        return Tables.union(
            [
                side.tables.renamed({header.source: f"{header.source}#{name}" for header in side.tables.headers})
                for name, side in self.splits.items()
            ]
        )

    def to_json(self) -> Any:
        return {"splits": {name: {"path": side.path, "items": side.items} for name, side in self.splits.items()}}

    def describe(self) -> Iterator[Block]:
        for name, side in self.splits.items():
            place = f" in {side.path}" if side.path else ""
            yield Line(f"{name}: {counted(side.items, 'case')}{place}", "good" if side.items else "warning")


def split(
    source: Sources,
    output: StrPath | None = None,
    *,
    ratio: str | Mapping[str, float] = "train=0.8,test=0.2",
    by: str | None = None,
    group: str | None = None,
    seed: int = 0,
    to: str | None = None,
    allow_loss: bool = False,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Split:
    """Divides a dataset by a hash of each input, so that duplicates share a side and new cases move no old one.

    Args:
        source: Paths, frames, tables or outcomes.
        output: A folder, a file name with ``{split}`` in it, or ``"{source}-{split}"`` for files beside the source.
            Without it, nothing is written. Either all the files are written or none is.
        ratio: The sides' names and shares, as in ``{"train": 0.8, "test": 0.2}``.
        by: A metadata key, or ``tags``, within each of whose values the shares are met.
        group: A metadata key, or ``tags``. Cases with the same value stay on one side.
        seed: Another seed gives another split.
        to: The outputs' format, if it is not the source's own or the one that their extension names.
        allow_loss: Write even if the format cannot hold everything.
        force: Replace outputs that were edited, or that goldframe did not write.
        **reading: How to read the source, as in ``load``.

    Returns:
        The sides by name in ``splits``, each with its cases as ``tables``.

    Raises:
        SourceError: The source cannot be read.
        OutputError: An output would lose something, or may not be replaced.
    """
    shares = _shares(ratio)
    if output is None and dependencies.current():
        output = BESIDE_SOURCE  # A pipeline's step has no caller to return tables to.
    population = read_population(source, ["input", *columns_for(by, group)], output, to, reading)
    tables = population.tables
    points = _points(tables, by, group, seed)
    numbers = pl.Series(list(accumulate(shares.values()))[:-1]).search_sorted(points, side="right")
    sides = {name: Subset(population, numbers == number) for number, name in enumerate(shares)}
    if output is None:
        return Split({name: SplitSide(None, int(side.mask.sum()), side) for name, side in sides.items()})
    pattern = _pattern(source, output, suffix_for(tables, to))
    paths = {name: pattern.replace("{split}", name) for name in sides}
    # An old test set beside a new training set would leak, so none is written unless all are.
    with files.writing_outputs(list(paths.values()), force=force, inputs=tables.files) as temporaries:
        for (name, side), temporary in zip(sides.items(), temporaries, strict=True):
            with temporary.open("w+b") as file:
                write_cases_to(file, side.to_write(paths[name], to), paths[name], to=to, allow_loss=allow_loss)
    return Split({name: SplitSide(paths[name], int(side.mask.sum()), side) for name, side in sides.items()})


def _shares(ratio: str | Mapping[str, float]) -> dict[str, float]:
    entries: list[tuple[str, Any]] = (
        [(name.strip(), share) for name, _, share in (entry.partition("=") for entry in ratio.split(","))]
        if isinstance(ratio, str)
        else list(ratio.items())
    )
    shares = {name: as_score(str(share).removesuffix("%")) or 0.0 for name, share in entries}
    names_fit = all(re.fullmatch(r"\w[\w.-]*", name) for name in shares) and len(set(map(str.lower, shares))) == len(
        entries
    )
    if len(shares) < 2 or not names_fit or min(shares.values()) <= 0:
        raise UsageError(f"--ratio '{ratio}' must give two or more names a share each, as in train=0.8,test=0.2.")
    total = sum(shares.values())
    if not any(math.isclose(total, whole, rel_tol=0.011) for whole in (1, 100)):
        raise UsageError(f"The shares of --ratio add up to {total:g}, and must add up to 1 or 100.")
    return {name: share / total for name, share in shares.items()}


def _points(tables: Tables, by: str | None, group: str | None, seed: int) -> pl.Series:
    """Returns for each case a number in [0, 1), which decides its side."""

    def drawn(cases: pl.DataFrame) -> pl.DataFrame:
        return draws(hex_digits(same_keys(cases["input"])), "input", seed).to_frame()

    cases = per_case(tables, ["input"], drawn)
    if group is not None:
        groups = _linked(cases["draw"], values_of(tables, group))
        cases = cases.with_columns(draws(groups, "group", seed).fill_null(cases["draw"]))
    # A float holds 53 of a draw's 64 bits.
    cases = cases.with_columns(point=pl.col("draw") // 2**11 / 2**53)
    return cases["point"] if by is None else _evened(cases.with_columns(stratum=values_of(tables, by)))


def _linked(inputs: pl.Series, groups: pl.Series) -> pl.Series:
    """Returns the first group that each case is linked to by shared inputs and groups, if there is one."""
    frame = pl.DataFrame({"input": inputs, "group": groups, "first": groups})
    while True:
        by_input = frame.with_columns(pl.col("first").min().over("input"))
        in_group = pl.when(pl.col("group").is_not_null()).then(pl.col("first").min().over("group"))
        linked = by_input.with_columns(first=in_group.otherwise("first"))
        if linked["first"].equals(frame["first"]):
            return frame["first"]
        frame = linked


def _evened(cases: pl.DataFrame) -> pl.Series:
    """Spreads each stratum's points evenly, in their order, so that it divides in the very shares asked for."""
    units = cases.group_by("draw").agg(pl.col("stratum").min(), pl.col("point").first(), size=pl.len()).sort("draw")
    size = pl.col("size")
    evened = ((size.cum_sum() - size / 2) / size.sum()).over("stratum")
    # Strata of one unit would all land on the largest side, so they keep their own points.
    units = units.select("draw", point=pl.when(pl.col("stratum").is_unique()).then("point").otherwise(evened))
    return cases.select("draw").join(units, "draw", maintain_order="left")["point"]


def _pattern(sources: Sources, output: StrPath, suffix: str) -> str:
    """Returns the path of the outputs, with ``{split}`` for a side's name."""
    if output == BESIDE_SOURCE:
        paths = list(map(Path, listed(sources)))
        if len(paths) != 1 or not paths[0].exists() or paths[0].name in ("", ".."):
            raise UsageError(f"The splits cannot be named after {name_of(sources)}. Give a folder with --output.")
        return str(paths[0].with_name(f"{Path(plain_name(paths[0].name)).stem}-{{split}}{suffix}"))
    path = os.fspath(output)
    if "{split}" in path:
        return path if Path(path).suffix else os.path.join(path, f"cases{suffix}")  # noqa: PTH118
    stem, given = os.path.splitext(path)  # noqa: PTH122 - a Path would mangle s3://
    if any(given.lower() in known.suffixes for known in registry.FORMATS):
        return f"{stem}-{{split}}{given}"
    return os.path.join(path, f"{{split}}{suffix}")  # noqa: PTH118
