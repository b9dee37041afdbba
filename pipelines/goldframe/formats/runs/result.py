"""Adds another tool's cases, results and scores to the tables, within the rules of their schemas."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
import polars as pl

from goldframe.formats.rows import Rows
from goldframe.formats.runs.fields import as_amount, as_count
from goldframe.model.identity import numbered

log = logging.getLogger(__name__)

sorted_json = msgspec.json.Encoder(order="sorted").encode


class ToolScore(NamedTuple):
    """One row of ``scores``. A ``value`` of None means that the result was not scored in this dimension."""

    value: float | None
    verdict: str | None = None
    reason: str | None = None


class RunRows:
    """Collects the rows of a run, in which a case comes again for each model and attempt."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._positions: dict[bytes, int] = {}
        self._attempts: dict[tuple[int, str | None], int] = {}

    def case(self, key: Any, **columns: Any) -> int:
        """Gives the position of the case that ``key`` stands for, adding the case if it is new."""
        encoded = sorted_json(key)
        if encoded not in self._positions:
            self._positions[encoded] = self.rows.case(**columns)
        return self._positions[encoded]

    def result(
        self,
        position: int,
        model: str | None,
        scores: Mapping[str, ToolScore],
        *,
        output: Any = None,
        error: str | None = None,
        overall: float | msgspec.UnsetType | None = msgspec.UNSET,
        started_at: datetime | None = None,
        latency_ms: Any = None,
        cost_usd: Any = None,
        input_tokens: Any = None,
        output_tokens: Any = None,
    ) -> None:
        """Adds the next attempt. One with an ``error`` has failed, and loses any zeros that the tool gave for that.

        Scores of different scales have no mean, so where the tool has no ``overall`` only a lone score stands in.
        """
        if error is not None:
            scores, overall = dict.fromkeys(scores, ToolScore(None)), None
        elif overall is msgspec.UNSET:
            overall = next(iter(scores.values())).value if len(scores) == 1 else None
        is_scored = overall is not None or any(score.value is not None for score in scores.values())
        attempt = self._attempts[position, model] = self._attempts.get((position, model), 0) + 1
        add = self.rows.add
        add(
            "results",
            position,
            model=model,
            attempt=attempt,
            status="failed" if error is not None else "success" if is_scored else "unscored",
            output=output,
            error=error,
            overall=overall,
            started_at=started_at,
            latency_ms=as_amount(latency_ms),
            cost_usd=as_amount(cost_usd),
            input_tokens=as_count(input_tokens),
            output_tokens=as_count(output_tokens),
        )
        for name, (value, verdict, why) in scores.items():
            add(
                "scores",
                position,
                model=model,
                attempt=attempt,
                dimension=name,
                score=value,
                verdict=verdict,
                reason=why,
            )


def report_unread(rows: Rows, file: str | None, descriptions: Iterable[str]) -> None:
    """Warns of scores that were not understood, and lists them in the header, which keeps a verdict from passing."""
    for description in descriptions:
        extra = rows.header["extra"] = rows.header.get("extra") or {}
        if description not in (listed := extra.setdefault("unread_scores", [])):
            listed.append(description)
            log.warning("%s: no score was read for %s.", file, description)


def report_unfinished(rows: Rows, file: str, evidence: str) -> None:
    """Warns that a file holds only part of its run, and says so in the header, which keeps a gate from passing."""
    rows.header["extra"] = (rows.header.get("extra") or {}) | {"unfinished": evidence}
    log.warning("%s: the run did not finish, or the file was cut short: %s.", file, evidence)


def mean_score(scores: Sequence[ToolScore]) -> ToolScore:
    """Combines the scores that several judges or spans gave one result under one name."""
    values = [score.value for score in scores if score.value is not None]
    verdicts = {score.verdict for score in scores}
    reasons = dict.fromkeys(score.reason for score in scores if score.reason)
    return ToolScore(
        sum(value / len(values) for value in values) if values else None,
        "fail" if "fail" in verdicts else "pass" if verdicts == {"pass"} else None,
        "\n".join(reasons) or None,
    )


def pooled_share(checks: Sequence[bool], checks_per_case: float) -> ToolScore:
    """Scores a case so that the mean over all cases is the share of all their checks that passed."""
    passed = sum(checks)
    return ToolScore(passed / checks_per_case, None, f"{passed} of {len(checks)} passed.")


def shared_names(cases: Iterable[tuple[str | None, Any]]) -> set[str | None]:
    """Finds the names that stand for more than one case, and so identify none."""
    pairs = {(name, sorted_json(content)) for name, content in cases}
    return {name for name, count in Counter(name for name, _ in pairs).items() if count > 1}


def distinct(names: Iterable[str]) -> list[str]:
    """The names, where one that is taken becomes ``NAME#2``."""
    listed = list(names)
    return listed if len(set(listed)) == len(listed) else numbered(pl.Series(listed)).to_list()
