"""Spells a case as an evaly item, and a dataset as JSON or YAML."""

from typing import Any

import msgspec

from goldframe.errors import UsageError
from goldframe.formats.evaly.kinds import Kind
from goldframe.io import jsontext
from goldframe.model.case import Case


def item_of(case: Case, kind: Kind) -> dict[str, Any]:
    item: dict[str, Any] = {} if case.name is None else {"item_id": case.name}
    if kind.text == "input":
        item["input"] = case.input
    elif type(case.input) is dict and kind.text in case.input:
        item |= case.input
    else:
        item[kind.text] = case.text
    if kind.output and case.output is not msgspec.UNSET:
        item[kind.output] = case.output
    if case.extra:
        item |= {key: value for key, value in case.extra.items() if key not in item}
    if case.ground_truth is not None:
        item[kind.truth] = case.ground_truth
    if case.tags:
        item["tags"] = case.tags
    if case.metadata:
        item["metadata"] = case.metadata
    # An object under a text item's `expected` is a reference answer only beside `expected_scores`.
    if case.expected or type(item.get("expected")) is dict:
        item[kind.scores_key] = case.expected or {}
    return item


def check_name(path: str) -> None:
    """Refuses a name under which the dataset would be taken for something else."""
    if path.lower().endswith((".csv", ".tsv", ".jsonl", ".ndjson", ".txt", ".parquet", ".xlsx")):
        raise UsageError(f"{path}: this dataset is JSON or YAML. Name it so, then `goldframe convert` it if need be.")


def dump(document: Any, path: str) -> bytes:
    """YAML or JSON, by the path's extension."""
    if path.lower().endswith((".yaml", ".yml")):
        from goldframe.io import yamltext

        return yamltext.dump(jsontext.decode(jsontext.encode(document), path)).encode()
    return jsontext.pretty(document)
