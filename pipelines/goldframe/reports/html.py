"""A verdict as one self-contained web page."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from goldframe.reports import charts, pages, phrases
from goldframe.reports.changed_words import Piece, changed_words, unmarked
from goldframe.reports.model import MAX_CASES, CaseRow, Report
from goldframe.reports.previews import Preview, Previews, as_text, readable

_MAX_DIMENSIONS = 200
_MAX_HISTOGRAMS = 24
_MAX_SCORE_COLUMNS = 4
_MAX_SCORES_OF_A_CASE = 20
_MAX_THUMBNAILS = 200
_THUMBNAIL_PIXELS = 400


@dataclass(frozen=True)
class Evidence:
    """A case's outputs and reference, with the words marked in which the output differs.

    It is compared with the earlier output or, where that is absent or the same, with the reference. ``input``
    is empty where the case's text says it all.
    """

    before: Preview
    after: Preview
    before_text: Sequence[Piece]
    after_text: Sequence[Piece]
    reference: Sequence[Piece]
    input: Sequence[Piece]

    @classmethod
    def of(cls, case: CaseRow, previews: Previews) -> "Evidence":
        before, after = previews.of(case.output_before), previews.of(case.output)
        reference = as_text(case.reference)
        whole_input = readable(case.input)
        rest = unmarked("" if whole_input == case.text else whole_input)
        if before.text and before.text != after.text:
            return cls(before, after, *changed_words(before.text, after.text), unmarked(reference), rest)
        marked_reference, marked_output = changed_words(reference, after.text)
        return cls(before, after, unmarked(before.text), marked_output, marked_reference, rest)


def render(report: Report) -> str:
    shown = phrases.most_telling(report.dimensions, _MAX_DIMENSIONS)
    distributions = [distribution for distribution in report.distributions if distribution.centres]
    cases = report.cases[:MAX_CASES]
    previews = Previews(report.sources, limit=_MAX_THUMBNAILS, pixels=_THUMBNAIL_PIXELS)
    return pages.render(
        "report",
        report=report,
        means=[(title, rows, charts.differences(rows)) for title, rows in phrases.grouped(shown)],
        means_left_out=len(report.dimensions) - len(shown),
        histograms=list(map(charts.histogram, distributions[:_MAX_HISTOGRAMS])),
        histograms_left_out=len(distributions[_MAX_HISTOGRAMS:]),
        cases=[(case, Evidence.of(case, previews)) for case in cases],
        statuses=dict.fromkeys(case.status for case in cases),
        has_flips=any(score.flipped for case in cases for score in case.scores),
        max_scores=_MAX_SCORES_OF_A_CASE,
        compared={score.dimension for case in cases for score in case.scores if score.before is not None},
        columns=_score_columns(cases),
    )


def _score_columns(cases: Sequence[CaseRow]) -> list[str]:
    """The dimensions that get a column: where there are too many, those most often at fault."""
    names = dict.fromkeys(score.dimension for case in cases for score in case.scores)
    at_fault = Counter(score.dimension for case in cases for score in phrases.faults(case))
    kept = sorted(names, key=lambda name: -at_fault[name])[:_MAX_SCORE_COLUMNS]
    return [name for name in names if name in kept]
