"""What an evaluator returns, and helpers for the usual checks."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from goldframe.io.text import shortened

Feedback = Sequence[Mapping[str, Any]]


class _Implied(float):
    """A confidence that nobody stated: the one that Output gives to that kind of result."""


_SURE, _JUDGED, _FAILED = _Implied(1), _Implied(0.9), _Implied(0)


@dataclass(frozen=True)
class Verdict:
    """A value with its reasons: true or false; "pass", "partial" or "fail"; a number; a label; or None.

    Each item of ``feedback`` has an ``issue``, and may have a ``suggestion``, a ``reference`` and a ``priority``.
    """

    value: bool | float | str | None
    reasoning: str | None = None
    confidence: float = _SURE
    feedback: Feedback = ()

    @property
    def states_confidence(self) -> bool:
        """Whether the evaluator chose the confidence itself."""
        return not isinstance(self.confidence, _Implied)

    def __bool__(self) -> bool:
        # Otherwise `a and b` would quietly give b, whatever a had found.
        if self.value is True or self.value == "pass":
            return True
        if self.value is False or self.value in ("partial", "fail"):
            return False
        raise TypeError("This Verdict is neither true nor false. Compare its .value.")

    @classmethod
    def not_applicable(cls, reason: str | None = None) -> Self:
        """The evaluator has nothing to say about this case. It gives no score, and neither passes nor fails it."""
        return cls(None, reason)

    @classmethod
    def pass_(cls, reason: str | None = None) -> Self:
        return cls("pass", reason)

    @classmethod
    def partial(cls, confidence: float, reason: str | None = None, feedback: Feedback = ()) -> Self:
        return cls("partial", reason, confidence, feedback)

    @classmethod
    def fail(cls, reason: str, feedback: Feedback = ()) -> Self:
        return cls("fail", reason, _FAILED, feedback)

    @classmethod
    def score(cls, value: float, reason: str | None = None) -> Self:
        return cls(_given(value), reason, _JUDGED)

    @classmethod
    def label(cls, value: str, reason: str | None = None) -> Self:
        return cls(_given(value), reason, _JUDGED)

    @classmethod
    def from_judge(cls, answer: Mapping[str, Any]) -> Self:
        """From a judge's ``{"verdict": ..., "reasoning": ...}``."""
        return cls(_given(answer["verdict"]), answer.get("reasoning"), _JUDGED)

    @classmethod
    def equals(cls, actual: Any, expected: Any) -> Self:
        """Equal as JSON values: 1 is 1.0 but neither "1" nor true, and lists and objects go by their content."""
        return cls._check(_same(actual, expected), "{}", actual, expected=expected)

    @classmethod
    def close_to(cls, actual: float, expected: float, tolerance: float) -> Self:
        return cls._check(abs(actual - expected) <= tolerance, f"{{}} ± {tolerance}", actual, expected=expected)

    @classmethod
    def gt(cls, actual: float, threshold: float) -> Self:
        return cls._check(actual > threshold, "more than {}", actual, expected=threshold)

    @classmethod
    def gte(cls, actual: float, threshold: float) -> Self:
        return cls._check(actual >= threshold, "at least {}", actual, expected=threshold)

    @classmethod
    def lt(cls, actual: float, threshold: float) -> Self:
        return cls._check(actual < threshold, "less than {}", actual, expected=threshold)

    @classmethod
    def lte(cls, actual: float, threshold: float) -> Self:
        return cls._check(actual <= threshold, "at most {}", actual, expected=threshold)

    @classmethod
    def in_range(cls, actual: float, low: float, high: float) -> Self:
        """Both ends are in the range."""
        return cls._check(low <= actual <= high, f"from {low} to {{}}", actual, expected=high)

    @classmethod
    def contains(cls, text: str, part: str) -> Self:
        return cls._check(part in text, "text that contains {}", text, expected=part)

    @classmethod
    def matches(cls, text: str, pattern: str | re.Pattern[str]) -> Self:
        """The Python regular expression is found anywhere in the text."""
        return cls._check(re.search(pattern, text) is not None, "text that matches {}", text, expected=pattern)

    @classmethod
    def includes_all(cls, actual: Sequence[Any], expected: Iterable[Any]) -> Self:
        missing = [wanted for wanted in expected if not _is_among(wanted, actual)]
        return cls._check(not missing, "a list that also has {}", actual, expected=missing)

    @classmethod
    def includes_any(cls, actual: Sequence[Any], expected: Sequence[Any]) -> Self:
        found = any(_is_among(wanted, actual) for wanted in expected)
        return cls._check(found, "a list with any of {}", actual, expected=expected)

    @classmethod
    def is_true(cls, actual: Any) -> Self:
        return cls.equals(actual, True)

    @classmethod
    def is_false(cls, actual: Any) -> Self:
        return cls.equals(actual, False)

    @classmethod
    def _check(cls, holds: bool, wanted: str, actual: Any, *, expected: Any) -> Self:
        if holds:
            return cls(True)
        return cls(False, f"Expected {wanted.format(shortened(repr(expected)))}, got {shortened(repr(actual))}.")


def _given(value: float | str | None) -> float | str:
    """Refuses a judge's missing answer, which would otherwise be taken for "does not apply"."""
    if value is None:
        raise ValueError("The value is None. Return Verdict.not_applicable() if the evaluator does not apply.")
    return value


def _same(left: Any, right: Any) -> bool:
    if isinstance(left, Mapping) and isinstance(right, Mapping):
        return left.keys() == right.keys() and all(_same(value, right[key]) for key, value in left.items())
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        return len(left) == len(right) and all(map(_same, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _is_among(wanted: Any, values: Iterable[Any]) -> bool:
    return any(_same(wanted, value) for value in values)
