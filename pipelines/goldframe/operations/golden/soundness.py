"""Refuses runs that would make a golden set which judges wrongly."""

from collections.abc import Sequence

import polars as pl

from goldframe.errors import SourceError
from goldframe.model.tables import Header
from goldframe.operations.verdicts import scoring
from goldframe.operations.verdicts.changes import changed_references
from goldframe.operations.verdicts.doubt import some
from goldframe.operations.verdicts.facts import evaluator_versions, facts_of
from goldframe.operations.verdicts.side import ATTEMPT_BITS, Side


def refuse_unlike_runs(headers: Sequence[Header]) -> None:
    """Refuses a run that stopped early, and runs that were scored by different evaluators."""
    facts = [facts_of(header) for header in headers]
    for header, own in zip(headers, facts, strict=True):
        if own.stopped_early:
            raise SourceError(
                f"{header.source} stopped early, so it holds only some cases, and stopped for what they scored. "
                "Run it again without --stop-early."
            )
    for name, versions in evaluator_versions(facts).items():
        if len(versions) > 1:
            first, second = (
                next(
                    header.source
                    for header, own in zip(headers, facts, strict=True)
                    if own.evaluators.get(name) == each
                )
                for each in versions[:2]
            )
            raise SourceError(
                f"{first} and {second} were scored by different evaluators of '{name}', so their differences are "
                "not noise. Give runs that were scored alike."
            )


def refuse_other_references(references: pl.DataFrame) -> None:
    """Refuses runs that give one case different reference answers. Takes ``Selection.references``."""
    firsts = references.unique("position", keep="first", maintain_order=True)
    if firsts.height == references.height:
        return
    pairs = firsts.join(references, "position", suffix="_after", maintain_order="left")
    if (changed := pairs.filter(changed_references(pairs))).height:
        ids = changed["case_id"].unique(maintain_order=True).to_list()
        raise SourceError(
            f"{changed['source'][0]} and {changed['source_after'][0]} have different reference answers "
            f"({some(ids)}), so their differences are not noise. Give runs of the same cases."
        )


def refuse_outlying_run(side: Side, dimensions: list[str]) -> None:
    """Refuses a run that is far from the others. The attempts of a single source count as its runs."""
    from goldframe.operations.verdicts.statistics import outlying_run

    assert side.marks is not None
    marks, has_several = side.marks, len(side.headers) > 1
    if has_several:
        marks = marks.group_by("position", "dimension", pl.col("run") // (1 << ATTEMPT_BITS)).agg(pl.mean("score"))
    scores, _, runs = scoring.score_array(marks, dimensions)
    lowest, highest = side.scale or (0.0, 0.0)
    if len(runs) < 2 or (found := outlying_run.find(scores, highest - lowest)) is None:
        return
    if has_several:
        name = side.members.filter(number=runs[found.run])["source"][0]
        advice = (
            "Leave it out, or run it again." if len(runs) > 2 else "Run the baseline again, and leave out the odd one."
        )
    else:
        name, advice = f"Attempt {runs[found.run] % (1 << ATTEMPT_BITS)} of {side.name}", "Run the baseline again."
    raise SourceError(
        f"{name} is far from the other runs: its mean {dimensions[found.dimension]} is {found.mean:.3g}, against "
        f"{found.others:.3g}. Taken for noise, that would excuse any later drop. {advice}"
    )
