"""Writes YAML that YAML 1.1 and 1.2 parsers read alike: no tags or anchors, and quotes wherever they disagree."""

import io
import math
import re
from collections.abc import Callable
from typing import Any

import msgspec
import yaml

from goldframe.errors import OutputError
from goldframe.io import jsontext
from goldframe.io.yamltext.events import stand_ins
from goldframe.io.yamltext.scalars import NUMBER_STARTS, as_key

# js-yaml's limit of 100 levels counts the document and the innermost scalar too.
MAX_WRITTEN_DEPTH = 98

_RESERVED = {"", "~", "null", "true", "false", "y", "n", "yes", "no", "on", "off", "=", "<<"}
_BREAKS_IN_YAML_1_1 = re.compile("[\r\x85\u2028\u2029]")
_BEYOND_BMP = re.compile("[\U00010000-\U0010ffff]")


def dump(value: Any, *, flow: bool = False) -> str:
    """A document in block style. With ``flow`` it is one line, without a line end."""
    # libyaml would escape every emoji, so each passes through it as a private-use character.
    everything = jsontext.text(value)
    wide = set() if everything.isascii() else set(_BEYOND_BMP.findall(everything))
    hidden = stand_ins(wide, everything, range(0xE000, 0xF900)) if wide else {}
    hide = str.maketrans(hidden)

    stream = io.StringIO()
    emit = yaml.CBaseDumper(stream, allow_unicode=True, width=-1).emit

    def emit_text(text: str) -> None:
        emit(
            yaml.ScalarEvent(None, None, (True, True), text.translate(hide) if hide else text, style=_style(text, flow))
        )

    emit(yaml.StreamStartEvent())
    emit(yaml.DocumentStartEvent())
    _emit(value, emit, emit_text, flow, 0)
    emit(yaml.DocumentEndEvent())
    emit(yaml.StreamEndEvent())
    text = stream.getvalue()
    if hidden:
        text = text.translate(str.maketrans({stand_in: character for character, stand_in in hidden.items()}))
    return text.removesuffix("\n") if flow else text


def _emit(value: Any, emit: Callable[[Any], None], emit_text: Callable[[str], None], flow: bool, depth: int) -> None:
    if isinstance(value, str):
        emit_text(str(value))
    elif value is None or isinstance(value, int | float):
        emit(yaml.ScalarEvent(None, None, (True, False), _spelt(value)))
    elif depth >= MAX_WRITTEN_DEPTH:
        raise OutputError(f"A value nested more than {MAX_WRITTEN_DEPTH} levels deep cannot be written as YAML.")
    elif isinstance(value, dict):
        emit(yaml.MappingStartEvent(None, None, True, flow_style=flow))
        for key, member in value.items():
            emit_text(as_key(key))
            _emit(member, emit, emit_text, flow, depth + 1)
        emit(yaml.MappingEndEvent())
    elif isinstance(value, list | tuple):
        emit(yaml.SequenceStartEvent(None, None, True, flow_style=flow))
        for item in value:
            _emit(item, emit, emit_text, flow, depth + 1)
        emit(yaml.SequenceEndEvent())
    else:
        _emit(msgspec.json.decode(jsontext.encode(value)), emit, emit_text, flow, depth)


def _spelt(value: float | None) -> str:
    if not isinstance(value, float):
        return as_key(value)
    if not math.isfinite(value):
        return str(value).replace("inf", ".inf").replace("nan", ".nan")
    # YAML 1.1 takes 1e-07 for text, and 1.0e-07 for a number.
    digits = str(value)
    return digits if "." in digits else digits.replace("e", ".0e")


def _style(text: str, flow: bool) -> str | None:
    """The style to ask for. libyaml moves to a stronger one where the text needs it."""
    if _BREAKS_IN_YAML_1_1.search(text):
        return '"'
    if "\n" in text:
        # A block that starts or ends with blank space would depend on the lines that an edit puts round it.
        return '"' if flow or text[0].isspace() or text.endswith("\n\n") else "|"
    return "'" if text[:1] in NUMBER_STARTS or (len(text) < 6 and text.lower() in _RESERVED) else None
