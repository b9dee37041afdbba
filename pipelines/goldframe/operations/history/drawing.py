"""Chooses what the page of a history draws."""

from collections.abc import Iterator, Mapping, Sequence

from goldframe.operations.history.changes import mean_of_scored
from goldframe.operations.history.outcome import ChangePoint, History
from goldframe.operations.history.queries import Matrix, Slice
from goldframe.reports import phrases
from goldframe.reports.trends import Trend, TrendStep, trend_chart

_MAX_CHARTS = 24
_MAX_ROWS = 400
_MAX_CASES = 100


def page_of(history: History, scores: Mapping[str, Matrix], slices: Sequence[Slice]) -> str:
    """The history as one self-contained web page."""
    from goldframe.reports import pages

    names = [run.source for run in history.runs]
    sections = {"Slices that changed": [*_of_slices(history, scores, slices)], "The suite": [*_of_suite(history)]}
    return pages.render(
        "history",
        history=history,
        charts={title: [trend_chart(trend, names) for trend in own[:_MAX_CHARTS]] for title, own in sections.items()},
        charts_left_out=sum(len(own[_MAX_CHARTS:]) for own in sections.values()),
        changes=history.change_table(_MAX_ROWS),
        runs=history.trend_table(_MAX_ROWS),
        max_cases=_MAX_CASES,
    )


def _of_suite(history: History) -> Iterator[Trend]:
    runs = history.runs
    for dimension in runs[0].means:
        steps = _steps(history.changes, None, "suite", dimension)
        yield Trend(dimension, [run.means[dimension] for run in runs], steps)
    others: dict[str, list[float | None]] = {
        "Failed results": [run.failed for run in runs],
        "Cost in dollars": [run.cost_usd for run in runs],
        "Median latency in ms": [run.latency_ms for run in runs],
    }
    yield from (Trend(title, values) for title, values in others.items() if any(values))


def _of_slices(history: History, scores: Mapping[str, Matrix], slices: Sequence[Slice]) -> Iterator[Trend]:
    members = {(each.key, each.name): each.members for each in slices}
    changed = {(change.by, change.name, change.dimension): change.title for change in history.own_changes if change.by}
    for (key, name, dimension), title in changed.items():
        means = mean_of_scored(scores[dimension][members[key, name]], 0).tolist()
        yield Trend(f"{dimension}, {title}", means, _steps(history.changes, key, name, dimension))


def _steps(changes: Sequence[ChangePoint], key: str | None, name: str, dimension: str) -> list[TrendStep]:
    return [
        TrendStep(each.run - 1, each.worse, f"{each.since}: {phrases.mean(each.before)} → {phrases.mean(each.after)}")
        for each in changes
        if each.scope != "case" and (each.by, each.name, each.dimension) == (key, name, dimension)
    ]
