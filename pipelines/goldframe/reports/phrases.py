"""The words and number formats that reports and pages share."""

import re
from collections.abc import Sequence
from typing import TypeVar

from goldframe.reports.model import WORST_FIRST, CaseRow, Dimension, Report, Score

STATUS_WORDS = {"failed": "Failed", "error": "No score", "warning": "Warning", "skipped": "Skipped", "passed": "Passed"}

_COUNTED_AS = {"error": "without a score", "warning": "with a warning"}
_Row = TypeVar("_Row", Dimension, Score)
_HASH = re.compile(r"[0-9a-f]{16}(#\d+)?")


def verdict(report: Report) -> str:
    return "Passed" if report.passed else "Failed (incomplete)" if report.incomplete else "Failed"


def tally(report: Report) -> str:
    counts = report.tally
    return ", ".join(
        f"{counts[status]:,} {_COUNTED_AS.get(status, status)}" for status in WORST_FIRST if counts[status]
    )


def mean(value: float | None, sign: str = "") -> str:
    """Three decimals, or two significant digits for a value so small that those would hide it."""
    if value is None:
        return ""
    if abs(value) < 1e-12:
        return "0.000"
    return f"{value:{sign}.3f}" if 0.001 <= abs(value) < 1e15 else f"{value:{sign}.2g}"


def score(value: float | None, sign: str = "") -> str:
    """As short as the score allows: 4.5, not 4.500."""
    if value is None:
        return "none"
    return f"{round(value, 4):{sign}.12g}" if abs(value) >= 0.001 else f"{value:{sign}.2g}"


def change(of: Score) -> float | None:
    return None if of.before is None or of.after is None else round(of.after - of.before, 10)


def interval(dimension: Dimension) -> str:
    return " to ".join(mean(end, "+") for end in dimension.interval or ())


def p_value(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}" if value >= 0.0001 else "under 0.0001"


def title(dimension: Dimension) -> str:
    remarks = filter(None, [dimension.slice, "lower is better" if dimension.lower_is_better else None])
    return dimension.name + "".join(f" ({remark})" for remark in remarks)


def case_name(case_id: str, text: str | None) -> str:
    """The id where a person chose it, else the input."""
    return text if text and _HASH.fullmatch(case_id) else case_id


def result(of: Score) -> str:
    """The number, the evaluator's word, or both where the word does not give the number away."""
    if of.verdict is None or of.before is not None:
        return score(of.after)
    return of.verdict if of.after in (None, 0, 0.5, 1) else f"{of.verdict} {score(of.after)}"


def movement(of: Score) -> str:
    before = "" if of.before is None else f"{score(of.before)} → "
    return f"{of.dimension} {before}{result(of)}"


def faults(case: CaseRow) -> list[Score]:
    """The deciding scores that did not pass, worst first, and then those that moved furthest."""
    found = [each for each in case.scores if each.status != "passed" and not each.informational]
    return sorted(found, key=lambda each: (WORST_FIRST.index(each.status), -abs(change(each) or 0)))


def finding(case: CaseRow) -> str:
    return case.note or "; ".join(map(movement, faults(case)))


def explanation(of: Score) -> str:
    """All that the judge or evaluator said of a score, in one line."""
    return " ".join(filter(None, [of.label and f"[{of.label}]", of.reason, *of.feedback]))


def main_reason(case: CaseRow) -> Score | None:
    """The score whose explanation best accounts for the case's status."""
    return next(filter(explanation, faults(case)), None)


def attempt(case: CaseRow) -> str:
    return f"attempt {case.attempt} of {case.attempts}" if case.attempts > 1 else ""


def most_telling(rows: Sequence[_Row], limit: int) -> list[_Row]:
    """At most ``limit``, in their own order. The last of those that passed are the first to go."""
    ranked = sorted(range(len(rows)), key=lambda index: WORST_FIRST.index(rows[index].status))
    return [rows[index] for index in sorted(ranked[:limit])]


def grouped(dimensions: Sequence[Dimension]) -> list[tuple[str, list[Dimension]]]:
    """The rows of whole dimensions and those of slices, each under its heading."""
    whole, slices = (
        [row for row in dimensions if row.slice is None],
        [row for row in dimensions if row.slice is not None],
    )
    return [(heading, rows) for heading, rows in (("Dimensions", whole), ("Slices", slices)) if rows]


def figures(report: Report, dimensions: Sequence[Dimension]) -> list[tuple[str, list[str]]]:
    """The columns of a table of dimensions, without those that would be empty."""
    rows = [dimension.figures or _own_figures(report, dimension) for dimension in dimensions]
    headings = dict.fromkeys(heading for row in rows for heading in row)
    columns = [(heading, [row.get(heading, "") for row in rows]) for heading in headings]
    return [(heading, cells) for heading, cells in columns if any(cells)]


def _own_figures(report: Report, dimension: Dimension) -> dict[str, str]:
    return {
        "Cases": f"{dimension.n:,}",
        report.before_label: mean(dimension.before),
        report.after_label: mean(dimension.after),
        "Change": mean(dimension.delta, "+"),
        "95% interval": interval(dimension),
        "p": p_value(dimension.p_value),
    }
