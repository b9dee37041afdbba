"""Follows a suite over many runs: its trend, when it changed, and which cases are flaky."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Unpack

import numpy as np

from goldframe.errors import UsageError
from goldframe.loading import sources
from goldframe.model.options import Destination, Reading, Sources
from goldframe.model.projection import Projection
from goldframe.operations.history.changes import ChangeFinder, mean_of_scored
from goldframe.operations.history.drawing import page_of
from goldframe.operations.history.outcome import History, RunSummary, Stability
from goldframe.operations.history.queries import HistoryQueries, Matrix, first_results
from goldframe.operations.history.runs import DatedRun, differences, in_order, named_by_any
from goldframe.operations.history.stability import PassRule, stability, with_lasting_crashes
from goldframe.reports.write import check_destinations, write_page
from goldframe.sql.database import Database

_PARTS = (
    *("cases.case_id", "cases.input_hash", "cases.text", "cases.tags", "scores.score"),
    *("results.overall", "results.started_at", "results.cost_usd", "results.latency_ms"),
)
# With fewer runs than this, no order of one case's scores is rare enough to count as a change.
_FEW_RUNS = 10


def history(
    runs: Sources,
    *,
    by: Sequence[str] | None = None,
    model: str | None = None,
    pass_mark: float | None = None,
    html: Destination | None = None,
    force: bool = False,
    **reading: Unpack[Reading],
) -> History:
    """Shows how a suite fared over many runs: its trend, the runs at which it changed, and its flaky cases.

    This is a diagnosis and not a gate, so the outcome always passes.

    Args:
        runs: Reports or other results: files, folders, a snapshot or frames. They are ordered by their own dates
            or, unless all have one, by their names.
        by: Metadata keys whose values are slices. Tags always are.
        model: The model to follow, where a run has several.
        pass_mark: The worst score that passes. By default, scores in the better half of the scale do.
        html: A file in which to draw the history as a web page.
        force: Replace ``html`` even if goldframe did not write it.
        **reading: How the sources are read, as for ``load``.

    Returns:
        The ``runs`` in order, their ``changes``, and the cases that are ``flaky`` or ``broken``, or that
        ``never_pass`` or ``always_pass``.

    Raises:
        SourceError: A source cannot be read, or none holds results.
        UsageError: A run has several models and ``model`` is not given, or no case has a key of ``by``.
    """
    if pass_mark is not None and not math.isfinite(pass_mark):
        raise UsageError(f"--pass-mark is {pass_mark}, and must be a score, such as 4.")
    check_destinations(runs, html=html, force=force)
    keys = dict.fromkeys(["tags", *([by] if isinstance(by, str) else by or ())])
    tables = sources.read(runs, Projection.of(*_PARTS, *(["cases.metadata"] if by else [])), reading)
    with Database(tables.parts) as database:
        ordered = in_order(tables.headers, first_results(database), model)
        queries = HistoryQueries(database, ordered)
        slices = [each for key in keys for each in queries.slices(key)]
        scores, rules, shares = _measure(queries, ordered, pass_mark)
        summaries = list(_summaries(ordered, queries, scores))
    changes = ChangeFinder(ordered, queries.cases, scores, named_by_any(ordered, "lower_is_better")).find(slices)
    changed = {each.name: each.run - 1 for each in changes if each.scope == "case" and each.dimension in rules}
    cases = Stability() if shares is None else stability(shares, queries.cases, ordered, changed)
    marks = {dimension: str(rule) for dimension, rule in rules.items()}
    outcome = History(summaries, changes, **vars(cases), pass_marks=marks, notes=list(_notes(scores, len(ordered))))
    if html is not None:
        write_page(html, page_of(outcome, scores, slices), force=force)
    return outcome


def _measure(
    queries: HistoryQueries, runs: Sequence[DatedRun], pass_mark: float | None
) -> tuple[dict[str, Matrix], dict[str, PassRule], Matrix | None]:
    """Each dimension's scores, the rules of those that decide a pass, and the lowest share of passes among these."""
    lower_is_better, informational = named_by_any(runs, "lower_is_better"), named_by_any(runs, "informational")
    deciding = [name for name in queries.dimensions if name not in informational]
    deciding = [name for name in deciding if name != "overall"] or deciding
    scores: dict[str, Matrix] = {}
    rules: dict[str, PassRule] = {}
    shares = None
    for dimension in queries.dimensions:
        attempts = queries.attempts(dimension)
        if attempts.scores.size:
            scores[dimension] = attempts.mean(attempts.scores)
            if dimension in deciding:
                rules[dimension] = rule = PassRule.of(attempts, runs, pass_mark, dimension in lower_is_better)
                shares = rule.shares(attempts) if shares is None else np.fmin(shares, rule.shares(attempts))
    return scores, rules, None if shares is None else with_lasting_crashes(shares, queries.crashes())


def _summaries(runs: Sequence[DatedRun], queries: HistoryQueries, scores: Mapping[str, Matrix]) -> Iterator[RunSummary]:
    means = {dimension: mean_of_scored(matrix, 0).round(10).tolist() for dimension, matrix in scores.items()}
    for number, (run, totals) in enumerate(zip(runs, queries.totals(), strict=True)):
        yield RunSummary(
            run.header.source,
            run.date.isoformat() if run.date else None,
            run.model,
            *totals,
            means={name: None if math.isnan(own[number]) else own[number] for name, own in means.items()},
            changed=list(differences(runs[max(number - 1, 0)], run)),
        )


def _notes(scores: Mapping[str, Matrix], runs: int) -> Iterator[str]:
    if not scores:
        yield "The runs have no scores, so no change was looked for. `goldframe score` gives them some."
        return
    if runs < 3:
        yield "It takes three runs to tell a change from noise. `goldframe compare` tests two."
    elif runs < _FEW_RUNS:
        yield f"With {runs} runs, only a large change of many cases can be told from noise."
    times_scored = np.max([(~np.isnan(matrix)).sum(axis=1) for matrix in scores.values()], axis=0)
    if runs > 1 and (once := int((times_scored == 1).sum())):
        yield f"Changes are sought among cases that were scored in several runs, which leaves out {once:,}."
