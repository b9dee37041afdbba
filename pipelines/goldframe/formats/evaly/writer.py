"""Writes any cases as an evaly dataset, and puts an evaly dataset's own items back."""

from collections.abc import Sequence
from typing import Any

import msgspec
import polars as pl

from goldframe.errors import OutputError
from goldframe.formats.base import OutputFile, Writer
from goldframe.formats.evaly.dataset_text import item_of
from goldframe.formats.evaly.kinds import KINDS, Kind, container_of
from goldframe.formats.syntax import dump, spliced
from goldframe.formats.tabular.flat import other_fields
from goldframe.model.case import Case
from goldframe.model.identity import lone_text


def put_back(header: Any, cases: pl.DataFrame, target: OutputFile) -> bytes | None:
    if target.suffix not in DATASET.suffixes:
        return None
    items = spliced(cases["record"])
    return dump({**header, container_of(header): items} if isinstance(header, dict) else items, target)


def _write(cases: Sequence[Case], target: OutputFile) -> bytes:
    return _dataset(cases, _kind(cases, target), "items", target)


def _write_for_bench(cases: Sequence[Case], target: OutputFile) -> bytes:
    kind = _kind(cases, target)
    if not kind.is_image and target.type in KINDS:
        raise OutputError(f"`evaly bench` runs image datasets, and this one is {kind.name}. Use --to evaly.")
    if kind.name == "img2img":
        return _dataset(cases, kind, "inputs", target)
    return _dataset(cases, KINDS["text2img"], "prompts", target)


def _dataset(cases: Sequence[Case], kind: Kind, container: str, target: OutputFile) -> bytes:
    header: dict[str, Any] = {"name": target.name, "description": target.description or "", "type": kind.name}
    low, high = kind.scale
    scores = (score for case in cases if case.expected for score in case.expected.values())
    if target.scale not in (None, kind.scale) or any(not low <= score <= high for score in scores):
        header["scale"] = target.scale
    header |= target.settings
    header[container] = [item_of(_with_own_fields(case, kind), kind) for case in cases]
    return dump(header | ({"pipeline": kind.name} if kind.is_image else {}), target)


def _kind(cases: Sequence[Case], target: OutputFile) -> Kind:
    if target.type in KINDS:
        return KINDS[target.type]
    if cases and all(type(case.input) is dict and case.input.keys() == {"image_url", "instruction"} for case in cases):
        return KINDS["img2img"]
    are_texts = all(lone_text(case.input) is not None for case in cases)
    if any(case.output is not msgspec.UNSET for case in cases):
        fields = list(map(other_fields, cases))
        contexts = [own["contexts"] for own in fields if "contexts" in own]
        if contexts and all(map(_is_texts, contexts)) and are_texts:
            return KINDS["rag"]
        return KINDS["agent" if any("tool_calls" in own for own in fields) else "text"]
    are_answered = any(case.ground_truth is not None for case in cases)
    return KINDS["text2img" if are_texts and (target.text_key == "prompt" or not are_answered) else "text"]


def _is_texts(contexts: Any) -> bool:
    """Whether evaly takes a value for contexts: a list of texts, or of objects that hold one."""
    entries = contexts if type(contexts) is list else []
    return bool(entries) and all(type(each.get("text") if type(each) is dict else each) is str for each in entries)


def _with_own_fields(case: Case, kind: Kind) -> Case:
    """Moves the fields that evaly reads out of the metadata, and those it would misread into it."""
    own = {*kind.required, *kind.optional, "expected_out_of_date"} - kind.mapped
    taken = {*kind.mapped, "id"} if case.name is None else kind.mapped
    metadata, extra = case.metadata or {}, case.extra or {}
    lifted, lowered = (own & metadata.keys()) - extra.keys(), taken & extra.keys()
    if not lifted and not lowered:
        return case
    return msgspec.structs.replace(
        case,
        metadata={key: extra[key] for key in sorted(lowered)} | {k: v for k, v in metadata.items() if k not in lifted},
        extra={key: metadata[key] for key in sorted(lifted)} | {k: v for k, v in extra.items() if k not in lowered},
    )


DATASET = Writer((".json", ".yaml", ".yml"), _write)
FOR_BENCH = Writer((".json",), _write_for_bench)
