"""Edits a JSON text, keeping every byte that an edit has no reason to change."""

import codecs
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, cast

import msgspec

from goldframe.io import jsontext
from goldframe.io.edits import REMOVED, cuts, same, settled
from goldframe.io.files import Buffer

_NAME = "The file being edited"
_SPACE = re.compile(rb"[ \t\r\n]*")
_BEFORE_ELEMENT = re.compile(rb"[\s,]*")
_BEFORE_MEMBER = re.compile(rb'[\s,]*"(?:[^"\\]|\\.)*"\s*:\s*')
_INDENT = re.compile(rb"\n([ \t]+)")
# Stand-ins of the same length for what Python's json writes and the parser refuses.
_STAND_INS = ((b"NaN", b"0.0"), (b"Infinity", b"0.000000"), (rb"\ud", rb"\u0"), (rb"\uD", rb"\u0"))


class JsonSpan(NamedTuple):
    start: int
    end: int


class JsonEdit:
    """Collects edits to a whole file of valid JSON. New values follow the layout of their neighbours.

    With ``is_compact`` they get no space after a comma or a colon.
    """

    def __init__(self, data: Buffer, *, is_compact: bool = False) -> None:
        self._space = b"" if is_compact else b" "
        self._emptied: set[JsonSpan] = set()
        self._data = memoryview(data)
        # A mapped file can be searched as it lies.
        text = self._text = cast(bytes, self._data.obj)
        self._splices: list[tuple[int, int, bytes]] = []
        self._additions: dict[JsonSpan, list[tuple[str | None, Any]]] = {}
        self.root = JsonSpan(self._skip(_SPACE, 3 if text[:3] == codecs.BOM_UTF8 else 0), self._trimmed(len(text)))
        first = _INDENT.search(text, 0, 1 << 16)
        self._unit = first[1] if first else b"  "
        self._newline = b"\r\n" if b"\r\n" in text[: 1 << 16] else b"\n"
        self._is_spread = text.find(b"\n", *self.root) >= 0 or self.root.end - self.root.start == 2

    def members(self, span: JsonSpan) -> dict[str, JsonSpan]:
        values = list(self._decode(span, dict[jsontext.Key, msgspec.Raw]).values())
        spans = self._spans(span, values, _BEFORE_MEMBER)
        # The keys are read from the real text, since a stand-in may have changed one.
        starts = [span.start + 1, *(each.end for each in spans)]
        heads = (
            bytes(self._data[start : each.start]).strip(b", \t\r\n:")
            for start, each in zip(starts, spans, strict=False)
        )
        return {jsontext.decode(head, _NAME): each for head, each in zip(heads, spans, strict=True)}

    def elements(self, span: JsonSpan) -> list[JsonSpan]:
        return self._spans(span, self._decode(span, list[msgspec.Raw]), _BEFORE_ELEMENT)

    def update(self, span: JsonSpan, old: Any, new: Any) -> None:
        """Changes the value ``old`` into ``new``, touching only what differs."""
        if old is new or (old == new and (same(old, new) or {type(old), type(new)} == {int, float})):
            return
        if isinstance(old, dict) and isinstance(new, dict):
            members = self.members(span)
            for key, member in members.items():
                if key in new:
                    self.update(member, old[key], new[key])
            ends = [span.start + 1, *(member.end for member in members.values())]
            entries = [JsonSpan(self._skip(_BEFORE_ELEMENT, start), end) for start, end in pairwise(ends)]
            self._remove(span, entries, [key not in new for key in members])
            self._additions.setdefault(span, []).extend((key, new[key]) for key in new if key not in old)
        elif isinstance(old, list) and isinstance(new, list) and len(old) <= len(new):
            elements = self.elements(span)
            for element, before, after in zip(elements, old, new, strict=False):
                if after is not REMOVED:
                    self.update(element, before, after)
            self._remove(span, elements, [after is REMOVED for after in new[: len(old)]])
            self.append(span, new[len(old) :])
        else:
            is_spread = self._text.find(b"\n", *span) >= 0
            self._splices.append((*span, self._rendered(new, self._margin(span.start) if is_spread else None)))

    def append(self, span: JsonSpan, values: Sequence[Any]) -> None:
        """Appends to an array."""
        self._additions.setdefault(span, []).extend((None, value) for value in values)

    def parts(self) -> list[Buffer]:
        """The edited text, in pieces."""
        additions = [self._addition(span, entries) for span, entries in self._additions.items() if entries]
        emptied = [(span.start + 1, span.end - 1, b"") for span in self._emptied if not self._additions.get(span)]
        parts: list[Buffer] = []
        done = 0
        for start, end, text in sorted([*self._splices, *additions, *emptied]):
            parts += [self._data[done:start], text]
            done = end
        return [*parts, self._data[done:]]

    def _remove(self, span: JsonSpan, entries: Sequence[JsonSpan], is_removed: Sequence[bool]) -> None:
        if entries and all(is_removed):
            self._emptied.add(span)
        elif any(is_removed):
            self._splices += [(start, end, b"") for start, end in cuts(entries, is_removed)]

    def _addition(self, span: JsonSpan, entries: list[tuple[str | None, Any]]) -> tuple[int, int, bytes]:
        first, last = self._skip(_SPACE, span.start + 1), self._trimmed(span.end - 1)
        is_empty = first == span.end - 1
        margin = None
        if is_empty and self._is_spread:
            margin = self._margin(span.start) + self._unit
        elif b"\n" in self._text[span.start : first]:
            margin = self._margin(first)
        # A list of objects that each take one line goes on that way.
        is_terse = re.compile(rb"\{[ \t]*\S").match(self._text, first)
        texts = [
            (b"" if key is None else jsontext.encode(key) + b":" + self._space)
            + self._rendered(value, None if is_terse else margin)
            for key, value in entries
        ]
        lead = self._space if margin is None else self._newline + margin
        body = (b"," + lead).join(texts)
        if span in self._emptied:
            return first, last, body
        if not is_empty:
            return last, last, b"," + lead + body
        if margin is not None:
            body = lead + body + self._newline + self._margin(span.start)
        return span.start + 1, span.end - 1, body

    def _rendered(self, value: Any, margin: bytes | None) -> bytes:
        text = jsontext.encode(settled(value))
        if margin is None:
            return msgspec.json.format(text, indent=0) if self._space else text
        text = msgspec.json.format(text, indent=1)
        return re.sub(rb"\n( *)", lambda found: self._newline + margin + self._unit * len(found[1]), text)

    def _margin(self, position: int) -> bytes:
        """The indentation of the line that holds ``position``."""
        start = self._text.rfind(b"\n", 0, position) + 1
        return self._text[start : self._skip(_SPACE, start)]

    def _spans(self, span: JsonSpan, values: list[msgspec.Raw], before: re.Pattern[bytes]) -> list[JsonSpan]:
        spans, end = [], span.start + 1
        for value in values:
            start = self._skip(before, end)
            end = start + len(value)
            spans.append(JsonSpan(start, end))
        return spans

    def _decode(self, span: JsonSpan, type: Any) -> Any:
        try:
            return msgspec.json.decode(
                memoryview(self._text)[span.start : span.end], type=type, dec_hook=jsontext.construct
            )
        except msgspec.DecodeError:
            self._text = self._text[:]
            for found, stand_in in _STAND_INS:
                self._text = self._text.replace(found, stand_in)
            return jsontext.decode(memoryview(self._text)[span.start : span.end], _NAME, type)

    def _skip(self, pattern: re.Pattern[bytes], position: int) -> int:
        found = pattern.match(self._text, position)
        return found.end() if found else position

    def _trimmed(self, end: int) -> int:
        while self._text[end - 1] in b" \t\r\n":
            end -= 1
        return end
