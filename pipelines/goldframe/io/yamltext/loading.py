"""Builds values from libyaml's events. PyYAML's own composer recurses in C, and deep input crashes it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent, StreamEndEvent

from goldframe.errors import SourceError
from goldframe.io import jsontext
from goldframe.io.yamltext.events import events
from goldframe.io.yamltext.scalars import as_key, resolve

MAX_DEPTH = 100
MAX_ALIAS_BYTES = 50_000_000

_STANDARD = "tag:yaml.org,2002:"
_TEXT_TAGS = {"!", *(_STANDARD + name for name in ("str", "timestamp", "binary"))}
_COLLECTION_TAGS = {"!", *(_STANDARD + name for name in ("map", "set", "seq", "omap", "pairs"))}
_TYPED_TAGS = {
    _STANDARD + "null": (type(None),),
    _STANDARD + "bool": (bool,),
    _STANDARD + "int": (int,),
    _STANDARD + "float": (int, float),
}
_ADVICE = {
    "mapping values are not allowed": "Put quotes round text that holds ': ', or check the indentation.",
    "cannot start any token": "Indent with spaces, not tabs, and put quotes round text that starts with @, ` or %.",
    "tab character": "Indent with spaces.",
    "unknown escape": "Put text with backslashes in single quotes.",
    "end of stream": "Close the quote.",
    "nesting depth": f"Nothing may be nested more than {MAX_DEPTH} levels deep.",
}


def load(text: str, name: str) -> Any:
    """The one document in ``text``, as JSON's types. Where there are only comments, it is None."""
    text = text.removeprefix("\ufeff")
    try:
        value = _Builder(text, name).document()
    except yaml.YAMLError as error:
        jsontext.refuse_non_data(text.encode(errors="replace"), name)
        raise SourceError(_explained(error, text, name)) from None
    if not isinstance(value, dict | list):
        # An empty file and an LFS pointer are valid YAML.
        jsontext.refuse_non_data(text.encode(errors="replace"), name)
    return value


def _explained(error: Any, text: str, name: str) -> str:
    if isinstance(error, yaml.reader.ReaderError):
        line = text.count("\n", 0, text.find(chr(error.character))) + 1
        return (
            f"{name}, line {line}: invalid YAML: the control character U+{error.character:04X}. "
            "Remove it, or pass --encoding utf-16 if the file was saved so."
        )
    mark = error.context_mark if "end of stream" in error.problem else error.problem_mark
    context = f" {error.context} from line {error.context_mark.line + 1}" if error.context else ""
    advice = next((way for sign, way in _ADVICE.items() if sign in error.problem), "Check the indentation and quotes.")
    return f"{name}, line {mark.line + 1}, column {mark.column + 1}: invalid YAML: {error.problem}{context}. {advice}"


@dataclass
class _Anchored:
    value: Any
    height: int

    @cached_property
    def size(self) -> int:
        return len(jsontext.encode(self.value))


class _Builder:
    def __init__(self, text: str, name: str) -> None:
        self.name = name
        self.next = events(text, name)
        self.anchors: dict[str, _Anchored] = {}
        self.alias_bytes = 0
        self.deepest = 0

    def document(self) -> Any:
        self.next()
        if type(self.next()) is StreamEndEvent:
            return None
        value = self.node(self.next(), 0)
        self.next()
        if type(event := self.next()) is not StreamEndEvent:
            self.refuse(event, "a second YAML document starts here. Keep one in a file, or remove the '---'.")
        return value

    def node(self, event: Any, depth: int) -> Any:
        if event.anchor:
            return self.alias(event, depth) if type(event) is AliasEvent else self.anchored(event, depth)
        if type(event) is ScalarEvent:
            if event.tag:
                return self.tagged(event)
            return event.value if event.style else resolve(event.value)
        if event.tag and event.tag not in _COLLECTION_TAGS:
            self.refuse(event, f"the tag {event.tag} is unknown. Remove it.")
        if depth >= self.deepest:
            self.reach(event, depth + 1)
        return self.mapping(depth + 1) if type(event) is MappingStartEvent else self.sequence(depth + 1)

    def sequence(self, depth: int) -> list[Any]:
        items = []
        while type(event := self.next()) is not SequenceEndEvent:
            items.append(self.node(event, depth))
        return items

    def mapping(self, depth: int) -> dict[str, Any]:
        members: dict[str, Any] = {}
        inherited: set[str] = set()
        fetch, node = self.next, self.node
        while type(event := fetch()) is not MappingEndEvent:
            key = node(event, depth)
            if type(key) is not str:
                if isinstance(key, dict | list):
                    self.refuse(event, "a key is a list or a mapping. Put quotes round text that starts with { or [.")
                key = as_key(key)
            elif key == "<<" and type(event) is ScalarEvent and not event.style:
                inherited |= self.merge(event, node(fetch(), depth), members)
                continue
            if key in members:
                if key not in inherited:
                    self.refuse(event, f"the key '{key}' is repeated. Rename or remove one.")
                inherited.remove(key)
            members[key] = node(fetch(), depth)
        return members

    def merge(self, event: Any, merged: Any, members: dict[str, Any]) -> set[str]:
        """Adds the keys that ``members`` lacks, and gives their names."""
        added: set[str] = set()
        for source in merged if isinstance(merged, list) else [merged]:
            if not isinstance(source, dict):
                self.refuse(event, "'<<' must be given a mapping, or a list of mappings, to merge.")
            new = {key: value for key, value in source.items() if key not in members}
            members.update(new)
            added.update(new)
        return added

    def tagged(self, event: Any) -> Any:
        if event.tag in _TEXT_TAGS:
            return event.value
        if event.tag not in _TYPED_TAGS:
            self.refuse(event, f"the tag {event.tag} is unknown. Put quotes round text that starts with '!'.")
        if type(value := resolve(event.value)) not in _TYPED_TAGS[event.tag]:
            self.refuse(event, f"the value is no {event.tag.removeprefix(_STANDARD)}, as its tag says. Remove the tag.")
        return value

    def anchored(self, event: Any, depth: int) -> Any:
        name, event.anchor = event.anchor, None
        self.anchors.pop(name, None)
        outer, self.deepest = self.deepest, depth
        value = self.node(event, depth)
        self.anchors[name] = _Anchored(value, self.deepest - depth)
        self.deepest = max(outer, self.deepest)
        return value

    def alias(self, event: Any, depth: int) -> Any:
        if (anchored := self.anchors.get(event.anchor)) is None:
            self.refuse(event, f"*{event.anchor} names no earlier value. Put quotes round text that starts with '*'.")
        self.reach(event, depth + anchored.height)
        self.alias_bytes += anchored.size
        if self.alias_bytes > MAX_ALIAS_BYTES:
            self.refuse(event, f"the aliases expand to more than {MAX_ALIAS_BYTES // 10**6} MB. Split the file.")
        return anchored.value

    def reach(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            self.refuse(event, f"the YAML is nested more than {MAX_DEPTH} levels deep.")
        self.deepest = max(self.deepest, depth)

    def refuse(self, event: Any, cause: str) -> NoReturn:
        raise SourceError(f"{self.name}, line {event.start_mark.line + 1}: {cause}")
