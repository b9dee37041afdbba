"""Writes trials as a report: evalytic's bench format, with inputs, outputs and attempts added."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import count, groupby
from pathlib import Path
from typing import Any

import goldframe
from goldframe.errors import UsageError
from goldframe.formats.evaly.kinds import KINDS
from goldframe.io.paths import StrPath
from goldframe.model.case import Case
from goldframe.operations.running.judgement import Judgement, Scale
from goldframe.operations.running.runner import Trial

Object = dict[str, Any]

_UNIT: Scale = (0, 1)
_OTHER_FORMATS = (".html", ".htm", ".md", ".xml", ".csv", ".tsv", ".jsonl", ".yml", ".yaml", ".parquet", ".xlsx")


def check_name(path: StrPath) -> None:
    """JSON in a file named as something else would be misread, by goldframe too."""
    if (suffix := Path(path).suffix.lower()) in _OTHER_FORMATS:
        raise UsageError(f"-o writes a JSON report, and {path} ends in {suffix}. Give it a name that ends in .json.")


def common_scale(trials: Sequence[Trial], declared: Mapping[str, Scale | None], usual: Scale | None) -> Scale | None:
    """The scale that every dimension is on, if there is one. ``usual`` is the dataset's."""
    scores, expected = defaultdict(list), defaultdict(list)
    for trial in trials:
        for name, judgement in trial.judgements.items():
            if judgement.score is not None:
                scores[name].append(judgement.score)
        for name, score in (trial.case.expected or {}).items():
            expected[name].append(score)
    scales = {name: _scale_of(own, expected[name], declared.get(name), usual) for name, own in scores.items()}
    shared = set(scales.values()) or {usual}
    return shared.pop() if len(shared) == 1 else None


def _scale_of(scores: list[float], expected: list[float], declared: Scale | None, usual: Scale | None) -> Scale | None:
    if declared:
        # evaly calls its judges' scale of 1 to 5 a scale of 0 to 5, and datasets follow it.
        return (0 if declared[0] == 1 else declared[0], declared[1])
    if min(scores) >= 0 and max(scores + expected) <= 1:
        return _UNIT
    return usual if usual and usual[0] <= min(scores) and max(scores) <= usual[1] else None


def build_report(trials: Sequence[Trial], *, name: str, type: str, scale: Scale | None) -> Object:
    """The trials of a case must be together, and within them those of a model."""
    items = []
    names = {trial.case.name for trial in trials}
    for position, (_, group) in enumerate(groupby(trials, lambda trial: id(trial.case)), 1):
        own = list(group)
        results = {model: _result(list(each), scale) for model, each in groupby(own, lambda trial: trial.model)}
        item_id = own[0].case.name or _positional_id(position, names)
        items.append({**_item(own[0].case, item_id, type), "results": results})
    models = list(dict.fromkeys(trial.model for trial in trials))
    dimensions = list(dict.fromkeys(name for trial in trials for name in trial.judgements))
    summary = {model: _summary([item["results"][model] for item in items], dimensions) for model in models}
    overalls = [(model, each["overall_score"]) for model, each in summary.items() if "overall_score" in each]
    ranking = sorted(overalls, key=lambda pair: -pair[1])
    return {
        "version": "1.0",
        "goldframe_version": goldframe.__version__,
        "eval_type": "bench",
        "name": name,
        "created_at": max((trial.run.started_at or "" for trial in trials if trial.run), default="") or None,
        "type": type,
        "scale": scale,
        "config": {"models": models, "dimensions": dimensions, "metrics": [], "pipeline": type},
        "items": items,
        "summary": summary,
        "ranking": ranking,
        "winner": ranking[0][0] if ranking else None,
    }


def _positional_id(position: int, taken: Container[str | None]) -> str:
    """evaly wants an id on every item, and readers know that one of this form is made up."""
    return next(made for width in count(3) if (made := f"item-{position:0{width}d}") not in taken)


def _item(case: Case, item_id: str, type: str) -> Object:
    is_image = type in KINDS and KINDS[type].is_image and isinstance(case.input, dict)
    fields = {
        "item_id": item_id,
        **{key: case.input.get(key) for key in ("prompt", "image_url", "instruction") if is_image},
        **({} if is_image else {"prompt": case.text}),
        "ground_truth": case.ground_truth,
        "tags": case.tags,
        "metadata": case.metadata,
    }
    return {key: value for key, value in fields.items() if value is not None} | {"input": case.input}


def _result(trials: Sequence[Trial], scale: Scale | None) -> Object:
    """The standard fields hold the means of the attempts, and the output of the first one that gave any."""
    attempts = [_attempt(trial, scale) for trial in trials]
    answered = [attempt for attempt in attempts if attempt["status"] == "success"]
    first = (answered or attempts)[0]
    scores = {}
    for name in first["scores"]:
        # evaly cannot read a null score, so those stay in the attempts.
        if given := [
            each["scores"][name] for each in answered if each["scores"].get(name, {}).get("score") is not None
        ]:
            scores[name] = {"score": _mean(score["score"] for score in given), "explanation": given[0]["explanation"]}
    overall = _overall(scores, scale) if len(scores) == len(first["scores"]) else None
    return {
        **first,
        **({"image_url": image} if isinstance(image := _field(first.get("output"), "image_url"), str) else {}),
        **{key: _mean(each[key] for each in attempts) for key in ("generation_time_ms", "generation_cost_usd")},
        "scores": scores,
        # In this format a result with no scores has an overall of 0, which readers know not to count.
        "overall_score": overall if scores else 0.0,
        "attempts": attempts,
    }


def _attempt(trial: Trial, scale: Scale | None) -> Object:
    cost = _field(trial.output, "cost_usd")
    scores = {name: _score(judgement) for name, judgement in trial.judgements.items()}
    return {
        **(
            {"status": "failed", "error": trial.error} if trial.error else {"status": "success", "output": trial.output}
        ),
        "generation_time_ms": trial.run and trial.run.latency_ms,
        "generation_cost_usd": cost if type(cost) in (int, float) else None,
        "scores": scores,
        "overall_score": _overall(scores, scale),
    }


def _field(output: Any, key: str) -> Any:
    return output.get(key) if isinstance(output, dict) else None


def _score(judgement: Judgement) -> Object:
    details = {"verdict": judgement.verdict, "confidence": judgement.confidence, "feedback": judgement.feedback}
    return {
        "score": judgement.score,
        "explanation": judgement.reasoning,
        **({"label": judgement.value} if isinstance(judgement.value, str) else {}),
        **{key: value for key, value in details.items() if value is not None},
    }


def _overall(scores: Mapping[str, Object], scale: Scale | None) -> float | None:
    values = [score["score"] for score in scores.values()]
    return _mean(values) if scale and None not in values else None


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


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None
