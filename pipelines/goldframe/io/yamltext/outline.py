"""Where each value of a valid document stands in its text."""

import re
from dataclasses import dataclass, field
from typing import Any

from yaml import AliasEvent, CollectionEndEvent, MappingStartEvent, ScalarEvent, StreamEndEvent

from goldframe.io.yamltext.events import events
from goldframe.io.yamltext.scalars import as_key, resolve

_REST_OF_LINE = re.compile(r"[^\r\n]*")
_LINE_END = re.compile(r"\r\n?|\n|")


@dataclass
class YamlSpan:
    """Where a value stands in a YAML text.

    ``end`` is just past the last character of the value, before any comment or line end.
    """

    start: int
    end: int
    is_block: bool = False
    column: int = 0  # Of the keys or dashes of a block collection.
    members: "dict[str, tuple[YamlSpan, YamlSpan]] | None" = None
    items: "list[YamlSpan] | None" = None
    aliases: "list[YamlSpan]" = field(default_factory=list)

    def at(self, *keys: str) -> "YamlSpan | None":
        if not keys:
            return self
        return self.members[keys[0]][1].at(*keys[1:]) if self.members and keys[0] in self.members else None


def outline(text: str, name: str) -> YamlSpan | None:
    """Finds where each value of a YAML text stands. None for a text of nothing but comments."""
    fetch = events(text, name)
    anchors: dict[str, YamlSpan] = {}

    def node(event: Any) -> YamlSpan:
        span = YamlSpan(event.start_mark.index, min(event.end_mark.index, len(text)))
        if isinstance(event, AliasEvent):
            anchors[str(event.anchor)].aliases.append(span)
            return span
        if event.anchor:
            anchors[event.anchor] = span
        if not isinstance(event, ScalarEvent):
            collect(event, span)
        elif event.style in ("|", ">"):
            span.is_block, span.end = True, _end_of_block(text, span, event.value)
        return span

    def collect(opening: Any, span: YamlSpan) -> None:
        children, names = [], []
        while not isinstance(event := fetch(), CollectionEndEvent):
            children.append(node(event))
            names.append(event)
        span.is_block = not opening.flow_style
        span.end = children[-1].end if span.is_block else event.end_mark.index  # type: ignore[union-attr]
        if isinstance(opening, MappingStartEvent):
            pairs = zip(children[::2], children[1::2], strict=True)
            span.members = dict(zip(map(_key, names[::2]), pairs, strict=True))
            span.column = opening.end_mark.column  # type: ignore[union-attr]
        else:
            span.items = children
            # A list that is not indented under its key opens after the first dash, and any other before it.
            mark = opening.end_mark
            span.column = mark.column - (text[mark.index - 1 : mark.index] == "-")

    fetch()
    return None if isinstance(fetch(), StreamEndEvent) else node(fetch())


def line_end(text: str, index: int) -> int:
    return _REST_OF_LINE.match(text, index).end()  # type: ignore[union-attr]


def next_line(text: str, index: int) -> int:
    return _LINE_END.match(text, line_end(text, index)).end()  # type: ignore[union-attr]


def line_start(text: str, index: int) -> int:
    return text.rfind("\n", 0, index) + 1


def _key(event: Any) -> str:
    if not isinstance(event, ScalarEvent):
        return f"*{event.start_mark.index}"
    return event.value if event.style or event.tag else as_key(resolve(event.value))


def _end_of_block(text: str, span: YamlSpan, value: str) -> int:
    """libyaml counts all the blank lines after a block of text; only those that the value keeps belong to it."""
    end = line_end(text, span.start + len(text[span.start : span.end].rstrip(" \r\n")))
    for _ in range(value[len(value.rstrip(" \n")) :].removesuffix("\n").count("\n")):
        end = line_end(text, next_line(text, end))
    return end
