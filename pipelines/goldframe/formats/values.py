"""Values as people and tools write them, turned into those that the tables hold."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import repeat
from types import NoneType
from typing import Any

from goldframe.io import jsontext
from goldframe.io.text import shortened

# The model of a result whose file names none.
DEFAULT_MODEL = "default"

_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*", re.ASCII)
# The keys under which an object holds its text, in order of preference.
TEXT_KEYS = (
    *("prompt", "instruction", "query", "question", "input", "messages", "text", "content", "parts"),
    *("problem", "stem"),
)


def as_score(value: Any) -> float | None:
    """A finite number, or the text of one. Anything else, booleans included, is None."""
    if type(value) in (float, int) or (type(value) is str and _NUMBER.fullmatch(value)):
        number = float(str(value))
        return number if math.isfinite(number) else None
    return None


def as_scores(values: list[Any]) -> list[float | None]:
    """``as_score`` of each, quickly where all are plain numbers or None."""
    types = set(map(type, values))
    with suppress(OverflowError):
        if types <= {float, int, NoneType} and math.isfinite(sum(filter(None, values))):
            return [None if value is None else float(value) for value in values] if int in types else values
    return list(map(as_score, values))


def as_name(value: Any) -> str | None:
    """An id as text. A blank one is none."""
    if value is None or type(value) is str:
        return value if value and not value.isspace() else None
    return jsontext.text(value)


def as_tags(value: Any) -> list[str] | None:
    if value is None:
        return None
    return [tag for tag in map(as_name, value if isinstance(value, list) else [value]) if tag is not None]


def text_of(value: Any) -> str | None:
    """An input as a person would read it: the prompt, instruction, query or last user message."""
    if value is None or type(value) is str:
        return value
    if isinstance(value, dict):
        for key in TEXT_KEYS:
            if value.get(key):
                return text_of(value[key])
        if len(value) == 1 and isinstance(lone := next(iter(value.values())), str):
            return lone
    elif isinstance(value, list) and value and only(value, dict):
        if said := [message for message in value if message.get("role") in ("user", "human")]:
            return text_of(said[-1])
        if parts := [text for part in value if isinstance(text := part.get("text") or part.get("content"), str)]:
            return "\n".join(parts)
    return jsontext.text(value)


def column_of(records: list[dict[str, Any]], key: str) -> list[Any]:
    """Each record's value for a key, or None."""
    return list(map(dict.get, records, repeat(key)))


def only(values: Iterable[Any], *types: type) -> bool:
    """Whether every value has one of these exact types. Quick enough to ask before looking at each."""
    return set(map(type, values)).issubset(types)


def shown(value: Any) -> str:
    """A value as a message quotes it."""
    return shortened(jsontext.text(value), 60)
