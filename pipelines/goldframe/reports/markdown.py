"""A summary that fits in a pull-request comment, whatever the size of the run."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from goldframe.io.text import counted, shortened
from goldframe.reports import phrases
from goldframe.reports.gfm import escape, table
from goldframe.reports.model import WORST_FIRST, CaseRow, Dimension, Report

# With the widths below, these keep the text within the 65,536 characters of a GitHub comment.
_MAX_NOTES = 8
_MAX_DIMENSIONS = 25
_MAX_CASES = 15
_MAX_TABLES = 2
_MAX_TABLE_ROWS = 6
_SIGNS = {"failed": "❌", "error": "❓", "warning": "⚠️", "skipped": "➖", "passed": "✅"}


def render(report: Report) -> str:
    blocks = [*_verdict(report), *_dimensions(report), *_tables(report), *_cases(report), _facts(report)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _verdict(report: Report) -> Iterator[str]:
    yield f"## {_SIGNS['passed' if report.passed else 'failed']} goldframe {report.command}: {phrases.verdict(report)}"
    yield escape(report.headline, 500)
    yield "\n".join(f"- {escape(note, 400)}" for note in report.notes[:_MAX_NOTES])
    yield _left_out(len(report.notes) - _MAX_NOTES, "note")


def _dimensions(report: Report) -> Iterator[str]:
    chosen = phrases.most_telling(report.dimensions, _MAX_DIMENSIONS)
    quiet = [row for row in chosen if row.slice is not None and row.status == "passed"]
    for _, rows in phrases.grouped([row for row in chosen if row not in quiet]):
        yield _dimension_table(report, rows)
    if quiet:
        yield f"<details><summary>Slices that passed</summary>\n\n{_dimension_table(report, quiet)}\n\n</details>"
    yield _left_out(len(report.dimensions) - len(chosen), "row")


def _dimension_table(report: Report, dimensions: Sequence[Dimension]) -> str:
    figures = phrases.figures(report, dimensions)
    headings = [heading for heading, _ in figures]
    signs = [_SIGNS[dimension.status] for dimension in dimensions]
    rows = zip(signs, map(phrases.title, dimensions), *(cells for _, cells in figures), strict=True)
    return table(["", "Dimension", *headings], rows, numeric=headings)


def _tables(report: Report) -> Iterator[str]:
    for grid in report.tables[:_MAX_TABLES]:
        yield escape(grid.title, 40)
        yield table(grid.columns, grid.rows[:_MAX_TABLE_ROWS], grid.numeric, width=20)
        yield _left_out(len(grid.rows) - _MAX_TABLE_ROWS, "row")
    yield _left_out(len(report.tables) - _MAX_TABLES, "table")


def _cases(report: Report) -> Iterator[str]:
    counts = report.tally
    if counts.total():
        yield f"**Cases:** {phrases.tally(report)}."
    if shown := _worst(report.cases):
        columns = ["", "Case", "Finding", "Reason"][: 4 if any(map(phrases.main_reason, shown)) else 3]
        yield table(columns, (_row(case)[: len(columns)] for case in shown), width=160)
        yield _left_out(counts.total() - counts["passed"] - len(shown), "such case")


def _worst(cases: Sequence[CaseRow]) -> list[CaseRow]:
    """The statuses that fail a verdict take turns, so that neither crowds out the other. Warnings fill what is left."""
    failed, unscored = ([case for case in cases if case.status == status] for status in ("failed", "error"))
    in_turn = [case for pair in zip_longest(failed, unscored) for case in pair if case]
    others = [case for case in cases if case.status in ("warning", "skipped")]
    return sorted([*in_turn, *others][:_MAX_CASES], key=lambda case: WORST_FIRST.index(case.status))


def _row(case: CaseRow) -> list[str | None]:
    explained = phrases.main_reason(case)
    names = dict.fromkeys(filter(None, [phrases.case_name(case.case_id, case.text), case.text]))
    return [
        _SIGNS[case.status],
        shortened(": ".join(names), 100),
        "; ".join(filter(None, [phrases.finding(case), phrases.attempt(case)])),
        phrases.explanation(explained) if explained else None,
    ]


def _facts(report: Report) -> str:
    return escape(" · ".join([report.subject, *(f"{name}: {value}" for name, value in report.facts.items())]), 600)


def _left_out(count: int, noun: str) -> str:
    return f"Not shown: {counted(count, f'more {noun}')}." if count > 0 else ""
