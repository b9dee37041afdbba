"""JSON as real tools write it, with errors that name the cause."""

import json
import logging
import re
from contextlib import suppress
from typing import Any, NoReturn

import jiter
import msgspec

from goldframe.errors import SourceError
from goldframe.io.files import Buffer, as_text

log = logging.getLogger(__name__)

MAX_DEPTH = 200

_encoder = msgspec.json.Encoder(enc_hook=str, decimal_format="number")
_STRING_OR_CONSTANT = re.compile(rb'("[^"\\]*+(?:\\.[^"\\]*+)*+")|-?Infinity|NaN', re.DOTALL)
_ESCAPE = re.compile(rb"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]\w\w))")
_NOT_DATA = (
    (rb"\A\s*\Z", "the file is empty."),
    (rb"\Aversion https://git-lfs", "this is a Git LFS pointer, not the data. Run `git lfs pull`."),
    (rb"(?m)^<{7} (?s:.*?)^={7}\r?$", "there are merge-conflict markers. Resolve the conflict."),
    (rb"\A\s*```", "the data is inside a Markdown fence. Remove the ``` lines."),
)


def encode(value: Any) -> bytes:
    """Compact UTF-8 JSON. NaN and the infinities become null, and paths and other objects their text."""
    return _encoder.encode(value)


def encode_lines(values: Any) -> bytes:
    return _encoder.encode_lines(values)


def text(value: Any) -> str:
    return encode(value).decode()


def pretty(value: Any) -> bytes:
    return msgspec.json.format(encode(value), indent=2) + b"\n"


def decode(data: Buffer | str, name: str, type: Any = Any) -> Any:
    """Parses JSON into ``type``. NaN and the infinities are read as null, and half an emoji as U+FFFD."""
    data = data.encode(errors="replace") if isinstance(data, str) else data
    try:
        try:
            return msgspec.json.decode(data, type=type, dec_hook=construct)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            return msgspec.json.decode(_standardised(data, name), type=type, dec_hook=construct)
    except msgspec.ValidationError as error:
        raise SourceError(f"{name}: {_from_one(str(error))}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        explain(data, name)


def peek(data: Buffer, size: int) -> Any:
    """The value as far as its first ``size`` bytes show it. Raises ValueError where that is not JSON."""
    head = _ESCAPE.sub(_whole_character, data[:size])
    return jiter.from_json(head, partial_mode=len(data) > size, cache_mode="keys")


class Key:
    """A key that equals no other, so that decoding into ``dict[Key, ...]`` keeps repeated keys."""

    def __init__(self, name: str) -> None:
        self.name = name


def refuse_non_data(data: Buffer, name: str) -> None:
    """Names the things that are found where a data file should be."""
    for pattern, cause in _NOT_DATA:
        if found := re.search(pattern, data):
            line = bytes(data[: found.start()]).count(b"\n") + 1
            raise SourceError(f"{name}, line {line}: {cause}")


def explain(data: Buffer, name: str) -> NoReturn:
    """Raises the best account of why ``data`` is not JSON."""
    content = as_text(data, name)
    refuse_non_data(data, name)
    with suppress(RecursionError, ValueError):
        try:
            json.loads(content)
        except json.JSONDecodeError as error:
            cause = error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")
            if (
                re.match(r",?\s*[\]}]", content[error.pos :])
                and content[: error.pos + 1].rstrip("]} \t\r\n")[-1:] == ","
            ):
                cause = "a trailing comma; remove it"
            elif error.pos >= len(content.rstrip()):
                cause = "the text ends early; the file may have been cut short"
            place = (
                f"line {error.lineno}, column {error.colno}" if "\n" in content.rstrip() else f"column {error.colno}"
            )
            raise SourceError(f"{name}, {place}: invalid JSON: {cause}.") from None
    raise SourceError(
        f"{name}: the JSON is nested more than {MAX_DEPTH} levels deep, or holds a number too long to read."
    )


def _standardised(data: Buffer, name: str) -> bytes:
    """Removes the two things that Python's own ``json`` writes and the standard forbids."""
    whole = _ESCAPE.sub(_whole_character, data)
    if whole != data:
        log.warning("%s: a string holds half of a character (a lone surrogate); it was read as U+FFFD.", name)
    if b"NaN" not in whole and b"Infinity" not in whole:
        return whole
    return _STRING_OR_CONSTANT.sub(lambda found: found[1] or b"null", whole)


def _whole_character(found: re.Match[bytes]) -> bytes:
    return rb"\ufffd" if found[1] else found[0]


def construct(kind: Any, value: Any) -> Any:
    """The decoder's hook for ``Key``."""
    return kind(value)


def _from_one(message: str) -> str:
    """Rewrites msgspec's ``$.items[0].x`` so that positions count from 1, as they do everywhere else."""
    problem, _, path = message.partition(" - at `$")
    path = re.sub(r"\[(\d+)\]", lambda found: f" #{int(found[1]) + 1}", path.rstrip("`")).replace("[...]", ".*")
    problem = problem[0].lower() + problem[1:].replace("`", "")
    return f"{path.lstrip('. ')}: {problem}" if path else problem
