"""``dataset from-bench --update``: accepts a run's scores into an existing golden set."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from goldframe.errors import UsageError
from goldframe.formats.document import Document
from goldframe.formats.evaly.items import scores_key
from goldframe.formats.evaly.kinds import container_of
from goldframe.io import files, jsontext
from goldframe.io.text import counted
from goldframe.model.options import Reading, Sources
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.tables import Tables
from goldframe.operations.curation.diff import NEED, Diff, differences
from goldframe.operations.datasets.editing import read_editable, rewrite
from goldframe.operations.golden.selection import Criteria, LeftOut, Selection, select_golden

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Updated(Outcome):
    path: str
    model: str
    left_out: LeftOut
    diff: Diff

    def to_json(self) -> Any:
        return {"path": self.path, "model": self.model, "left_out": self.left_out, **self.diff.to_json()}

    def describe(self) -> Iterator[Block]:
        yield from self.diff.describe()
        yield Line(f"Updated {self.path} with the scores of {self.model}.", "good")
        if str(self.left_out):
            yield Line(f"Left out: {self.left_out}", "warning")


def update_golden(path: str, reports: Sources, criteria: Criteria, reading: Reading) -> Updated:
    with files.locked(path):
        before = read_editable(path, NEED)
        recorded = before.header.extra or {}
        criteria = Criteria(
            criteria.model or recorded.get("source_model"),
            recorded.get("min_score") if criteria.min_score is None else criteria.min_score,
            criteria.where,
            criteria.human_scores or recorded.get("human_scores") is True,
        )
        taken = select_golden(reports, criteria, reading, onto=before)
        if recorded.get("where") and not criteria.where:
            # SQL in a data file is never run, so the set takes in new cases only when --where is given again.
            count = before.count()
            taken = replace(taken, items={at: item for at, item in taken.items.items() if at <= count})
            log.info("%s was made with --where, so no new case joins it. Give the condition again to add them.", path)
        _refuse_mixture(before, taken)
        document = Document(path)
        rewrite(document, _accepting(document.value, taken))
        after = read_editable(path, NEED)
    if recorded.get("calibration") and taken.calibration is None:
        log.warning("%s is no longer calibrated: one run does not show the noise. Update it from several.", path)
    return Updated(path, taken.model, taken.left_out, differences(before, after))


def _refuse_mixture(before: Tables, taken: Selection) -> None:
    usual = (before.header.extra or {}).get("source_model")
    scored = before.cases.join(before.expected, on="case_id", how="semi")["position"]
    if usual not in (None, taken.model) and (left := len(set(scored) - taken.items.keys())):
        raise UsageError(
            f"{before.header.source} holds the scores of {usual}, and {counted(left, 'case')} would keep those beside "
            f"the scores of {taken.model}. Update from a run of every case, or make a new set with --output."
        )


def _accepting(old: Any, taken: Selection) -> Any:
    if isinstance(old, list):
        return _items(old, taken)
    container = container_of(old)
    new = old | taken.provenance() | {container: _items(old.get(container, []), taken)}
    if taken.calibration is not None or "calibration" in old:
        new["calibration"] = taken.calibration
    return new


def _items(old: list[Any], taken: Selection) -> list[Any]:
    items = list(old)
    for position, text in taken.items.items():
        new = jsontext.decode(text, "An item")
        if position > len(old):
            items.append(new)
            continue
        item = old[position - 1]
        item = item if isinstance(item, dict) else {taken.kind.text: item}
        key = scores_key(item, taken.kind)
        items[position - 1] = item | {key: (item.get(key) or {}) | new[taken.kind.scores_key]}
    return items
