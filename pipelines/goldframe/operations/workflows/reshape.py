"""The text of a case in the other shape, with its comments and layout."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from goldframe.errors import SourceError
from goldframe.formats.output.case_file import CaseFile, Record, Shape, WorkflowCase, document_of
from goldframe.io import yamltext
from goldframe.io.yamltext.editing import indented
from goldframe.io.yamltext.outline import YamlSpan, line_end, line_start, next_line, outline


def reshaped(text: str, file: CaseFile, shape: Shape) -> Iterator[tuple[WorkflowCase, str]]:
    """A text for each of the file's cases."""
    body = text.removeprefix("\ufeff")
    newline = "\r\n" if "\r\n" in body else "\n"
    body = body.replace("\r\n", "\n").removesuffix("\n") + "\n"
    root = outline(body, file.path)
    assert root
    start = 0
    for case in file.cases:
        own = (root.members or {}).get("name" if case.key is None else case.key)
        stop = len(body) if case is file.cases[-1] else _end_of(body, own[1]) if own and root.is_block else start
        moved = ""
        if own and root.is_block:
            moved = _as_keyed(body, root, *own) if shape == "keyed" else _as_single(body, start, stop, *own)
        wanted = document_of(case.name, case.record, shape)
        if not _reads_as(moved, wanted):
            # Aliases and flow style cannot be moved as text. The comments still are, to the top.
            moved = "".join(_comments(body, own if own and root.is_block else [root], start, stop)) + yamltext.dump(
                wanted
            )
        yield case, text[: text.startswith("\ufeff")] + moved.replace("\n", newline)
        start = stop


def _end_of(text: str, value: YamlSpan) -> int:
    """Indented comments below a case belong to it, and those at the margin to the next."""
    end = next_line(text, value.end)
    while text.startswith(" ", end) and text[end : line_end(text, end)].lstrip().startswith("#"):
        end = next_line(text, end)
    return end


def _as_keyed(text: str, root: YamlSpan, key: YamlSpan, name: YamlSpan) -> str:
    first = line_start(text, root.start)
    rest = text[first : line_start(text, key.start)] + text[next_line(text, name.end) :]
    heading = f"{text[name.start : name.end]}:{text[name.end : line_end(text, name.end)]}\n"
    return text[:first] + heading + indented(rest, 2)


def _as_single(text: str, start: int, stop: int, key: YamlSpan, value: YamlSpan) -> str:
    remark = re.search(r"\s+#.*", text[key.end : line_end(text, key.end)])
    heading = f"name: {text[key.start : key.end]}{remark[0] if remark else ''}\n"
    rest = re.sub(rf"(?m)^ {{1,{max(1, value.column)}}}", "", text[next_line(text, key.end) : stop])
    return text[start : line_start(text, key.start)].lstrip("\n") + heading + rest


def _reads_as(text: str, wanted: Record) -> bool:
    with suppress(SourceError):
        return yamltext.same(yamltext.load(text, ""), wanted)
    return False


def _comments(text: str, spans: Sequence[YamlSpan], start: int, stop: int) -> Iterator[str]:
    """Whatever follows a # outside every scalar."""
    for scalar in [*_scalars(spans), YamlSpan(stop, stop)] if start < stop else ():
        # The line that opens a block of text may end in a comment.
        gap_end = line_end(text, scalar.start) if scalar.is_block else scalar.start
        yield from (f"{comment}\n" for comment in re.findall("#.*", text[start:gap_end]))
        start = scalar.end


def _scalars(spans: Sequence[YamlSpan]) -> Iterator[YamlSpan]:
    for span in spans:
        if span.members is None and span.items is None:
            yield span
        yield from _scalars(span.items or [part for member in (span.members or {}).values() for part in member])
