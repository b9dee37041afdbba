"""Suspects: cases that fell far, which ``bench`` runs again to tell a broken case from an unlucky result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import itemgetter
from typing import Any, Literal

import polars as pl

from goldframe.operations.verdicts.calibration import Calibration
from goldframe.operations.verdicts.facts import RerunScores
from goldframe.operations.verdicts.paired import PairedSides
from goldframe.operations.verdicts.policy import Policy
from goldframe.operations.verdicts.rules import Ruling
from goldframe.operations.verdicts.statistics import confirmation

# Three reruns confirm a flaky case by chance far too often.
MAX_RERUNS = 8
# The cases that `bench` repeats to measure the noise. So many seldom miss a judge that flips one result in ten.
NOISE_SAMPLE = 40
# A fall is far if it is this many standard errors, by the noise of the whole set.
_FAR = 2.25
# Only the furthest are suspects, which bounds the calls: this share of the cases, or a few in a small set.
_SHARE = 0.03
_AT_LEAST = 5
_ROW = (
    *("position", "case_id", "text", "dimension", "before", "after", "gain", "direction", "places", "runs"),
    *("rule", "stderr", "is_pass_fail", "is_failure"),
)


@dataclass(frozen=True)
class Suspect:
    """A case that fell far, with the score that fell furthest.

    Attributes:
        run_case_id: The case's id in the run, which may differ from the golden set's.
        bar: A rerun is good if it scores at least this well in ``dimension``, and in any other that failed.
        status: ``open`` until it has a good rerun or all its reruns. Then ``cleared``, or ``confirmed`` if it stayed
            bad, or ``unclear`` if chance explains that among so many suspects, or ``unscored`` if reruns failed.
        bars: The direction and the bar of each such dimension.
        relapse: The assumed chance that a rerun is bad though nothing changed.
    """

    case_id: str
    run_case_id: str
    text: str | None
    dimension: str
    expected: float
    actual: float
    bar: float
    status: Literal["open", "cleared", "confirmed", "unclear", "unscored"] = "open"
    reruns: int = 0
    position: int = field(default=0, repr=False)
    bars: Mapping[str, tuple[int, float]] = field(default_factory=dict, repr=False)
    relapse: float = field(default=0.0, repr=False)

    def is_cleared_by(self, scores: Mapping[str, float | None]) -> bool:
        """Whether a rerun with these scores, ``overall`` among them, is good."""
        return all(
            (score := scores.get(name)) is not None and (score - bar) * direction >= 0
            for name, (direction, bar) in self.bars.items()
        )

    def is_scored_by(self, scores: Mapping[str, float | None]) -> bool:
        return all(scores.get(name) is not None for name in self.bars)


def most_suspects(cases: int) -> int:
    """The most suspects that a golden set of this size can have."""
    return min(max(round(_SHARE * cases), _AT_LEAST), cases)


def find_suspects(
    paired: PairedSides, ruling: Ruling, policy: Policy, calibration: Calibration | None
) -> list[Suspect]:
    """Returns the suspects, furthest first, or none if the run fails whatever their reruns show."""
    scores = ruling.scores
    is_clearable = ~(pl.col("is_typed") | pl.col("is_must_pass"))
    failures, most = scores.filter("is_failure"), most_suspects(paired.before.cases.height)
    has_failed = any(row.regressed for row in (*ruling.means, *ruling.slices) if row.test != "floor")
    if (
        has_failed
        or policy.rule == "floor"
        or failures.filter(~is_clearable).height
        or failures["position"].n_unique() > most
    ):
        return []
    if _too_many_floor_failures(scores, policy):
        return []
    noisy = calibration.dimensions if calibration else {}
    sd = pl.col("dimension").replace_strict(
        {name: each.sd for name, each in noisy.items()}, default=None, return_dtype=pl.Float64
    )
    binary = [row.dimension for row in ruling.means if row.test in ("mcnemar", "permutation")]
    drop = -pl.col("gain") - policy.tolerance
    fallen = scores.filter(
        is_clearable, drop > 0, pl.col("is_failure") | (pl.col("rule") == "calibrated")
    ).with_columns(
        stderr=sd * (1 / pl.col("runs") + 1 / pl.col("attempts")).sqrt(), is_pass_fail=pl.col("dimension").is_in(binary)
    )
    fallen = fallen.with_columns(surprise=(drop / pl.col("stderr")).fill_null(0))
    is_far = pl.when("is_pass_fail").then(pl.col("gain") <= -1).otherwise(pl.col("surprise") >= _FAR)
    # Falls in several dimensions of one case add up.
    ranked = fallen.with_columns(
        has_failure=pl.col("is_failure").any().over("position"), weight=(pl.col("surprise") ** 2).sum().over("position")
    ).filter(is_far | pl.col("is_failure"))
    ranked = ranked.sort(
        "has_failure", "weight", "position", "is_failure", "surprise", descending=[True, True, False, True, True]
    )
    chosen = ranked.filter(pl.col("position").rle_id() < most).select(_ROW).to_dicts()
    ids = paired.cases.filter(pl.col("position").is_in([row["position"] for row in chosen]))
    run_ids = dict(zip(ids["position"], ids["case_id_after"], strict=True))
    by_case = groupby(chosen, itemgetter("position"))
    return [_suspect(list(rows), run_ids[position], policy.tolerance) for position, rows in by_case]


def settle(suspects: Sequence[Suspect], reruns: Sequence[RerunScores], level: float) -> list[Suspect]:
    """Gives each suspect the status that its reruns show. ``level`` is the chance of a false confirmation allowed."""
    settled, relapsed = [], []
    for suspect in suspects:
        own = [rerun.scores for rerun in reruns if rerun.case_id == suspect.run_case_id][:MAX_RERUNS]
        suspect = replace(suspect, reruns=len(own))
        if any(map(suspect.is_cleared_by, own)):
            suspect = replace(suspect, status="cleared")
            relapsed.append(not suspect.is_cleared_by(next(filter(suspect.is_scored_by, own))))
        elif len(own) == MAX_RERUNS:
            is_known = 2 * sum(map(suspect.is_scored_by, own)) > MAX_RERUNS
            suspect = replace(suspect, status="confirmed" if is_known else "unscored")
        settled.append(suspect)
    stayed_bad, assumed = [each.status == "confirmed" for each in settled], [each.relapse for each in settled]
    if any(stayed_bad) and confirmation.p_value(assumed, stayed_bad, relapsed, MAX_RERUNS) > level:
        return [replace(each, status="unclear") if each.status == "confirmed" else each for each in settled]
    return settled


def with_reruns(scores: pl.DataFrame, suspects: Sequence[Suspect]) -> pl.DataFrame:
    """Takes back the failures of the suspects that were cleared, and fails those that were confirmed."""
    position, is_failure = pl.col("position"), pl.col("is_failure")
    allowed = pl.col("allowed")
    for suspect in suspects:
        if suspect.status == "cleared":
            is_failure &= position != suspect.position
        elif suspect.status == "confirmed":
            is_own = (position == suspect.position) & (pl.col("dimension") == suspect.dimension)
            allowed = (
                pl.when(is_own & ~pl.col("is_failure")).then(abs(suspect.expected - suspect.bar)).otherwise(allowed)
            )
            is_failure |= is_own
    return scores.with_columns(is_failure=is_failure, allowed=allowed)


def _too_many_floor_failures(scores: pl.DataFrame, policy: Policy) -> bool:
    """Whether so many cases fell where no noise was ever seen that the system must have become flaky."""
    floor = scores.filter(rule="floor")
    fell, rose = (floor.filter(rows)["position"].n_unique() for rows in (pl.col("is_failure"), pl.col("gain") > 0))
    if fell <= rose:
        return False
    # A rare flake is as likely to strike any of a case's attempts, old or new.
    chance = floor.select((pl.col("attempts") / (pl.col("attempts") + pl.col("runs"))).mean()).item()
    return bool(chance ** (fell - rose) <= policy.alpha / 2)


def _suspect(rows: list[dict[str, Any]], run_case_id: str, tolerance: float) -> Suspect:
    """A good rerun is back within half of the fall, or no longer far, and under the floor rule meets the floor."""
    first, *others = rows
    bars = {}
    for row in (first, *(other for other in others if other["is_failure"])):
        if row["rule"] == "floor":
            reach = tolerance + 10.0 ** -row["places"] / 2
        else:
            reach = max(-row["gain"] / 2, 0.0 if row["is_pass_fail"] else tolerance + _FAR * row["stderr"])
        bars[row["dimension"]] = (row["direction"], row["before"] - row["direction"] * min(reach, -0.99 * row["gain"]))
    return Suspect(
        first["case_id"],
        run_case_id,
        first["text"],
        first["dimension"],
        first["before"],
        first["after"],
        bar=bars[first["dimension"]][1],
        position=first["position"],
        bars=bars,
        relapse=confirmation.relapse_chance(first["runs"], first["is_pass_fail"]),
    )
