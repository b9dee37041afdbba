"""The rules that ``check`` and ``compare`` share: which tests are made, and how ``alpha`` is spent on them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from goldframe.io.text import counted
from goldframe.operations.verdicts.costs import CostChange, cost_changes
from goldframe.operations.verdicts.coverage import Coverage, coverage_of
from goldframe.operations.verdicts.difference import Difference, MeanVerdict
from goldframe.operations.verdicts.doubt import Doubt, some
from goldframe.operations.verdicts.measure import Measurement, ScoreGroup
from goldframe.operations.verdicts.paired import PairedSides
from goldframe.operations.verdicts.policy import Policy, as_names
from goldframe.operations.verdicts.slices import slices_of
from goldframe.operations.verdicts.statistics import multiplicity
from goldframe.operations.verdicts.statistics.sample import Floats

if TYPE_CHECKING:
    from goldframe.operations.verdicts.calibration import Calibration

# The shares of `alpha`. A two-sided test at `alpha` fails a run half as often, which is the suite's share. The rest
# goes to slices and single cases, or to whichever of the two is tested.
_SUITE = 0.5
_ATTEMPTS = 0.05
_SLICES_BESIDE_CASES = 0.15
_REST = 1 - _SUITE - _ATTEMPTS
# A drop is beyond the known noise if noise gives one as large less than one time in twenty.
_BEYOND_NOISE = 1.645
# A t-test on fewer cases than this stands on nothing but normality: no exact test of them could reach 5%.
_FEWEST_FOR_T = 6


@dataclass(frozen=True)
class Ruling:
    """What the rules found.

    Attributes:
        scores: The paired scores, with the drop that each is ``allowed`` and whether it ``is_failure``.
        means: A row for each dimension.
        doubts: What keeps the verdict from passing, though nothing is shown to be worse.
        members: ``position, by, slice`` for each case of each slice.
        case_level: The chance of a false alarm that single cases may take.
    """

    scores: pl.DataFrame = field(repr=False)
    means: Sequence[Difference]
    slices: Sequence[Difference]
    costs: Sequence[CostChange]
    coverage: Coverage
    doubts: Sequence[Doubt]
    members: pl.DataFrame = field(repr=False)
    case_level: float


def judge(paired: PairedSides, policy: Policy, calibration: "Calibration | None" = None) -> Ruling:
    """Judges ``paired.scores``, to which the caller has added ``gain``, ``rule``, ``cluster`` and ``is_clustered``."""
    rule = pl.when("decides").then("rule").otherwise(pl.lit("none"))
    scores = paired.scores.with_row_index("row").with_columns(rule=rule)
    scored = scores.filter(pl.col("after").is_not_null(), ~pl.col("is_repeat"))
    parts = scored.partition_by("dimension", "is_added", "rule", as_dict=True)
    order = sorted(parts, key=lambda key: (key[0] == "overall", key))
    groups = [ScoreGroup(paired, parts[key], calibration, policy.tolerance) for key in order]
    members = slices_of(paired.cases, paired.before, paired.after, as_names(policy.by))
    has_case_tests = any(group.noise for group in groups)
    slice_share = 0.0 if members.is_empty() else _SLICES_BESIDE_CASES if has_case_tests else _REST
    case_level = (_REST - slice_share) * policy.alpha

    shares = _shares(groups)
    allowed = np.where(scores["decides"] & (scores["is_must_pass"] | (scores["rule"] == "floor")), 0.0, np.inf)
    detectable = {}
    for index, group in enumerate(groups):
        if group.noise:
            limits, detectable[index] = _case_limits(group, case_level * shares[index], paired.not_run)
            rows = group.rows["row"].to_numpy()
            allowed[rows] = np.minimum(allowed[rows], limits)
    scores = scores.with_columns(allowed=allowed + policy.tolerance)
    scores = scores.with_columns(is_failure=(pl.col("gain") < -pl.col("allowed")).fill_null(False))

    is_two_sided = paired.before.model is not None
    means = _judge_suite(groups, shares, policy, is_two_sided)
    for index, drop in detectable.items():
        means[index] = _with_power(means[index], groups[index], drop)
    slices = _judge_slices(groups, members, policy, slice_share, is_two_sided)
    coverage = coverage_of(paired, policy.missing_share, _ATTEMPTS * policy.alpha)
    costs, cost_doubts = cost_changes(paired, policy)
    doubts = [*paired.changes.doubts(), *coverage.doubts(), *_unread(paired, policy), *_too_small(means), *cost_doubts]
    return Ruling(scores.drop("row"), means, slices, costs, coverage, doubts, members, case_level)


def with_floor_slices(ruling: Ruling, tolerance: float) -> Ruling:
    """Under the floor rule a slice has no test. It is worse if its mean is, and one of its scores fails."""
    if not any(row.test == "floor" for row in ruling.slices):
        return ruling
    failures = ruling.scores.filter("is_failure").join(ruling.members, "position")
    failed = set(failures.select("by", "slice", "dimension").unique().iter_rows())

    def is_worse(row: Difference) -> bool:
        return row.test == "floor" and row.drop > tolerance and (row.by, row.slice, row.dimension) in failed

    return replace(ruling, slices=[replace(row, verdict="worse") if is_worse(row) else row for row in ruling.slices])


def _shares(groups: Sequence[ScoreGroup]) -> list[float]:
    """Each tested dimension's share of a level, divided among its groups by their size."""
    sizes: dict[str, int] = {}
    for group in groups:
        if group.rule in ("calibrated", "paired"):
            sizes[group.dimension] = sizes.get(group.dimension, 0) + group.rows.height
    shares = multiplicity.dimension_shares(list(sizes))
    return [shares.get(group.dimension, 0) * group.rows.height / sizes.get(group.dimension, 1) for group in groups]


def _case_limits(group: ScoreGroup, level: float, not_run: int) -> tuple[Floats, float]:
    """The drop that each case is allowed, and the drop that a typical case would be caught for."""
    from goldframe.operations.verdicts.statistics import single_case

    assert group.noise is not None
    assert group.calibration is not None
    ratio, last_digit = group.rows["ratio"].to_numpy(), 10.0 ** -group.rows["places"].to_numpy()
    each = level / (group.rows.height + not_run)
    limits, detectable = single_case.limits(
        group.sample, ratio, last_digit, group.noise, group.calibration.pooling, each
    )
    return limits, float(np.median(detectable))


def _judge_suite(
    groups: Sequence[ScoreGroup], shares: Sequence[float], policy: Policy, is_two_sided: bool
) -> list[Difference]:
    """``compare`` adjusts by Holm's method. ``check`` fixes each test's level, so that it can state its limits."""
    measured = [group.measure() for group in groups]
    p_values = [_p_value(each, is_two_sided) for each in measured]
    if is_two_sided:
        adjusted = multiplicity.holm(p_values)
        shares = [1 / max(sum(map(bool, shares)), 1)] * len(groups)
    else:
        adjusted = [p and min(p / (_SUITE * share), 1.0) for p, share in zip(p_values, shares, strict=True)]
    means = []
    for group, each, share, p_value, p_adjusted in zip(groups, measured, shares, p_values, adjusted, strict=True):
        level = _SUITE * policy.alpha * share
        row = replace(each.difference, p_value=p_value, p_adjusted=p_adjusted, level=level)
        if row.test == "calibrated-t":
            row = replace(row, allowed=row.allowed_at(row.n))
        verdict = _verdict(each, p_adjusted, policy)
        if verdict == "unclear" and _is_too_small(group, each, level):
            verdict = "too few cases"
        means.append(replace(row, verdict=verdict))
    return means


def _judge_slices(
    groups: Sequence[ScoreGroup], members: pl.DataFrame, policy: Policy, share: float, is_two_sided: bool
) -> list[Difference]:
    """Tests each slice in each dimension for a drop, with Tarone's correction over them all."""
    if members.is_empty():
        return []
    measured: list[tuple[ScoreGroup, Measurement, str, str | None]] = []
    for group in groups:
        own = members.join(group.rows.select("position").with_row_index(), "position")
        by_slice = own.group_by("by", "slice").agg(pl.col("index").sort()).iter_rows()
        measured += [(group, group.measure(group.sample.take(np.array(rows))), by, name) for by, name, rows in by_slice]
    level = share * policy.alpha
    count = multiplicity.tarone([each.tails.least for _, each, *_ in measured if each.tails], level)
    slices = []
    for group, each, by, name in measured:
        p_value = _p_value(each, is_two_sided)
        p_adjusted = p_value and min(p_value / (2 if is_two_sided else 1) * count / share, 1.0)
        verdict = _verdict(each, p_adjusted, policy)
        if verdict == "unclear" and _is_too_small(group, each, level / count):
            verdict = "too few cases"
        row = replace(each.difference, p_value=p_value, p_adjusted=p_adjusted, level=level / count)
        slices.append(replace(row, by=by, slice=name, verdict=verdict))
    return sorted(slices, key=lambda row: (row.by, row.slice is None, row.slice or ""))


def _p_value(measured: Measurement, is_two_sided: bool) -> float | None:
    if measured.tails is None:
        return None
    return min(2 * min(measured.tails.worse, measured.tails.better), 1.0) if is_two_sided else measured.tails.worse


def _verdict(measured: Measurement, p_adjusted: float | None, policy: Policy) -> MeanVerdict:
    row, tails = measured.difference, measured.tails
    if row.test == "none":
        return "not judged"
    if tails is None or p_adjusted is None or p_adjusted > policy.alpha:
        return "unclear"
    if tails.better < tails.worse:
        return "better" if row.drop < 0 else "unclear"
    return "worse" if row.drop > policy.tolerance else "within margin" if row.drop > 0 else "unclear"


def _is_too_small(group: ScoreGroup, measured: Measurement, level: float) -> bool:
    """Whether the mean fell by more than any known noise, in so few cases that no test could have shown it."""
    row, sample = measured.difference, measured.sample
    if group.rule in ("floor", "none") or row.drop <= 0:
        return False
    noise = math.sqrt(sample.noise_variance(group.known_noise()) / row.n + 2 * row.drift**2)
    if row.drop <= group.tolerance + row.luck + _BEYOND_NOISE * noise:
        return False
    if measured.tails is None:
        return True
    if row.test == "calibrated-t":
        return math.isfinite(group.worst) and measured.tails.least > level
    if row.test in ("paired-t", "clustered-t"):
        return row.clusters < _FEWEST_FOR_T
    has_collapsed = bool((sample.before + sample.gain <= group.worst + 1e-9).all())
    return has_collapsed or group.best_exact_p(sample) > level


def _with_power(row: Difference, group: ScoreGroup, case_drop: float) -> Difference:
    """Adds the smallest drops that the calibrated tests detect, where the scale has room for them."""
    from goldframe.operations.verdicts.statistics.single_case import POWER

    assert row.error is not None
    drop = row.allowed_at(row.n) - row.luck + row.error.multiple(1 - POWER) * row.error.value
    if row.test != "calibrated-t":
        one_flip = group.best_exact_p(group.sample.take(np.array([0])))
        drop = max(drop, math.ceil(math.log(row.level) / math.log(one_flip)) / row.n)
    room, case_drop = group.sample.before - group.worst, case_drop + group.tolerance
    return replace(
        row,
        detectable_drop=drop if drop <= room.mean() else None,
        detectable_case_drop=case_drop if case_drop <= room.max() else None,
    )


def _too_small(means: Sequence[Difference]) -> Iterator[Doubt]:
    if rows := [row for row in means if row.verdict == "too few cases"]:
        drops = some([f"{row.dimension} by {row.drop:.3g}" for row in rows])
        yield Doubt(
            f"the scores fell ({drops}), and with {counted(max(row.n for row in rows), 'case')} no test can tell why",
            "Add cases, or run each case several times on both sides.",
        )


def _unread(paired: PairedSides, policy: Policy) -> Iterator[Doubt]:
    if policy.allow_missing or as_names(policy.dimension):
        return
    for side in (paired.before, paired.after):
        if unread := side.facts.unread_scores:
            advice = "Name the dimensions to judge with --dimension, or pass --allow-missing."
            yield Doubt(f"some scores of {side.name} could not be read ({some(unread)})", advice)
