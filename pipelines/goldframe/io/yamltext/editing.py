"""Changes a document's value, and with it only the characters that spell what changed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from goldframe.errors import OutputError, SourceError
from goldframe.io.edits import REMOVED, EditedList, cuts, same, settled
from goldframe.io.yamltext import dumping
from goldframe.io.yamltext.loading import load
from goldframe.io.yamltext.outline import YamlSpan, line_end, line_start, next_line, outline


def updated(text: str, name: str, old: Any, new: Any) -> str:
    """Edits ``text``, which loads as ``old``, so that it loads as ``new``. Build ``new`` without changing ``old``."""
    body = text.removeprefix("\ufeff")
    root = outline(body, name)
    # Block style can swallow a comment indented below it, and an alias would follow the value that it names.
    for flow, expand in ((False, False), (False, True), (True, False), (True, True)):
        edit = _Edit(body, flow, expand)
        edit.document(root, old, new)
        with suppress(SourceError):
            if same(load(edited := edit.applied(), name), settled(new)):
                return text[: len(text) - len(body)] + edited
    raise OutputError(f"Cannot edit {name} without changing other values in it. Write out its aliases and merges.")


def dump(value: Any, *, flow: bool = False) -> str:
    return dumping.dump(settled(value), flow=flow)


def indented(text: str, columns: int) -> str:
    return re.sub(r"(?m)^(?=[^\r\n])", " " * columns, text)


@dataclass
class _Edit:
    text: str
    flow: bool
    expand: bool
    splices: list[tuple[int, int, str]] = field(default_factory=list)

    def document(self, root: YamlSpan | None, old: Any, new: Any) -> None:
        if root is None:
            self.splice(len(self.text), len(self.text), "\n" * (not self.text.endswith("\n")) + dump(new))
        elif not self.change_within(root, old, new, False):
            self.splice(root.start, root.end, "\n" * (root.start == root.end) + dump(new).removesuffix("\n"))

    def change_within(self, span: YamlSpan, old: Any, new: Any, in_flow: bool) -> bool:
        """Edits a value piece by piece. Returns False where it must be replaced whole."""
        if same(old, new):
            return True
        is_grown = isinstance(new, list) and isinstance(old, list) and same(old, new[: len(old)])
        if span.items and isinstance(new, EditedList) and any(item is not REMOVED for item in new[: len(old)]):
            self.change_items(span, span.items, old, new, in_flow or not span.is_block)
        elif span.items and is_grown:
            self.add(span, span.items[-1], new[len(old) :])
        elif span.members and isinstance(new, dict) and self.can_edit(span, old, new):
            self.change_members(span, span.members, old, new, in_flow or not span.is_block)
        else:
            return False
        self.detach(span, old)
        return True

    def change_items(
        self, span: YamlSpan, items: list[YamlSpan], old: list[Any], new: EditedList, in_flow: bool
    ) -> None:
        for item, before, after in zip(items, old, new, strict=False):
            if after is REMOVED:
                self.detach_all(item, before)
                if span.is_block:
                    self.splice(self.dash_line(item, span.column), next_line(self.text, item.end), "")
            elif not self.change_within(item, before, after, in_flow):
                self.detach_all(item, before)
                self.splice(item.start, item.end, dump(after, flow=True))
        if not span.is_block:
            self.cut([(item.start, item.end) for item in items], [after is REMOVED for after in new[: len(old)]])
        if new[len(old) :]:
            self.add(span, items[-1], new[len(old) :])

    def dash_line(self, item: YamlSpan, column: int) -> int:
        """The start of the line that has the dash of a block list's item."""
        start = line_start(self.text, item.start)
        while start and not self.text.startswith(" " * column + "-", start):
            start = line_start(self.text, start - 1)
        return start

    def cut(self, entries: list[tuple[int, int]], is_removed: list[bool]) -> None:
        """Takes entries out of a flow collection."""
        for start, end in cuts(entries, is_removed):
            self.splice(start, end, "")

    def can_edit(self, span: YamlSpan, old: dict[str, Any], new: dict[str, Any]) -> bool:
        """A key can be taken out only where it does not share its line with a dash, and something must stay."""
        members = span.members or {}
        if not (removed := old.keys() - new.keys()):
            return True
        if not removed < members.keys() or "<<" in members:
            return False
        starts = (members[name][0].start for name in removed)
        return not span.is_block or not any(self.text[line_start(self.text, at) : at].strip() for at in starts)

    def change_members(
        self,
        span: YamlSpan,
        members: dict[str, tuple[YamlSpan, YamlSpan]],
        old: Any,
        new: dict[str, Any],
        in_flow: bool,
    ) -> None:
        for name, (key, value) in members.items():
            if name not in old:
                continue
            if name not in new:
                self.detach_all(value, old[name])
                if span.is_block:
                    self.splice(line_start(self.text, key.start), next_line(self.text, value.end), "")
            elif not self.change_within(value, old[name], new[name], in_flow):
                self.detach_all(value, old[name])
                self.replace(key, value, new[name], None if in_flow else span.column)
        if not span.is_block:
            entries = [(key.start, value.end) for key, value in members.values()]
            self.cut(entries, [name in old and name not in new for name in members])
        added = {
            name: value
            for name, value in new.items()
            if name not in old or (name not in members and not same(old[name], value))
        }
        if added:
            self.add(span, max((value for _, value in members.values()), key=lambda value: value.end), added)

    def replace(self, key: YamlSpan, value: YamlSpan, new: Any, column: int | None) -> None:
        """Swaps a member's value, and keeps the comment on its first line."""
        if column is None or self.flow:
            self.splice(key.end, value.end, ": " + dump(new, flow=True))
            return
        first, _, rest = dump({"k": new}).removeprefix("k").partition("\n")
        stop = line_end(self.text, value.end)
        is_below = line_end(self.text, key.end) < value.start
        remark = re.search(r"\s+#.*", self.text[key.end : line_end(self.text, key.end)]) if is_below else None
        comment = remark[0] if remark else self.text[value.end : stop]
        self.splice(key.end, stop, f"{first}{comment}\n{indented(rest, column)}".removesuffix("\n"))

    def add(self, span: YamlSpan, last: YamlSpan, more: Any) -> None:
        if span.is_block:
            lines = "".join(_flow_entries(more)) if self.flow else dump(more)
            at = next_line(self.text, last.end)
            opening = "\n" if at == len(self.text) and not self.text.endswith("\n") else ""
            self.splice(at, at, opening + indented(lines, span.column))
            return
        is_own_line = not self.text[line_start(self.text, last.start) : last.start].strip()
        gap = "\n" + self.text[line_start(self.text, last.start) : last.start] if is_own_line else " "
        self.splice(last.end, last.end, f",{gap}{dump(more, flow=True)[1:-1]}")

    def detach(self, span: YamlSpan, old: Any) -> None:
        """Writes out the aliases of a value that is about to change."""
        for alias in span.aliases if self.expand else ():
            self.splice(alias.start, alias.end, dump(old, flow=True))

    def detach_all(self, span: YamlSpan, old: Any) -> None:
        self.detach(span, old)
        for name, (_, value) in (span.members or {}).items():
            if name in old:
                self.detach_all(value, old[name])
        for item, content in zip(span.items or (), old if span.items else (), strict=False):
            self.detach_all(item, content)

    def splice(self, start: int, end: int, new: str) -> None:
        self.splices.append((start, end, new))

    def applied(self) -> str:
        newline = "\r\n" if self.text.startswith("\r\n", line_end(self.text, 0)) else "\n"
        parts: list[str] = []
        done = 0
        for start, end, new in sorted(self.splices, key=lambda splice: splice[0]):
            if start >= done:  # Otherwise it is an alias inside a value that was replaced.
                opening = "\n" if start == len(self.text) and parts and parts[-1].endswith("\n") else ""
                parts += [self.text[done:start], new.removeprefix(opening).replace("\n", newline)]
                done = end
        return "".join([*parts, self.text[done:]])


def _flow_entries(more: Any) -> Iterator[str]:
    if isinstance(more, list):
        return (f"- {dump(item, flow=True)}\n" for item in more)
    return (dump({key: value}, flow=True)[1:-1] + "\n" for key, value in more.items())
