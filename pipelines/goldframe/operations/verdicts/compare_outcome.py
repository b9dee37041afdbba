"""The result of ``compare``."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal

import polars as pl

from goldframe.io.text import counted
from goldframe.model.outcome import Block, Grid
from goldframe.operations.verdicts.coverage import SHOWN, label, listing
from goldframe.operations.verdicts.judgement import Judgement

# With fewer clusters than this, clustered errors are known to be too small now and then.
_FEW_CLUSTERS = 10


@dataclass(frozen=True)
class Difference:
    """One dimension, over all cases or one ``slice``. ``delta`` is candidate less baseline, whichever way is better.

    ``worse`` and ``better`` count cases. What needs two cases or clusters is None where there is one.
    """

    dimension: str
    slice: str | None
    n: int
    clusters: int
    baseline: float
    candidate: float
    delta: float
    stderr: float | None
    ci_low: float | None
    ci_high: float | None
    p_value: float | None
    p_adjusted: float | None
    test: Literal["mcnemar", "paired-t", "clustered-t"]
    worse: int
    better: int
    lower_is_better: bool
    verdict: Literal["worse", "better", "within margin", "unclear"]

    @property
    def drop(self) -> float:
        return self.delta if self.lower_is_better else -self.delta


@dataclass(frozen=True)
class Fall:
    """A case's score that got worse. ``flipped`` marks one that went from pass to fail."""

    case_id: str
    text: str | None
    dimension: str
    baseline: float
    candidate: float
    flipped: bool


@dataclass(frozen=True)
class Comparison(Judgement):
    baseline: str
    candidate: str
    baseline_model: str
    candidate_model: str
    alpha: float
    margin: float
    cluster: str | None
    by: str | None
    dimensions: Sequence[Difference]
    slices: Sequence[Difference]

    @property
    def fell(self) -> list[Fall]:
        """Every score that got worse, the furthest first."""
        return [Fall(*row) for row in self._falls.iter_rows()]

    @property
    def subject(self) -> str:
        return f"{self.candidate} ({self.candidate_model}) against {self.baseline} ({self.baseline_model})"

    def drops(self) -> Iterator[str]:
        for row in self.dimensions:
            if row.verdict == "worse":
                evidence = "one case, too few to test" if row.p_adjusted is None else f"p = {row.p_adjusted:.2g}"
                yield f"the mean of {row.dimension} is worse by {row.drop:.3g} ({evidence})"

    def assurance(self) -> str:
        beyond = f" by more than {self.margin:g}" if self.margin else ""
        return f"no dimension is significantly worse{beyond}, over {counted(self.coverage.cases_scored, 'paired case')}"

    def notes(self) -> Iterator[str]:
        yield from self.coverage.notes("the baseline")
        for row in self.dimensions:
            if row.test == "mcnemar" and row.worse + row.better:
                worse = counted(row.worse, "case")
                yield f"{row.dimension}: {worse} flipped for the worse, and {row.better} for the better."
        if self.cluster and (fewest := min((row.clusters for row in self.dimensions), default=0)) < _FEW_CLUSTERS:
            yield f"'{self.cluster}' gives only {counted(fewest, 'cluster')}, so the errors are rough."
        if self.slices:
            yield "Slices are adjusted among themselves, and do not decide the verdict."

    def details(self) -> dict[str, Any]:
        return {
            "baseline_model": self.baseline_model,
            "candidate_model": self.candidate_model,
            "alpha": self.alpha,
            "margin": self.margin,
            "dimensions": list(map(asdict, self.dimensions)),
            "slices": list(map(asdict, self.slices)),
            "fell": self._falls.to_dicts(),
        }

    def tables(self) -> Iterator[Block]:
        numeric = ("n", "Baseline", "Candidate", "Delta", "Std. error", "95% interval", "p", "Holm p")
        columns = ("Dimension", *numeric, "Verdict")
        if self.dimensions:
            yield Grid(columns, list(map(_cells, self.dimensions)), numeric=numeric)
        rows = [("(none)" if row.slice is None else row.slice, *_cells(row)) for row in self.slices[: 5 * SHOWN]]
        yield from listing(f"By {self.by}", ("Slice", *columns), rows, len(self.slices), numeric)
        falls = [
            (label(row), row["dimension"], f"{row['baseline']:.4g}", f"{row['candidate']:.4g}")
            for row in self._falls.head(SHOWN).iter_rows(named=True)
        ]
        yield from listing("Fell furthest", ("Case", "Dimension", *numeric[1:3]), falls, self._falls.height, numeric)

    @cached_property
    def _falls(self) -> pl.DataFrame:
        before, after = pl.col("before"), pl.col("after")
        is_binary = (before.is_in([0.0, 1.0]) & after.is_in([0.0, 1.0])).all().over("dimension")
        scored = self.scores.drop_nulls("after").with_columns(flipped=is_binary)
        fallen = scored.filter(pl.col("gain") < 0).sort("severity", descending=True, maintain_order=True)
        return fallen.select("case_id", "text", "dimension", baseline=before, candidate=after, flipped="flipped")


def _cells(row: Difference) -> tuple[object, ...]:
    def shown(value: float | None, form: str) -> str:
        return "-" if value is None else format(value, form)

    interval = "-" if row.stderr is None else f"{row.ci_low:+z.3f} to {row.ci_high:+z.3f}"
    name = f"{row.dimension} (lower is better)" if row.lower_is_better else row.dimension
    means = (f"{row.baseline:.3f}", f"{row.candidate:.3f}", f"{row.delta:+z.3f}", shown(row.stderr, ".3f"))
    verdict = "no clear change" if row.verdict == "unclear" else row.verdict
    return (name, row.n, *means, interval, shown(row.p_value, ".4g"), shown(row.p_adjusted, ".4g"), verdict)
