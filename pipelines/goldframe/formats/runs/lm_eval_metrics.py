"""Turns the values that lm-evaluation-harness logs for each document into scores whose means are its own totals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from goldframe.formats.runs.fields import as_number
from goldframe.formats.runs.result import ToolScore, pooled_share
from goldframe.formats.values import only

# These are computed from the log-likelihoods of all documents, and each document logs its own under their name.
_PERPLEXITIES = ("perplexity", "word_perplexity", "byte_perplexity", "bits_per_byte")
_LOG_LIKELIHOOD = "log_likelihood"
_WORDS = {"True": 1.0, "False": 0.0}  # The harness writes NumPy's booleans as text.


@dataclass(frozen=True)
class MetricColumn:
    """One metric's score for each document. ``version`` tells how they were weighted, if they were."""

    name: str
    scores: list[ToolScore]
    version: str | None = None


def metric_column(metric: str, values: Sequence[Any]) -> MetricColumn | None:
    """Converts a metric's logged values to scores. None for one such as corpus BLEU, which no document has."""
    known = [value for value in values if value is not None]
    if metric in _PERPLEXITIES:
        logged = (value[0] if type(value) is list and value else value for value in values)
        return MetricColumn(_LOG_LIKELIHOOD, [ToolScore(as_number(value)) for value in logged])
    if only(known, int, float, bool, str):
        numbers = [_WORDS.get(value, as_number(value)) for value in values]
        return (
            MetricColumn(metric, list(map(ToolScore, numbers)))
            if numbers.count(None) == len(values) - len(known)
            else None
        )
    if not only(known, list):
        return None
    if metric == "brier_score":
        briers = list(map(_brier_score, values))
        return (
            MetricColumn(metric, list(map(ToolScore, briers)))
            if briers.count(None) == len(values) - len(known)
            else None
        )
    if any(known) and all(only(value, bool) for value in known):
        checks_per_case = sum(map(len, known)) / len(known)
        scores = [ToolScore(None) if value is None else pooled_share(value, checks_per_case) for value in values]
        return MetricColumn(metric, scores, f"{checks_per_case:.6g} checks per document")
    return None


def _brier_score(logged: Any) -> float | None:
    match logged:
        case [int(gold), str(printed)]:  # As NumPy prints an array, to eight decimals.
            return _brier_score([gold, printed.strip("[]").split()])
        case [int(gold), list(probabilities)]:
            numbers = [number for number in map(as_number, probabilities) if number is not None and 0 <= number <= 1]
            if len(numbers) == len(probabilities):
                return math.fsum((number - (index == gold)) ** 2 for index, number in enumerate(numbers))
    return None
