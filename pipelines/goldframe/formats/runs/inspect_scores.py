"""Converts Inspect's scores: those of one epoch, and those that its reducers made of all of a sample's epochs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from goldframe.formats.runs.fields import as_number
from goldframe.formats.runs.result import ToolScore
from goldframe.formats.values import as_name

_GRADES = {"C": (1.0, "pass"), "P": (0.5, "partial"), "I": (0.0, "fail"), "N": (0.0, "fail")}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_NO_GRADE = "Grade not found in model output"  # Older releases score such a reply of the judge as incorrect.


class InspectScore(msgspec.Struct, gc=False):
    value: Any = None
    explanation: Any = None
    sample_id: int | str | None = None


class Reduction(msgspec.Struct):
    """What one reducer made of one scorer's epochs, for each sample."""

    scorer: str
    samples: list[InspectScore]
    reducer: str | None = None

    @property
    def is_mean(self) -> bool:
        return self.reducer in (None, "mean")


class Scorers:
    """Converts a log's scores to dimensions. It notes each one's reducer, and those with values that are no scores."""

    def __init__(self) -> None:
        self.reducers: dict[str, str] = {}
        self.unread: dict[str, Any] = {}

    def of_epoch(self, scores: Mapping[str, InspectScore]) -> dict[str, ToolScore]:
        found: dict[str, ToolScore] = {}
        for scorer, score in scores.items():
            found |= self._dimensions(scorer, score, "mean")
        return found

    def by_sample(self, reductions: Sequence[Reduction]) -> dict[int | str | None, dict[str, ToolScore]]:
        """The reduced scores of each sample. With several reducers, all but the mean are ``SCORER/REDUCER``."""
        has_several = len({each.reducer or "mean" for each in reductions}) > 1
        found: dict[int | str | None, dict[str, ToolScore]] = defaultdict(dict)
        for each in reductions:
            name = f"{each.scorer}/{each.reducer}" if has_several and not each.is_mean else each.scorer
            for score in each.samples:
                found[score.sample_id] |= self._dimensions(name, score, each.reducer or "mean")
        return found

    def _dimensions(self, scorer: str, score: InspectScore, reducer: str) -> dict[str, ToolScore]:
        reason = as_name(score.explanation)
        values = {scorer: score.value}
        if isinstance(score.value, dict):
            values = {f"{scorer}.{key}": value for key, value in score.value.items()}
        elif reason and reason.startswith(_NO_GRADE):
            values[scorer] = None
        self.reducers |= dict.fromkeys(values, reducer)
        return {name: self._score(name, value, reason) for name, value in values.items()}

    def _score(self, dimension: str, value: Any, reason: str | None) -> ToolScore:
        """As Inspect converts it, except that a value that is no number is unscored, where Inspect counts a zero."""
        if type(value) is str and value in _GRADES:
            return ToolScore(*_GRADES[value], reason)
        number = _WORDS.get(value.lower(), as_number(value)) if type(value) is str else as_number(value)
        if number is None and value is not None:
            self.unread.setdefault(dimension, value)
        return ToolScore(number, None, reason)
