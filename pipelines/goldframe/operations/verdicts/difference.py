"""The change in one dimension's mean, over the suite or one slice, with its test."""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal

from goldframe.operations.verdicts.statistics.sample import Method

if TYPE_CHECKING:
    from goldframe.operations.verdicts.statistics.paired_t import StandardError

MeanVerdict = Literal["worse", "better", "within margin", "unclear", "too few cases", "not judged"]


@dataclass(frozen=True, kw_only=True)
class Difference:
    """One dimension over all cases, or over those of one slice. What needs two cases is None where there is one.

    Attributes:
        by: What makes the slice: ``tags``, ``task`` or a metadata key. None for the whole suite.
        slice: The tag or the key's value. None for the suite, and for the cases that lack the key.
        added_by_hand: Whether these are the cases that a golden set's calibration does not know.
        delta: The candidate's mean less the baseline's, whichever way is better.
        worse: How many cases got worse.
        better: How many got better.
        ci_low: With ``ci_high``, the 95% interval of ``delta``.
        p_value: Unadjusted. It is two-sided in ``compare``, and one-sided in ``check``.
        p_adjusted: The smallest ``alpha`` at which the change would be significant.
        test: ``floor`` where single scores decide, and ``none`` for a dimension that decides nothing.
        luck: How much better than the truth the baseline's mean is likely to be.
        drift: The standard deviation of a shift that all the cases of a baseline run share.
        allowed: The drop that a calibrated t-test accepts, with the luck and the tolerance.
        detectable_drop: The smallest drop that would be caught 80% of the time, if the scale has room for it.
        detectable_case_drop: The same for one typical case.
        error: With ``level`` and ``tolerance``, what ``allowed_at`` works from. The JSON leaves these out.
    """

    dimension: str
    by: str | None = None
    slice: str | None = None
    added_by_hand: bool = False
    n: int
    clusters: int
    baseline: float
    candidate: float
    delta: float
    worse: int
    better: int
    lower_is_better: bool
    stderr: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    test: Method
    verdict: MeanVerdict = "unclear"
    luck: float = 0.0
    drift: float = 0.0
    allowed: float | None = None
    detectable_drop: float | None = None
    detectable_case_drop: float | None = None
    error: "StandardError | None" = field(default=None, repr=False)
    level: float = field(default=0.5, repr=False)
    tolerance: float = field(default=0.0, repr=False)

    @property
    def drop(self) -> float:
        """The change for the worse."""
        return self.delta if self.lower_is_better else -self.delta

    @property
    def regressed(self) -> bool:
        return self.verdict == "worse"

    @property
    def expected(self) -> float:
        """``baseline``, as ``check`` calls it."""
        return self.baseline

    @property
    def actual(self) -> float:
        """``candidate``, as ``check`` calls it."""
        return self.candidate

    @property
    def half_width(self) -> float | None:
        """Half the width of the 95% interval."""
        return None if self.ci_high is None else self.ci_high - self.delta

    @property
    def sd(self) -> float | None:
        """The standard deviation of one case's change, as the standard error takes it."""
        return self.error.sd if self.error else None

    @property
    def name(self) -> str:
        remarks = {"added by hand": self.added_by_hand, "lower is better": self.lower_is_better}
        applying = [remark for remark, applies in remarks.items() if applies]
        return f"{self.dimension} ({', '.join(applying)})" if applying else self.dimension

    @property
    def slice_name(self) -> str | None:
        if self.by is None or (self.by == "tags" and self.slice is not None):
            return self.slice
        return f"{self.by} = {'(none)' if self.slice is None else self.slice}"

    def allowed_at(self, n_cases: int) -> float:
        """The drop that the test would accept with that many cases. For an exact test, it is an approximation."""
        noise = self.error.multiple(self.level) * self.error.at(n_cases) if self.error else 0.0
        return self.tolerance + self.luck + noise

    def to_json(self) -> dict[str, Any]:
        own = [each.name for each in fields(self) if each.repr]
        return {name: getattr(self, name) for name in (*own, "expected", "actual", "half_width", "regressed")}
