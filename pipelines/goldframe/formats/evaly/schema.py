"""The JSON Schema of a dataset file, for editors. ``validate`` checks more than a schema can say."""

from typing import Any

from goldframe.formats.evaly.kinds import CONTAINERS, DIMENSIONS, KINDS


def json_schema() -> dict[str, Any]:
    text, number = {"type": "string"}, {"type": "number"}
    scores = {"type": "object", "properties": dict.fromkeys(DIMENSIONS, number), "additionalProperties": number}
    fields = (key for kind in KINDS.values() for key in (*kind.required, *kind.optional, kind.truth))
    item = {
        "type": ["object", "string"],
        "properties": {
            **{key: {} for key in fields},
            **dict.fromkeys(("prompt", "image_url", "instruction", "query"), text),
            "item_id": {"type": ["string", "integer"]},
            "tags": {"type": "array", "items": text},
            "metadata": {"type": "object"},
            "expected": {"anyOf": [scores, {"description": "In a text dataset, the reference answer."}]},
            "expected_scores": scores,
        },
    }
    items = {"$ref": "#/$defs/items"}
    header = {
        **dict.fromkeys(("name", "description", "created_at", "source_report", "source_model"), text),
        "type": {"enum": list(KINDS)},
        "pipeline": {"enum": [name for name, kind in KINDS.items() if kind.is_image]},
        "scale": {"type": ["array", "null"], "items": number, "minItems": 2, "maxItems": 2},
        **dict.fromkeys(CONTAINERS, items),
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "goldframe dataset",
        "anyOf": [items, {"type": "object", "properties": header}],
        "$defs": {"items": {"type": "array", "items": item}},
    }
