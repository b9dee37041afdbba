"""Turns the values that lm-evaluation-harness logs for each document into scores whose means are its own totals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from goldframe.formats.runs.fields import as_number
from goldframe.formats.runs.result import Score, pooled_share
from goldframe.formats.values import only

# These are computed from the log-likelihoods of all documents, and each document logs its own under their name.
_PERPLEXITIES = ("perplexity", "word_perplexity", "byte_perplexity", "bits_per_byte")
_LOG_LIKELIHOOD = "log_likelihood"
_WORDS = {"True": 1.0, "False": 0.0}  # The harness writes NumPy's booleans as text.


@dataclass(frozen=True)
class Column:
    """One metric's score for each document. ``version`` tells how they were weighted, if they were."""

    name: str
    scores: list[Score]
    version: str | None = None


def column_of(metric: str, values: Sequence[Any]) -> Column | None:
    """None for a metric such as corpus BLEU or F1, which has no score for one document."""
    known = [value for value in values if value is not None]
    if metric in _PERPLEXITIES:
        logged = (value[0] if type(value) is list and value else value for value in values)
        return Column(_LOG_LIKELIHOOD, [Score(as_number(value)) for value in logged])
    if only(known, int, float, bool, str):
        numbers = [_WORDS.get(value, as_number(value)) for value in values]
        return Column(metric, list(map(Score, numbers))) if numbers.count(None) == len(values) - len(known) else None
    if not only(known, list):
        return None
    if metric == "brier_score":
        briers = list(map(_brier_score, values))
        return Column(metric, list(map(Score, briers))) if briers.count(None) == len(values) - len(known) else None
    if any(known) and all(only(value, bool) for value in known):
        checks_per_case = sum(map(len, known)) / len(known)
        scores = [Score(None) if value is None else pooled_share(value, checks_per_case) for value in values]
        return Column(metric, scores, f"{checks_per_case:.6g} checks per document")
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
