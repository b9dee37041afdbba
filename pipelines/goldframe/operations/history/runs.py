"""Puts the runs of a history in order, and chooses the model of each."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from goldframe.errors import SourceError, UsageError, suggest
from goldframe.io.text import counted, shortened
from goldframe.model.tables import Header

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DatedRun:
    """A source with results, the model that is followed in it, and its own date if it has one."""

    header: Header
    model: str
    date: datetime | None

    def stated(self, key: str) -> Any:
        """What the run says of itself under ``key``, such as its ``labels``."""
        return self.header.extra_keys.get(key)

    @property
    def settings(self) -> dict[str, str]:
        """The model, target, labels and evaluators' versions, under the names that messages give them."""
        found = {"model": self.model, "target": self.stated("target")}
        for key, noun in (("labels", "label"), ("evaluators", "evaluator")):
            if isinstance(entries := self.stated(key), dict):
                found |= {f"{noun} {name}": value for name, value in entries.items()}
        return {name: str(value) for name, value in found.items() if value is not None}


def in_order(headers: Sequence[Header], first_results: Mapping[str, datetime], model: str | None) -> list[DatedRun]:
    """The runs by date or, unless all have one, by name. ``first_results`` dates those whose header does not."""
    runs = [
        DatedRun(header, model or header.models[0], _date(header.created_at) or first_results.get(header.source))
        for header in _with_model(headers, model)
    ]
    runs.sort(key=lambda run: _natural(run.header.source))
    if undated := [run.header.source for run in runs if run.date is None]:
        if len(undated) < len(runs):
            log.warning("%s has no date, so all runs are in the order of their names.", undated[0])
        return runs
    return sorted(runs, key=lambda run: run.date or datetime.min)


def differences(before: DatedRun, after: DatedRun) -> Iterator[str]:
    """Says which settings differ between two runs, as in ``label prompt: v1 → v2``."""
    old, new = before.settings, after.settings
    for name in old | new:
        if old.get(name) != new.get(name):
            yield f"{name}: {shortened(old.get(name, 'none'), 40)} → {shortened(new.get(name, 'none'), 40)}"


def named_by_any(runs: Sequence[DatedRun], key: str) -> set[str]:
    """The dimensions that any run lists under ``key``, such as ``lower_is_better``."""
    return {str(name) for run in runs if isinstance(names := run.stated(key), list) for name in names}


def _with_model(headers: Sequence[Header], model: str | None) -> list[Header]:
    runs = [header for header in headers if header.holds != "cases" or header.models]
    if not any(header.models for header in runs):
        raise SourceError("None of the sources holds results. Give reports, or other files with a run's scores.")
    if model is None and (mixed := next((header for header in runs if len(header.models) > 1), None)):
        raise UsageError(f"{mixed.source} has several models. Choose one with --model: {', '.join(mixed.models)}.")
    kept = [header for header in runs if (model in header.models if model else header.models)]
    if not kept:
        models = dict.fromkeys(name for header in runs for name in header.models)
        raise UsageError(f"No run has the model '{model}'. {suggest(str(model), models)}")
    if passed_over := [header.source for header in headers if header not in kept]:
        wanted = f"results of {model}" if model else "results"
        log.info("Passed over %s with no %s, such as %s.", counted(len(passed_over), "source"), wanted, passed_over[0])
    return kept


def _date(text: str | None) -> datetime | None:
    # Tools that put the time in a file's name write it as 09-30-00.
    text = re.sub(r"(?<=[T _]\d\d)-(\d\d)-(?=\d\d)", r":\1:", text or "")
    try:
        date = datetime.fromisoformat(text)
    except ValueError:
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)


def _natural(name: str) -> list[str | int]:
    """A sort key under which run-9 comes before run-10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name))]
