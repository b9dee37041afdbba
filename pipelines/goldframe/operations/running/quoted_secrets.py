"""Hides an output's secrets where an evaluator quotes them.

A password is known by the key that it stands under. Quoted in a reason it has lost that key, and looks like any word.
"""

import re
from collections.abc import Iterator
from typing import Any

from goldframe.io.redaction import MARK

_SHORTEST_SECRET = 4
# A quotation may be cut short, so this many characters of a secret's start are enough to know it by.
_TELLING_START = 16


def without_secrets_of(raw: Any, redacted: Any, value: Any) -> Any:
    """Hides in ``value`` the texts that redaction took out of ``raw`` to make ``redacted``."""
    secrets = {each for each in _removed(raw, redacted) if len(each) >= _SHORTEST_SECRET}
    if not secrets:
        return value
    spellings = sorted(secrets | {repr(each)[1:-1] for each in secrets}, key=len, reverse=True)
    starts = [re.escape(each[:_TELLING_START]) + r"\S*" for each in spellings if len(each) > _TELLING_START]
    return _masked(value, re.compile("|".join([*map(re.escape, spellings), *starts])))


def _removed(raw: Any, redacted: Any) -> Iterator[str]:
    if raw == redacted:
        return
    if isinstance(raw, dict | list):
        members = _members(raw)
        is_alike = type(redacted) is type(raw) and len(redacted) == len(raw)
        for member, counterpart in zip(members, _members(redacted) if is_alike else [MARK] * len(raw), strict=True):
            yield from _removed(member, counterpart)
    elif isinstance(redacted, str):
        yield from _gaps(str(raw), redacted.split(MARK))


def _members(container: dict[str, Any] | list[Any]) -> list[Any]:
    return list(container.values()) if isinstance(container, dict) else container


def _gaps(text: str, kept: list[str]) -> Iterator[str]:
    """The stretches of a text that lie between the parts that were kept."""
    start = len(kept[0])
    for part in kept[1:-1]:
        if (end := text.find(part, start + 1)) < 0:
            break
        yield text[start:end]
        start = end + len(part)
    yield text[start : len(text) - len(kept[-1])]


def _masked(value: Any, pattern: re.Pattern[str]) -> Any:
    if isinstance(value, dict):
        return {key: _masked(member, pattern) for key, member in value.items()}
    if isinstance(value, list):
        return [_masked(member, pattern) for member in value]
    return pattern.sub(MARK, value) if isinstance(value, str) else value
