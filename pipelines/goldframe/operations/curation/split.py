"""``dataset split``."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from goldframe.errors import UsageError
from goldframe.formats import registry
from goldframe.formats.values import as_score
from goldframe.io import files
from goldframe.io.paths import StrPath
from goldframe.io.text import counted
from goldframe.loading.sources import read
from goldframe.model.options import Reading, Sources, listed
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.projection import EVERYTHING
from goldframe.operations.curation.places import suffix_for
from goldframe.operations.curation.sampling import draws, values_of
from goldframe.operations.curation.similarity import same_keys
from goldframe.writing.cases import files_of, render_cases


@dataclass(frozen=True)
class Part:
    path: str
    items: int


@dataclass(frozen=True)
class Split(Outcome):
    splits: dict[str, Part]

    def describe(self) -> Iterator[Block]:
        for name, part in self.splits.items():
            yield Line(f"{name}: {counted(part.items, 'case')} in {part.path}", "good" if part.items else "warning")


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
    """Divides a dataset by a hash of each input. ``output`` is a folder, or a file name with ``{split}`` in it."""
    shares = _shares(ratio)
    tables = read(source, EVERYTHING, reading)
    cases = tables.cases.select("source", "case_id", stratum=values_of(tables, by))
    cases = cases.with_columns(unit=_units(same_keys(tables.cases["input"]), values_of(tables, group)))
    cases = cases.with_columns(draws(cases["unit"], seed))
    if by is not None:
        cases = _evened(cases)
    bounds = list(accumulate(shares.values()))[:-1]
    cases = cases.with_columns(side=pl.sum_horizontal(pl.lit(0), *(pl.col("draw") >= bound for bound in bounds)))
    pattern = _pattern(listed(source), output, suffix_for(tables, to))
    rendered = {
        name: render_cases(
            tables.keep(cases.filter(side=side)), pattern.replace("{split}", name), to=to, allow_loss=allow_loss
        )
        for side, name in enumerate(shares)
    }
    # An old test set beside a new training set would leak, so none is written unless all may be.
    with ExitStack() as held:
        for part in sorted(rendered.values(), key=lambda part: part.path):
            held.enter_context(files.locked(part.path))
            files.check_output(part.path, part.data, force=force, inputs=files_of(tables))
        for part in rendered.values():
            held.enter_context(files.replacing(part.path)).write_bytes(part.data)
    return Split({name: Part(part.path, part.count) for name, part in rendered.items()})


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


def _units(keys: pl.Series, groups: pl.Series) -> pl.Series:
    """One label for all the cases that are linked by a shared input or group, which must stay on one side."""
    frame = pl.DataFrame({"key": keys, "group": groups})
    frame = frame.with_columns(unit=pl.coalesce("group:" + pl.col("group"), "input:" + pl.col("key")))
    while groups.null_count() < len(groups):
        by_key = frame.with_columns(pl.col("unit").min().over("key"))
        in_group = pl.when(pl.col("group").is_not_null()).then(pl.col("unit").min().over("group"))
        linked = by_key.with_columns(unit=in_group.otherwise("unit"))
        if linked["unit"].equals(frame["unit"]):
            break
        frame = linked
    return frame["unit"]


def _evened(cases: pl.DataFrame) -> pl.DataFrame:
    """Spreads each stratum's draws evenly, in their order, so that it divides in the very shares asked for."""
    units = (
        cases.group_by("unit").agg(pl.col("stratum").min(), pl.col("draw").first(), size=pl.len()).sort("draw", "unit")
    )
    size = pl.col("size")
    evened = units.select("unit", draw=((size.cum_sum() - size / 2) / size.sum()).over("stratum"))
    # Strata of one unit would all land on the largest side, so they keep their own draws.
    evened = evened.with_columns(draw=pl.when(units["stratum"].is_unique()).then(units["draw"]).otherwise("draw"))
    return cases.drop("draw").join(evened, "unit", maintain_order="left")


def _pattern(sources: list[str], output: StrPath | None, suffix: str) -> str:
    if output is None:
        source = Path(sources[0])
        if len(sources) > 1 or not source.exists() or source.name in ("", ".."):
            raise UsageError(f"The splits cannot be named after {', '.join(sources)}. Give a folder with --output.")
        return str(source.with_name(f"{source.stem}-{{split}}{suffix}"))
    path = os.fspath(output)
    if "{split}" in path:
        return path if Path(path).suffix else os.path.join(path, f"cases{suffix}")  # noqa: PTH118
    stem, given = os.path.splitext(path)  # noqa: PTH122 - a Path would mangle s3://
    if any(given.lower() in known.suffixes for known in registry.FORMATS):
        return f"{stem}-{{split}}{given}"
    return os.path.join(path, f"{{split}}{suffix}")  # noqa: PTH118
