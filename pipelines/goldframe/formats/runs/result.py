"""One result and its scores, as every tool's reader hands them to the tables."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from goldframe.formats.rows import Rows
from goldframe.formats.values import as_score


class Score(NamedTuple):
    value: float | None
    passed: bool | None = None
    reason: str | None = None


_VERDICTS = {True: "pass", False: "fail", None: None}


def add_result(
    rows: Rows,
    position: int,
    model: str | None,
    scores: Mapping[str, Score],
    *,
    attempt: int = 1,
    error: str | None = None,
    overall: float | None = None,
    **columns: Any,
) -> None:
    """A result with an ``error`` has failed, and loses any zeros that the tool gave it for that.

    Scores of different scales have no mean, so without the tool's own ``overall`` only a lone score stands for it.
    """
    if error is not None:
        scores, overall = dict.fromkeys(scores, Score(None)), None
    elif overall is None and len(scores) == 1:
        overall = next(iter(scores.values())).value
    is_scored = any(score.value is not None for score in scores.values())
    status = "failed" if error is not None else "success" if is_scored else "unscored"
    rows.add("results", position, model=model, attempt=attempt, status=status, error=error, overall=overall, **columns)
    for dimension, (value, passed, reason) in scores.items():
        rows.add(
            "scores",
            position,
            model=model,
            attempt=attempt,
            dimension=dimension,
            score=value,
            verdict=_VERDICTS[passed],
            reason=reason,
        )


def distinct(scores: Iterable[tuple[str, Score]]) -> dict[str, Score]:
    """Scores by name. One whose name is taken becomes ``NAME#2``."""
    named: dict[str, Score] = {}
    seen: dict[str, int] = {}
    for name, score in scores:
        seen[name] = seen.get(name, 0) + 1
        named[name if seen[name] == 1 else f"{name}#{seen[name]}"] = score
    return named


def as_number(value: Any) -> float | None:
    """A score, where true and false are 1 and 0."""
    return float(value) if type(value) is bool else as_score(value)


def as_count(value: Any) -> int | None:
    number = as_score(value)
    return int(number) if number is not None and 0 <= number < 2**53 else None


def as_milliseconds(seconds: Any) -> float | None:
    number = as_score(seconds)
    return None if number is None else number * 1000


def as_time(value: Any) -> datetime | None:
    """An ISO 8601 time in UTC, which is also the zone of one that names none."""
    try:
        time = datetime.fromisoformat(value)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        return None


def present(**fields: Any) -> dict[str, Any] | None:
    """The fields that hold something, or None if none does."""
    return {key: value for key, value in fields.items() if value not in (None, "", [], {})} or None
