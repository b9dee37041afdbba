"""Calibrates a golden set of one run, which shows no noise itself, on the repeats of the run that it judges."""

import polars as pl

from goldframe.operations.verdicts import calibration, scoring
from goldframe.operations.verdicts.baseline import Baseline
from goldframe.operations.verdicts.calibration import Calibration
from goldframe.operations.verdicts.paired import PairedSides


def calibration_on_repeats(paired: PairedSides, baseline: Baseline | None) -> Calibration | None:
    """Returns None unless the set has one run's figures, and the new run has attempts or a repeated sample."""
    after, marks = paired.after, paired.after.marks
    if baseline is None or baseline.single_run is None or marks is None:
        return None
    repeats = [each for each in after.facts.reruns if (each.model, each.purpose) == (after.model, "noise")]
    if not repeats and not (after.means["attempts"] > 1).any():
        return None
    positions = dict(after.cases.select("case_id", "position").iter_rows()) if repeats else {}
    # A repeat gets a run number that no attempt has.
    rows = [(positions.get(each.case_id), 0, *score) for each in repeats for score in each.scores.items()]
    single = marks.select("position", "run", "dimension", "score")
    single = pl.concat([single, pl.DataFrame(rows, single.schema, orient="row").drop_nulls()])
    scoring.refuse_huge(single["score"])
    names = sorted(set(baseline.single_run) & set(after.dimensions))
    cases = paired.cases.select("input_hash", position="partner").drop_nulls()
    scores, axis, _ = scoring.score_array(single.join(cases, "position", how="semi"), names)
    if not scores.size:
        return None
    hashes = axis.to_frame().join(cases, "position", maintain_order="left")["input_hash"]
    return calibration.calibrate_on_repeats(baseline, scores, names, hashes)
