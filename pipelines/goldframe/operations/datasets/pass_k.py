"""The chance that any, or all, of k attempts at a case pass.

Both are unbiased estimates: the share of a case's k-subsets of attempts in which any, or all, passed, averaged over
the cases. They are known as pass@k and pass^k.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import comb, fsum

from goldframe.errors import SourceError, UsageError
from goldframe.io.text import counted
from goldframe.model.outcome import Block, Grid
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside

_sql = sql_beside(__file__)

PASS_K_COLUMNS = frozenset({"results.overall", "scores.score", "scores.verdict"})


@dataclass(frozen=True)
class PassK:
    """pass@k (``any``) and pass^k (``all``) over ``cases``. ``left_out`` counts those with fewer than k attempts."""

    source: str
    model: str
    dimension: str
    k: int
    any: float | None
    all: float | None
    cases: int
    left_out: int


def estimate_pass_k(database: Database, k: int) -> list[PassK]:
    """An estimate for each model and each dimension that is pass or fail."""
    if k < 1:
        raise UsageError(f"--pass-k is {k}, and must be at least 1.")
    tallies = database.run(_sql("pass_counts")).fetchall()
    if not tallies:
        raise SourceError("--pass-k needs scores of 0 and 1, or verdicts of pass and fail, and this source has none.")
    if (most := max(attempts for *_, attempts, _, _ in tallies)) < k:
        raise UsageError(f"--pass-k is {k}, but no case has more than {counted(most, 'scored attempt')}.")
    groups = groupby(tallies, lambda row: row[:3])
    return [_of_dimension(source, model, name, k, [row[3:] for row in rows]) for (source, model, name), rows in groups]


def _of_dimension(source: str, model: str, dimension: str, k: int, tallies: list[tuple[int, ...]]) -> PassK:
    enough = [tally for tally in tallies if tally[0] >= k]
    count = sum(cases for *_, cases in enough)
    none = fsum(cases * comb(attempts - passes, k) / comb(attempts, k) for attempts, passes, cases in enough)
    every = fsum(cases * comb(passes, k) / comb(attempts, k) for attempts, passes, cases in enough)
    any_passes, all_pass = (round(1 - none / count, 10), round(every / count, 10)) if count else (None, None)
    left_out = sum(cases for *_, cases in tallies) - count
    return PassK(source, model, dimension, k, any_passes, all_pass, count, left_out)


def describe_pass_k(estimates: Sequence[PassK]) -> Iterator[Block]:
    """The estimates as a table, if there are any."""
    if not estimates:
        return
    k, is_one_source = estimates[0].k, len({each.source for each in estimates}) == 1
    figures = (f"Any of {k} (pass@{k})", f"All of {k} (pass^{k})", "Cases", "Too few attempts")
    rows = [
        (
            each.model if is_one_source else f"{each.model} ({each.source})",
            each.dimension,
            *("" if chance is None else f"{chance:.3f}" for chance in (each.any, each.all)),
            each.cases,
            each.left_out,
        )
        for each in estimates
    ]
    yield Grid(("Model", "Dimension", *figures), rows, f"The chance of passing in {counted(k, 'attempt')}", figures)
