"""The result of ``compare``."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from goldframe.io.text import counted
from goldframe.model.outcome import Block
from goldframe.operations.verdicts.difference import Difference
from goldframe.operations.verdicts.outcome import Fall, PairedOutcome, shown
from goldframe.operations.verdicts.policy import Names

# With fewer clusters than this, clustered errors are known to be too small now and then.
_FEW_CLUSTERS = 10


@dataclass(frozen=True)
class Comparison(PairedOutcome):
    """The verdict on a candidate run beside a baseline run."""

    baseline: str
    candidate: str
    baseline_model: str
    candidate_model: str
    cluster: str | None

    @property
    def alpha(self) -> float:
        return self.policy.alpha

    @property
    def margin(self) -> float:
        return self.policy.tolerance

    @property
    def by(self) -> Names:
        return self.policy.by

    @property
    def fell(self) -> list[Fall]:
        """Every score that got worse, the furthest first."""
        return [Fall(*row) for row in self.falls(only_blamed=False).iter_rows()]

    @property
    def subject(self) -> str:
        return f"{self.candidate} ({self.candidate_model}) against {self.baseline} ({self.baseline_model})"

    def assurance(self) -> str:
        what = "dimension or slice" if self.slices else "dimension"
        beyond = f" by more than {self.margin:g}" if self.margin else ""
        return f"no {what} is significantly worse{beyond}, over {counted(self.coverage.cases_scored, 'paired case')}"

    def remarks(self) -> Iterator[str]:
        yield from super().remarks()
        for row in self.means:
            if row.test == "mcnemar" and row.worse + row.better:
                worse = counted(row.worse, "case")
                yield f"{row.dimension}: {worse} flipped for the worse, and {row.better} for the better."
        if self.cluster and (fewest := min((row.clusters for row in self.means), default=0)) < _FEW_CLUSTERS:
            yield f"'{self.cluster}' gives only {counted(fewest, 'cluster')}, so the errors are rough."

    def details(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("baseline_model", "candidate_model", "alpha", "margin")}
        return {**own, **super().details(), "fell": self.falls(only_blamed=False).to_dicts()}

    def figures(self, row: Difference) -> dict[str, str]:
        return {
            "n": str(row.n),
            "Baseline": f"{row.baseline:.3f}",
            "Candidate": f"{row.candidate:.3f}",
            "Delta": f"{row.delta:+z.3f}",
            "Std. error": shown(row.stderr, ".3f"),
            "95% interval": "-" if row.stderr is None else f"{row.ci_low:+z.3f} to {row.ci_high:+z.3f}",
            "p": shown(row.p_value, ".4g"),
            "Adjusted p" if row.by else "Holm p": shown(row.p_adjusted, ".4g"),
            "Verdict": "no clear change" if row.verdict == "unclear" else row.verdict,
        }

    def _suite_drops(self) -> Iterator[str]:
        for row in self.means:
            if row.regressed:
                yield f"the mean of {row.dimension} is worse by {row.drop:.3g} (p = {row.p_adjusted:.2g})"

    def _case_grids(self) -> Iterator[Block]:
        return self._fall_grid(self.falls(only_blamed=False), ("Baseline", "Candidate"))
