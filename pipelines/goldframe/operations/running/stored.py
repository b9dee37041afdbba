"""Takes the results that a saved run holds, to score them again or to fill in its gaps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from goldframe.formats.output.case_file import date_text
from goldframe.io import jsontext
from goldframe.model.identity import input_hash
from goldframe.model.tables import Tables
from goldframe.operations.running.evaluators import Evaluator
from goldframe.operations.running.judgement import NOT_APPLICABLE, Judgement
from goldframe.operations.running.runner import Trial
from goldframe.operations.running.targets import TargetResult

NO_OUTPUT = "The run holds no output for this case."

_USAGE = ("latency_ms", "cost_usd", "input_tokens", "output_tokens")


def facts_of(tables: Tables) -> dict[str, Any]:
    """What the only source says of itself, such as its target and its evaluators' versions."""
    return tables.header.extra_keys


def stored_trials(run: Tables) -> list[Trial]:
    """A trial for each result of a run, with no judgements, in the order of the cases."""
    results = defaultdict(list)
    for row in run.frame("results").iter_rows(named=True):
        results[row["case_id"]].append(row)
    return [
        Trial(case, row["model"], row["attempt"], _result(row))
        for case in run.whole_cases()
        for row in results[case.case_id]
    ]


def reuse(earlier: Tables, trials: Sequence[Trial], evaluators: Sequence[Evaluator]) -> None:
    """Gives trials the outputs that an earlier run got for them, and its scores where the evaluator is the same."""
    answered = {_identity(each): each for each in stored_trials(earlier) if each.error is None}
    judgements = defaultdict(list)
    for place, judgement in _judgements(earlier, evaluators):
        judgements[place].append(judgement)
    for trial in trials:
        if old := answered.get(_identity(trial)):
            trial.run = old.run
            if _evidence(old) == _evidence(trial):
                trial.judgements = {each.name: each for each in judgements[old.case.case_id, old.model, old.attempt]}


def _identity(trial: Trial) -> tuple[str, str, str, int]:
    return trial.case.case_id, input_hash(trial.case.input), trial.model, trial.attempt


def _evidence(trial: Trial) -> tuple[Any, ...]:
    """What an evaluator sees of a case beside its input."""
    return trial.case.ground_truth, trial.case.metadata or None, trial.case.extra or None


def _result(row: dict[str, Any]) -> TargetResult:
    started_at = date_text(row["started_at"]) if isinstance(row["started_at"], datetime) else None
    usage = [row[column] for column in _USAGE]
    if row["status"] == "failed" or row["output"] is None:
        error = (row["error"] or "It failed.") if row["status"] == "failed" else NO_OUTPUT
        return TargetResult(None, error, started_at, *usage)
    return TargetResult(jsontext.decode(row["output"], "An output"), None, started_at, *usage)


def _judgements(run: Tables, evaluators: Sequence[Evaluator]) -> Iterator[tuple[tuple[str, str, int], Judgement]]:
    versions = facts_of(run).get("evaluators")
    same = {each.name: each for each in evaluators if isinstance(versions, dict) and each.version}
    same = {name: each for name, each in same.items() if versions and versions.get(name) == each.version}
    for row in run.frame("scores").iter_rows(named=True):
        if (evaluator := same.get(row["dimension"])) and (row["score"] is not None or row["verdict"] == NOT_APPLICABLE):
            judgement = Judgement(
                evaluator.name, row["verdict"], evaluator.criticality, reasoning=row["reason"], score=row["score"]
            )
            yield (row["case_id"], row["model"], row["attempt"]), judgement
