"""``dataset from-bench --update``: accepts a run's scores into an existing golden set."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from goldframe import files
from goldframe.curation.diff import NEED, Diff, differences
from goldframe.datasets.editing import read_editable, rewrite
from goldframe.datasets.harvest import Harvest, LeftOut, Wishes, harvest
from goldframe.formats.document import Document
from goldframe.formats.evaly.items import scores_key
from goldframe.formats.evaly.kinds import container_of
from goldframe.formats.evaly.writing import item_of
from goldframe.options import Reading, Sources
from goldframe.outcome import Block, Line, Outcome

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


def update_golden(path: str, reports: Sources, wishes: Wishes, reading: Reading) -> Updated:
    with files.locked(path):
        before = read_editable(path, NEED)
        recorded = before.header.extra or {}
        wishes = Wishes(
            wishes.model or recorded.get("source_model"),
            recorded.get("min_score") if wishes.min_score is None else wishes.min_score,
            wishes.where,
            wishes.human_scores or recorded.get("human_scores") is True,
        )
        taken = harvest(reports, wishes, reading, onto=before)
        document = Document(path)
        rewrite(document, _accepting(document.value, taken))
        after = read_editable(path, NEED)
    if recorded.get("calibration") and taken.calibration is None:
        log.warning("%s is no longer calibrated: one run does not show the noise. Update it from several.", path)
    return Updated(path, taken.model, taken.left_out, differences(before, after))


def _accepting(old: Any, taken: Harvest) -> Any:
    if isinstance(old, list):
        return _items(old, taken)
    container = container_of(old)
    new = old | taken.provenance() | {container: _items(old.get(container, []), taken)}
    if taken.calibration is not None or "calibration" in old:
        new["calibration"] = taken.calibration
    return new


def _items(old: list[Any], taken: Harvest) -> list[Any]:
    items = list(old)
    for case in taken.cases:
        if case.position > len(old):
            items.append(item_of(case, taken.kind))
            continue
        item = old[case.position - 1]
        item = item if isinstance(item, dict) else {taken.kind.text: item}
        key = scores_key(item, taken.kind)
        items[case.position - 1] = item | {key: (item.get(key) or {}) | (case.expected or {})}
    return items
