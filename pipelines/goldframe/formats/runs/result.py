"""Results and their scores, as every tool's reader hands them to the tables."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec

from goldframe.formats.rows import Rows

_sorted_json = msgspec.json.Encoder(order="sorted").encode


class Score(NamedTuple):
    value: float | None
    verdict: str | None = None
    reason: str | None = None


class Run:
    """Gathers a tool's rows, in which a case comes again for each model and attempt."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._positions: dict[bytes, int] = {}
        self._attempts: Counter[tuple[int, str | None]] = Counter()

    def case(self, key: Any, **columns: Any) -> int:
        """The position of the case that ``key`` stands for, which is added if it is new."""
        encoded = _sorted_json(key)
        if encoded not in self._positions:
            self._positions[encoded] = self.rows.case(**columns)
        return self._positions[encoded]

    def result(
        self,
        position: int,
        model: str | None,
        scores: Mapping[str, Score],
        *,
        error: str | None = None,
        overall: float | None = None,
        **columns: Any,
    ) -> None:
        """Adds the next attempt. One with an ``error`` has failed, and loses any zeros that the tool gave for that.

        Scores of different scales have no mean, so only a lone score can stand in for the tool's own ``overall``.
        """
        if error is not None:
            scores, overall = dict.fromkeys(scores, Score(None)), None
        elif overall is None and len(scores) == 1:
            overall = next(iter(scores.values())).value
        is_scored = any(score.value is not None for score in scores.values())
        status = "failed" if error is not None else "success" if is_scored else "unscored"
        self._attempts[position, model] += 1
        key = {"model": model, "attempt": self._attempts[position, model]}
        self.rows.add("results", position, **key, status=status, error=error, overall=overall, **columns)
        for name, (value, verdict, reason) in scores.items():
            self.rows.add("scores", position, **key, dimension=name, score=value, verdict=verdict, reason=reason)


def shared_names(cases: Iterable[tuple[str | None, Any]]) -> set[str | None]:
    """The names that stand for more than one case, and so identify none."""
    distinct = {(name, _sorted_json(content)) for name, content in cases}
    return {name for name, count in Counter(name for name, _ in distinct).items() if count > 1}


def numbered(names: Iterable[str]) -> list[str]:
    """The names, where one that is taken becomes ``NAME#2``."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return distinct
