"""The result of ``history``."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from goldframe.io.text import counted, shortened
from goldframe.model.outcome import Block, Grid, Line, Outcome
from goldframe.reports import phrases

_SHOWN_RUNS = 30
_SHOWN_ROWS = 15


@dataclass(frozen=True)
class RunSummary:
    """One run. ``means`` average a case's attempts first, and ``changed`` lists how its settings differ from the last.

    ``cost_usd`` is the total, and ``latency_ms`` the median of the results that did not fail.
    """

    source: str
    date: str | None
    model: str
    results: int
    failed: int
    unscored: int
    cost_usd: float | None
    latency_ms: float | None
    means: Mapping[str, float | None]
    changed: Sequence[str]


@dataclass(frozen=True)
class ChangePoint:
    """A shift in a mean. ``since`` is the first run that shows it, and ``run`` that run's number, from 1.

    ``name`` is a tag, a value of the metadata key ``by``, or a case's id. ``changed`` lists the labels, evaluators and
    other settings that changed at that run. ``part_of`` names a slice, or the suite, that accounts for this change.
    """

    scope: Literal["suite", "slice", "case"]
    name: str
    dimension: str
    since: str
    before: float
    after: float
    run: int
    worse: bool
    cases: int
    changed: Sequence[str]
    by: str | None = None
    text: str | None = None
    part_of: str | None = None

    @property
    def title(self) -> str:
        if self.scope == "case":
            return f"case {shortened(phrases.case_name(self.name, self.text), 50)}"
        return "the suite" if self.by is None else f"{'tag' if self.by == 'tags' else self.by + ' ='} {self.name}"


@dataclass(frozen=True)
class CaseRecord:
    """How a case fared. ``since`` is the run of its last flip between pass and fail.

    ``record`` has a mark for each run: ``+`` passed, ``x`` failed, ``~`` some attempts passed, ``.`` no score.
    """

    case_id: str
    text: str | None
    passed: int
    runs: int
    flips: int
    since: str | None
    record: str


@dataclass(frozen=True)
class Stability:
    """The cases by their record. ``always_pass`` has only ids."""

    flaky: Sequence[CaseRecord] = ()
    broken: Sequence[CaseRecord] = ()
    never_pass: Sequence[CaseRecord] = ()
    always_pass: Sequence[str] = ()


@dataclass(frozen=True)
class History(Outcome):
    """Runs in time order, the changes among them, and the cases by their record. It always passes.

    ``pass_marks`` says, for each dimension that decides whether a case passes, which scores do.
    """

    runs: Sequence[RunSummary] = field(repr=False)
    changes: Sequence[ChangePoint]
    flaky: Sequence[CaseRecord] = field(repr=False)
    broken: Sequence[CaseRecord] = field(repr=False)
    never_pass: Sequence[CaseRecord] = field(repr=False)
    always_pass: Sequence[str] = field(repr=False)
    pass_marks: Mapping[str, str]
    notes: Sequence[str]

    @property
    def own_changes(self) -> list[ChangePoint]:
        """The changes that no other accounts for."""
        return [change for change in self.changes if change.part_of is None]

    @property
    def headline(self) -> str:
        changes = counted(len(self.own_changes), "change") if self.changes else "no change found"
        cases = f"{len(self.broken)} broken, {len(self.flaky)} flaky, {len(self.never_pass)} never passing"
        summary = f"{counted(len(self.runs), 'run')}, {changes}."
        return f"{summary} Cases: {cases}, {len(self.always_pass)} always passing." if self.pass_marks else summary

    @property
    def records(self) -> dict[str, Sequence[CaseRecord]]:
        return {"Broke and stayed broken": self.broken, "Flaky": self.flaky, "Never pass": self.never_pass}

    @property
    def remarks(self) -> list[str]:
        rules = ", ".join(f"{dimension} is {rule}" for dimension, rule in self.pass_marks.items())
        return [*([f"A case passes when {rules}."] if rules else []), *self.notes]

    def describe(self) -> Iterator[Block]:
        yield self.trend_table(_SHOWN_RUNS)
        if self.changes:
            yield self.change_table(2 * _SHOWN_ROWS)
        for title, cases in self.records.items():
            if cases:
                columns = (
                    "Case",
                    "Passed",
                    "Record" if len(self.runs) <= _SHOWN_RUNS else f"Last {_SHOWN_RUNS} runs",
                    "Last flip",
                )
                rows = [_case_row(case) for case in cases[:_SHOWN_ROWS]]
                yield Grid(columns, rows, _titled(title, "first", len(rows), len(cases)), ("Passed",))
        yield from (Line(remark, "dim") for remark in self.remarks)
        yield Line(self.headline, "title")

    def trend_table(self, limit: int) -> Grid:
        runs = self.runs[-limit:]
        means = [(name, [phrases.mean(run.means[name]) for run in runs]) for name in runs[0].means]
        figures = [
            *means,
            ("Failed", [str(run.failed) for run in runs]),
            ("Unscored", [str(run.unscored or "") for run in runs]),
            ("Cost", ["" if run.cost_usd is None else f"${run.cost_usd:,.4f}" for run in runs]),
            ("Latency", ["" if run.latency_ms is None else f"{run.latency_ms:,.0f} ms" for run in runs]),
        ]
        dates = [(run.date or "")[:16].replace("T", " ").removesuffix(" 00:00") for run in runs]
        columns = [("Run", [run.source for run in runs]), ("Date", dates), *figures]
        headings, cells = zip(*((heading, cells) for heading, cells in columns if any(cells)), strict=True)
        title = _titled("Runs", "last", len(runs), len(self.runs))
        return Grid(headings, list(zip(*cells, strict=True)), title, [heading for heading, _ in figures])

    def change_table(self, limit: int) -> Grid:
        changes = self.own_changes[-limit:]
        columns = ["Since", "What", "Dimension", "Before", "After", "Verdict", "Changed in that run"]
        columns = columns if any(change.changed for change in changes) else columns[:-1]
        rows = [_change_row(change)[: len(columns)] for change in changes]
        return Grid(columns, rows, _titled("Changes", "last", len(rows), len(self.own_changes)), ("Before", "After"))


def _titled(title: str, end: str, shown: int, total: int) -> str:
    return title if shown == total else f"{title} (the {end} {shown} of {total:,}; --json has all)"


def _change_row(change: ChangePoint) -> tuple[str, ...]:
    what = change.title if change.scope == "case" else f"{change.title} ({counted(change.cases, 'case')})"
    means = phrases.mean(change.before), phrases.mean(change.after)
    verdict = "worse" if change.worse else "better"
    return change.since, what, change.dimension, *means, verdict, "; ".join(change.changed)


def _case_row(case: CaseRecord) -> tuple[str, ...]:
    name = shortened(phrases.case_name(case.case_id, case.text), 50)
    return name, f"{case.passed} of {case.runs}", case.record[-_SHOWN_RUNS:], case.since or ""
