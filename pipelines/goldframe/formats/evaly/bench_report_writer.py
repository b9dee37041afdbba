"""Writes a bench report: evalytic's format, with inputs, outputs, attempts and the facts of the run added."""

from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import count
from typing import Any, Literal

import msgspec

import goldframe
from goldframe.formats.evaly.bench_report_overall import OverallRule, Scale
from goldframe.formats.evaly.kinds import KINDS
from goldframe.model.case import Case

Object = dict[str, Any]


class ReportedScore(msgspec.Struct, omit_defaults=True, gc=False):
    """One evaluator's finding. ``score`` is None where it gave none, or where ``verdict`` is ``not_applicable``."""

    score: float | None
    explanation: str | None
    label: str | None = None
    verdict: str | None = None
    confidence: float | None = None
    feedback: list[Object] | None = None


class Attempt(msgspec.Struct, kw_only=True, gc=False):
    """One call of a target, with its scores. ``output`` means something only where ``error`` is None."""

    output: Any
    error: str | None
    scores: dict[str, ReportedScore]
    started_at: str | None = None
    latency_ms: float | None = None
    cost_usd: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None


class Item(msgspec.Struct, gc=False):
    """A case with the attempts of each model."""

    case: Case
    attempts: dict[str, list[Attempt]]


class Rerun(msgspec.Struct):
    """An extra call, made to confirm a fall or to measure noise. It is no part of the results or of any mean."""

    case_id: str
    input_hash: str
    model: str
    purpose: Literal["confirm", "noise"]
    status: Literal["success", "failed"]
    scores: dict[str, float | None]


class EarlyStop(msgspec.Struct):
    """The cases that a run left out, once its verdict could be predicted. ``seed`` gave the order of the cases."""

    seed: int
    cases_run: int
    cases_not_run: int
    not_run: list[str]


class RunFacts(msgspec.Struct, omit_defaults=True, kw_only=True):
    """What a run says of itself. ``evaluators`` gives the version of each dimension's evaluator."""

    target: str | None = None
    target_version: str | None = None
    labels: dict[str, str] = {}
    evaluators: dict[str, str] = {}
    lower_is_better: list[str] | None = None
    informational: list[str] = []
    seed: int | None = None
    reruns: list[Rerun] = []
    stopped_early: EarlyStop | None = None
    unfinished: str | None = None


def bench_report(items: Sequence[Item], *, name: str, type: str, scale: Scale | None, facts: RunFacts) -> Object:
    """The report as a JSON document. ``scale`` is the one that all dimensions share, without which is no overall."""
    rule = OverallRule(scale, frozenset(facts.lower_is_better or ()), frozenset(facts.informational))
    is_image = type in KINDS and KINDS[type].is_image
    names = {item.case.name for item in items}
    entries = [
        {
            **_case(item.case, item.case.name or _positional_id(position, names), is_image),
            "results": {model: _result(attempts, rule, is_image) for model, attempts in item.attempts.items()},
        }
        for position, item in enumerate(items, 1)
    ]
    attempts = [attempt for item in items for own in item.attempts.values() for attempt in own]
    models = list(dict.fromkeys(model for item in items for model in item.attempts))
    dimensions = list(dict.fromkeys(name for attempt in attempts for name in attempt.scores))
    summary = {
        model: _summary([entry["results"][model] for entry in entries if model in entry["results"]], dimensions)
        for model in models
    }
    overalls = [(model, each["overall_score"]) for model, each in summary.items() if "overall_score" in each]
    ranking = sorted(overalls, key=lambda pair: -pair[1])
    return {
        "version": "1.0",
        "goldframe_version": goldframe.__version__,
        "eval_type": "bench",
        "name": name,
        "created_at": max((attempt.started_at or "" for attempt in attempts), default="") or None,
        "type": type,
        "scale": scale,
        "config": {"models": models, "dimensions": dimensions, "metrics": [], "pipeline": type},
        "items": entries,
        "summary": summary,
        "ranking": ranking,
        "winner": ranking[0][0] if ranking else None,
        **msgspec.to_builtins(facts),
    }


def _positional_id(position: int, taken: Container[str | None]) -> str:
    """evaly wants an id on every item, and readers know that one of this form is made up."""
    return next(made for width in count(3) if (made := f"item-{position:0{width}d}") not in taken)


def _case(case: Case, item_id: str, is_image: bool) -> Object:
    is_evaly_input = is_image and isinstance(case.input, dict)
    shown = {key: case.input.get(key) for key in ("prompt", "image_url", "instruction") if is_evaly_input}
    fields = {
        "item_id": item_id,
        **(shown if is_evaly_input else {"prompt": case.text}),
        "ground_truth": case.ground_truth,
        "tags": case.tags,
        "metadata": case.metadata,
        "extra": case.extra or None,
    }
    return _without_nulls(fields) | {"input": case.input}


def _result(attempts: Sequence[Attempt], rule: OverallRule, is_image: bool) -> Object:
    """The standard fields hold the means of the attempts, and the output of the first one that gave any."""
    answered = [attempt for attempt in attempts if attempt.error is None]
    first = (answered or attempts)[0]
    scores, means = {}, {}
    for name in first.scores:
        own = [attempt.scores[name] for attempt in answered if name in attempt.scores]
        # evaly cannot read a null score, so those stay in the attempts.
        if given := [each for each in own if each.score is not None]:
            means[name] = _mean(each.score for each in given)
            scores[name] = {"score": means[name], "explanation": given[0].explanation}
        elif any(each.verdict != "not_applicable" for each in own):
            means[name] = None
    # Only an image model's output names a picture. From any other, `image_url` is text that nobody should fetch.
    image = first.output.get("image_url") if is_image and isinstance(first.output, dict) else None
    return {
        **_attempt(first, rule),
        **({"image_url": image} if isinstance(image, str) else {}),
        "generation_time_ms": _mean(attempt.latency_ms for attempt in attempts),
        "generation_cost_usd": _mean(attempt.cost_usd for attempt in attempts),
        "scores": scores,
        # In this format a result with no scores has an overall of 0, which readers know not to count.
        "overall_score": rule.overall(means) if scores else 0.0,
        "attempts": [_attempt(attempt, rule) for attempt in attempts],
    }


def _attempt(attempt: Attempt, rule: OverallRule) -> Object:
    applicable = {name: each.score for name, each in attempt.scores.items() if each.verdict != "not_applicable"}
    failed = {"status": "failed", "error": attempt.error}
    return {
        **({"status": "success", "output": attempt.output} if attempt.error is None else failed),
        "generation_time_ms": attempt.latency_ms,
        "generation_cost_usd": attempt.cost_usd,
        **_without_nulls({"input_tokens": attempt.input_tokens, "output_tokens": attempt.output_tokens}),
        "scores": attempt.scores,
        "overall_score": rule.overall(applicable),
    }


def _summary(results: Sequence[Object], dimensions: Sequence[str]) -> Object:
    scored = [result for result in results if result["scores"]]
    means = {
        name: _mean(result["scores"][name]["score"] for result in scored if name in result["scores"])
        for name in dimensions
    }
    overall = _mean(result["overall_score"] for result in scored)
    costs = [attempt["generation_cost_usd"] for result in results for attempt in result["attempts"]]
    return {
        # `evaly compare` cannot read a null here.
        **({} if overall is None else {"overall_score": round(overall, 4)}),
        "dimension_averages": {name: round(mean, 4) for name, mean in means.items() if mean is not None},
        "sample_count": len(scored),
        "total_items": len(results),
        "total_generation_cost_usd": round(sum(filter(None, costs)), 8) if any(costs) else None,
    }


def _without_nulls(fields: Mapping[str, Any]) -> Object:
    return {key: value for key, value in fields.items() if value is not None}


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None
