"""The header keys of a golden set that say where its scores came from, and how to judge a run by them."""

from typing import Any

import msgspec
import polars as pl

from goldframe.operations.golden.selection import Selection
from goldframe.operations.verdicts import calibration, scoring
from goldframe.operations.verdicts.baseline import Baseline, describe_cases
from goldframe.operations.verdicts.calibration import Calibration

# What a run says of itself, as far as a golden set keeps it.
FACTS = ("target", "labels", "evaluators", "lower_is_better", "higher_is_better", "informational")
# The figures of a single run grow with the square of this. A set with more dimensions keeps the floor rule.
_MAX_DIMENSIONS = 50


def provenance(selection: Selection) -> dict[str, Any]:
    """The keys that name the runs, the options, the evaluators and the directions."""
    side, criteria = selection.side, selection.criteria
    header: dict[str, Any] = {"source_report": ", ".join(report.source for report in side.headers)}
    header["source_model"] = selection.model
    if side.scale != selection.kind.scale:
        header["scale"] = side.scale and [int(bound) if bound.is_integer() else bound for bound in side.scale]
    if criteria.min_score is not None:
        header["min_score"] = float(criteria.min_score)
    if criteria.where:
        header["where"] = criteria.where
    if criteria.human_scores:
        header["human_scores"] = True
    for key in FACTS:
        # An empty list of directions says that higher is better throughout.
        if (value := getattr(side.facts, key)) or (value == [] and key.endswith("_is_better")):
            header[key] = value
    return header


def measurements(selection: Selection, references: pl.DataFrame) -> tuple[Baseline, Calibration | None]:
    """Returns the keys ``baseline`` and ``calibration``.

    ``references`` has ``position, ground_truth`` for each case whose item has another reference than its first source.
    """
    side, names = selection.side, sorted(selection.dimensions)
    lost, made = side.losses
    baseline = Baseline(
        version=1,
        cases_run=selection.scores["position"].n_unique(),
        attempts_made=made,
        attempts_lost=lost,
        dimensions=selection.dimensions,
        **describe_cases(selection.kept.update(references, on="position"), selection.expected),
    )
    if not selection.has_repeats:
        if len(names) <= _MAX_DIMENSIONS:
            scores, _, _ = scoring.score_array(selection.scores.with_columns(run=0), names)
            baseline.single_run = calibration.spreads_of(scores[:, 0], names)
        return baseline, None
    assert side.marks is not None
    scores, positions, _ = scoring.score_array(side.marks, names)
    cases = positions.to_frame().join(selection.standings, "position", maintain_order="left")
    return baseline, calibration.calibrate(scores, names, cases.select("input_hash", is_kept=pl.col("cause").is_null()))


def as_keys(baseline: Baseline, known: Calibration | None) -> dict[str, Any]:
    keys: dict[str, Any] = msgspec.to_builtins({"baseline": baseline, **({"calibration": known} if known else {})})
    return keys
