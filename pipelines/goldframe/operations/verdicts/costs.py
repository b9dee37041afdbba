"""The changes in cost, latency and tokens between two sides, and ``--max-increase``."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from goldframe.model.outcome import Grid
from goldframe.operations.verdicts.doubt import Doubt, some
from goldframe.operations.verdicts.paired import PairedSides
from goldframe.operations.verdicts.policy import COSTS, IncreaseLimit, Policy


@dataclass(frozen=True)
class CostChange:
    """The mean per attempt of one cost, over the ``n`` cases for which both sides record it.

    ``rose_most`` has the ids of the cases that rose furthest, where the ``limit`` is ``exceeded``.
    """

    name: str
    n: int
    baseline: float
    candidate: float
    limit: str | None
    exceeded: bool
    rose_most: Sequence[str]

    @property
    def change(self) -> str:
        if self.baseline:
            return f"{self.candidate / self.baseline - 1:+z.1%}"
        return f"{self.candidate:+.4g}"

    @property
    def complaint(self) -> str:
        rise = f"the mean {self.name} rose from {figure(self.baseline)} to {figure(self.candidate)}"
        return f"{rise}, more than the {self.limit} allowed (most in {some(self.rose_most)})"


def cost_changes(paired: PairedSides, policy: Policy) -> tuple[list[CostChange], list[Doubt]]:
    """Returns the changes, and a doubt for each limit that could not be checked."""
    limits = policy.increase_limits()
    changes, doubts = [], []
    for name in COSTS:
        own = [limit for limit in limits if limit.name == name]
        if not (own or paired.cases[name].count()):
            continue
        both = paired.cases.select("case_id", before=name, after=f"{name}_after")
        # A case that ran and did not record its cost could be the dear one.
        silent = (
            both["before"].is_not_null() & both["after"].is_null() & (paired.cases["status_after"] == "success")
        ).sum()
        both = both.drop_nulls()
        if own and (both.is_empty() or silent / paired.cases.height > policy.missing_share):
            side = paired.after if paired.cases[name].count() else paired.before
            advice = f"Record {name} in both runs, or leave out --max-increase {name}."
            doubts.append(Doubt(f"not every case of {side.name} records {name}", advice))
        if both.height and (own or both["before"].sum() or both["after"].sum()):
            changes.append(_change(name, both, own))
    return changes, doubts


def cost_grid(changes: Sequence[CostChange]) -> Iterator[Grid]:
    """The table of the changes, if there are any."""
    numeric = ("Baseline", "Now", "Change")
    columns = ("Mean per attempt", *numeric, *(("Limit", "Verdict") if any(row.limit for row in changes) else ()))
    rows = [
        (row.name, figure(row.baseline), figure(row.candidate), row.change, row.limit or "-", _word(row))[
            : len(columns)
        ]
        for row in changes
    ]
    if rows:
        yield Grid(columns, rows, "Cost", (*numeric, "Limit"))


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _word(row: CostChange) -> str:
    return "-" if row.limit is None else "too high" if row.exceeded else "ok"


def _change(name: str, both: pl.DataFrame, limits: Sequence[IncreaseLimit]) -> CostChange:
    before, after = both.select(pl.mean("before", "after")).row(0)

    def highest(limit: IncreaseLimit) -> float:
        return float(before * (1 + limit.amount / 100) if limit.is_relative else before + limit.amount)

    limit = min(limits, key=highest, default=None)
    # A golden set keeps six digits of a cost.
    exceeded = limit is not None and after > highest(limit) * (1 + 1e-5)
    risen = both.filter(pl.col("after") > pl.col("before")) if exceeded else both.clear()
    ids = risen.sort(pl.col("before") - pl.col("after"), maintain_order=True)["case_id"].head(3).to_list()
    return CostChange(name, both.height, before, after, str(limit) if limit else None, exceeded, ids)
