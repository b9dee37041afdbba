"""The keys of a dataset's header that say how its expected scores are to be judged."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from goldframe.model.tables import Header, Tables

# Without one of these, `check` would give another verdict. Each has its name in a message.
_DECISIVE = {
    "calibration": "the calibration",
    "lower_is_better": "the direction of scores (lower_is_better)",
    "informational": "the list of informational dimensions",
    "evaluators": "the evaluators' versions",
    "human_scores": "the mark that the scores are people's (human_scores)",
}
_SCALE = "the scale of scores"
_DIMENSION_LISTS = ("lower_is_better", "higher_is_better", "informational")
# These describe where the scores came from. They are kept where a format has a place for them.
_DESCRIPTIVE = ("higher_is_better", "baseline", "removed", "source_model", "source_report", "target", "labels")
# These say nothing that the cases themselves do not.
_APPLIED = ("input_column", "defaultTest", "scenarios", "$schema", "scale")


@dataclass
class Settings:
    """What the sources say of their expected scores, merged.

    Attributes:
        keys: The header keys for the output.
        scale: The lowest and highest score, if the sources that state them agree.
        conflicts: The number of sources that disagree on each thing, which no format can then hold.
    """

    keys: dict[str, Any] = field(default_factory=dict)
    scale: tuple[float, float] | None = None
    conflicts: Counter[str] = field(default_factory=Counter)
    _has_scores: bool = False
    _states_scale: bool = False

    def lost_in(self, written: Header | None) -> Counter[str]:
        """What decides a verdict and is not in the header of the file that was written. A plain table has none."""
        if not self._has_scores:
            return Counter()
        kept = _extra(written)
        lost = [name for key, name in _DECISIVE.items() if self.keys.get(key) and kept.get(key) != self.keys[key]]
        scale = written.scale if written else None
        if self.scale not in (None, scale) and (self._states_scale or scale):
            lost.append(_SCALE)
        return Counter(lost) + self.conflicts


def settings_of(tables: Tables) -> Settings:
    dimensions = _dimensions_by_source(tables)
    scored = [header for header in tables.headers if header.source in dimensions]
    # Only a typed dataset has a header to say these things in. A plain table's silence contradicts nothing.
    speaking = [header for header in scored or tables.headers if header.type and header.holds == "cases"]
    settings = Settings(_has_scores=bool(scored), _states_scale=any(_extra(header).get("scale") for header in scored))
    scales = {header.scale for header in scored or tables.headers if header.scale}
    settings.scale = next(iter(scales)) if len(scales) == 1 else None
    if len(scales) > 1 and scored:
        settings.conflicts["the sources' different scales of scores"] = len(scales)
    for key in (*_DECISIVE, *_DESCRIPTIVE):
        given = [_extra(header)[key] for header in speaking if _extra(header).get(key) is not None]
        if not given:
            continue
        merged = _merged(key, given)
        if merged is not None and not any(_contradicts(key, merged, header, dimensions) for header in speaking):
            settings.keys[key] = merged
        elif key in _DECISIVE:
            settings.conflicts[f"the sources' different '{key}'"] = len(speaking)
    return settings


def left_behind(tables: Tables, written: Header | None) -> list[str]:
    """The other keys of the datasets' headers that the written file lacks, such as promptfoo's providers."""
    kept = _extra(written)
    keys = (
        key
        for header in tables.headers
        for key, value in _extra(header).items()
        if header.holds == "cases" and value and key not in (*_APPLIED, *_DECISIVE) and not _holds(kept.get(key), value)
    )
    return list(dict.fromkeys(keys))


def _merged(key: str, given: list[Any]) -> Any:
    if all(value == given[0] for value in given):
        return given[0]
    if key in (*_DIMENSION_LISTS, "removed") and all(type(value) is list for value in given):
        return list(dict.fromkeys(str(item) for value in given for item in value))
    if key == "evaluators" and all(type(value) is dict for value in given):
        merged = {name: version for value in given for name, version in value.items()}
        return merged if all(value.items() <= merged.items() for value in given) else None
    return None


def _contradicts(key: str, merged: Any, header: Header, dimensions: Mapping[str, Iterable[str]]) -> bool:
    """Whether a source's silence means the opposite: one of its dimensions is listed only by another."""
    own = _extra(header).get(key)
    if key in ("lower_is_better", "informational") and type(merged) is list:
        return any(name in merged and name not in (own or ()) for name in dimensions.get(header.source, ()))
    return key == "human_scores" and bool(own) != bool(merged)


def _holds(kept: Any, value: Any) -> bool:
    return kept == value or (type(kept) is list and type(value) is list and all(item in kept for item in value))


def _dimensions_by_source(tables: Tables) -> dict[str, list[str]]:
    pairs = pl.concat(batch.unique() for batch in tables.column_batches("expected", ["source", "dimension"]))
    return dict(pairs.unique().group_by("source").agg("dimension").iter_rows())


def _extra(header: Header | None) -> dict[str, Any]:
    return header.extra if header and isinstance(header.extra, dict) else {}
