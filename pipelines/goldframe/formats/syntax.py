"""JSON, JSON Lines or YAML for a writer's value, by the target's suffix."""

from typing import Any

import msgspec
import polars as pl

from goldframe.formats.base import OutputFile
from goldframe.io import jsontext

SYNTAXES = {".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".yaml": "yaml", ".yml": "yaml"}


def dump(value: Any, target: OutputFile) -> bytes:
    syntax = SYNTAXES[target.suffix]
    if syntax == "yaml":
        from goldframe.io import yamltext

        return yamltext.dump(jsontext.decode(jsontext.encode(value), target.path)).encode()
    return jsontext.encode_lines(value) if syntax == "jsonl" else jsontext.pretty(value)


def spliced(texts: pl.Series) -> msgspec.Raw:
    """The array of these JSON texts, which ``dump`` takes without parsing them."""
    return msgspec.Raw(b"[%b]" % texts.str.join(",").cast(pl.Binary).item())


def decoded(texts: pl.Series) -> list[Any]:
    values: list[Any] = msgspec.json.decode(spliced(texts))
    return values
