"""Decides which calls a bench will make, and refuses one that could not succeed before any is paid for."""

from collections.abc import Callable, Sequence
from typing import Any

from goldframe.errors import SourceError, UsageError, suggest
from goldframe.formats.values import DEFAULT_MODEL
from goldframe.io import redaction
from goldframe.model.case import Case
from goldframe.model.tables import Tables
from goldframe.operations.running.calls import CallError
from goldframe.operations.running.runner import Trial
from goldframe.operations.running.settings import TargetSettings
from goldframe.operations.running.stored import facts_of
from goldframe.operations.verdicts.policy import Policy, as_names

MAX_CALLS = 1_000_000


def chosen_cases(tables: Tables, where: str | None, limit: int | None) -> Tables:
    """The part of a source that ``--where`` and ``--limit`` keep."""
    if limit is not None and limit < 1:
        raise UsageError(f"--limit is {limit}. Give a number of cases, at least 1.")
    chosen = tables.where(where, limit=limit)
    if where is not None and not chosen.count():
        raise SourceError(f"No case of {tables.header.source} meets the condition of --where.")
    return chosen


def model_names(settings: TargetSettings, dataset: Tables, earlier: Tables | None) -> list[str]:
    """The models to run. A file's own model is handed to a user's target, and never chooses a service to call."""
    if not all(name.strip() and name.isprintable() for name in settings.models):
        raise UsageError("A model's name is blank, or holds a control character.")
    recorded = earlier.header.models if earlier else [facts_of(dataset).get("source_model")]
    usual = [name for name in recorded if isinstance(name, str) and name not in ("", DEFAULT_MODEL)]
    if settings.is_builtin and not settings.models:
        example = f", such as -m {usual[0]}, which made these scores" if usual else " with -m PROVIDER/MODEL"
        raise UsageError(
            f"Nothing would make the outputs. Name a built-in model{example}. For your own code pass --target or "
            "--command, or add to pyproject.toml:\n\n[tool.goldframe.bench]\n"
            'target = "my_module:generate"  # or: command = "node generate.js"\nevaluators = "evaluators.py"'
        )
    if not settings.is_builtin and any(
        (settings.model_url, settings.prompt_template, settings.model_param, settings.price)
    ):
        raise UsageError(
            "--model-url, --prompt-template, --model-param and --price are for built-in models, and a target is set. "
            "Leave out one or the other."
        )
    return settings.models or usual


def planned_trials(cases: Sequence[Case], models: Sequence[str], repeat: int, source: str) -> list[Trial]:
    """A trial for each case, model and attempt, in that order."""
    if not cases:
        raise SourceError(f"{source} has no cases to run. Add one with `goldframe dataset add`.")
    if not 1 <= len(cases) * len(models) * repeat <= MAX_CALLS:
        raise UsageError(f"--repeat must be at least 1, and one bench makes at most {MAX_CALLS:,} calls.")
    check_inputs(cases, source, _check_filled)
    return [Trial(case, name, attempt) for case in cases for name in models for attempt in range(1, repeat + 1)]


def check_inputs(cases: Sequence[Case], source: str, check: Callable[[Any], None]) -> None:
    """Names the first case whose input makes ``check`` raise CallError."""
    for case in cases:
        try:
            check(case.input)
        except CallError as fault:
            place = f"case {case.name}" if case.name else f"item {case.position}"
            raise SourceError(f"{source}, {place}: {fault}.") from None


def check_expectations(cases: Sequence[Case], scored: Sequence[str], policy: Policy, source: str) -> None:
    """Refuses a check that would look at nothing, or at a dimension that no evaluator scores."""
    expected = dict.fromkeys(name for case in cases for name in case.expected or ())
    if not expected:
        raise SourceError(f"{source} has no expected scores, so --check-expected would check nothing.")
    for name in expected:
        if name not in (*scored, "overall") and name in (as_names(policy.dimension) or expected):
            raise SourceError(f"{source} expects '{name}', which no evaluator scores. {suggest(name, scored)}")


def _check_filled(input: Any) -> None:
    """A workflow may take ``{}``, but no case means to send an empty prompt."""
    values = input.values() if isinstance(input, dict) and input else [input]
    if all(value is None or (isinstance(value, str) and not value.strip()) for value in values):
        raise CallError("the input is empty. Fill it in, or remove the case")
    if redaction.is_redacted(input):
        raise CallError("the input holds a redacted value. Fill it in, or remove the case")
