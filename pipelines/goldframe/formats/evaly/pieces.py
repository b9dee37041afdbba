"""Reads the one long list of a JSON document in pieces, which keeps memory low and lets every core take part.

Cuts are guessed from how the first item begins. If the pieces and what is left around them all parse, the guess
was right. If not, the document is read as one piece, which also names any fault by its true line.
"""

import mmap
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

from goldframe.errors import SourceError
from goldframe.formats.document import Document
from goldframe.formats.evaly.kinds import CONTAINERS, container_of
from goldframe.formats.rows import Rows
from goldframe.formats.values import shown
from goldframe.io import jsontext, workers
from goldframe.io.files import Buffer
from goldframe.model.projection import Projection

# Adds the items of a JSON array. It goes to other processes, so it must pickle.
AddItems = Callable[[Buffer, Rows], None]
# Takes the header, whose list is empty (None for a bare array), and the first item.
Begin = Callable[[dict[str, Any] | None, Any, Rows], AddItems]

_LIST = re.compile(rb'\A\s*\[|"(%s)"\s*:\s*\[' % "|".join(CONTAINERS).encode())
_OPENING = re.compile(rb'(\s*)(\{\s*"[^"\\]*"|")')
_HEAD_BYTES = 1 << 20
_PIECE_ITEMS = 8192
_PIECE_BYTES = (1 << 20, 1 << 25)


def read_items(document: Document, rows: Rows, begin: Begin) -> None:
    """Reads a document's header with ``begin``, and its items with the function that ``begin`` returns."""
    data = jsontext.encode(document.value) if document.syntax == "yaml" else document.utf8
    findings, rows.is_held_whole = len(rows.findings), True
    try:
        add, parts, last = _read(document, data, *_cuts(data), rows, begin)
    except _WrongCutError:
        del rows.findings[findings:]
        add, parts, last = _read(document, data, [], None, rows, begin)
    for part in parts:
        part.findings = [
            each.at_item(document.name, each.item + rows.count) if each.item else each for each in part.findings
        ]
        rows.absorb(part)
        rows.checkpoint()
    add(last, rows)


class _WrongCutError(Exception):
    """A guessed cut fell inside an item, or the file changed."""


def _cuts(data: Buffer) -> tuple[list[int], str | None]:
    """The offsets of the list's bracket and of some commas between its items, and the list's key."""
    opened = _LIST.search(data, 0, _HEAD_BYTES)
    first = opened and _OPENING.match(data, opened.end())
    if not (opened and first):
        return [], None
    between = re.compile(b"," + (re.escape(first[1]) if b"\n" in first[1] else rb"\s*") + re.escape(first[2]))
    cuts, second = [opened.end() - 1], between.search(data, first.end())
    size = sorted((*_PIECE_BYTES, (second.start() - cuts[0] if second else 0) * _PIECE_ITEMS))[1]
    # What follows the last cut is parsed twice and on one core, so it is kept short. The rest is shared out evenly.
    length = len(data) - cuts[0] - min(size, _PIECE_BYTES[0])
    count = -(-length // (size * workers.CORES)) * workers.CORES if second and length > size else 0
    for number in range(1, count + 1):
        if not (found := between.search(data, max(cuts[0] + length * number // count, cuts[-1] + 1))):
            break
        cuts.append(found.start())
    return cuts if len(cuts) > 1 else [], opened[1].decode() if opened[1] else None


def _read(
    document: Document, data: Buffer, cuts: list[int], key: str | None, rows: Rows, begin: Begin
) -> tuple[AddItems, list[Rows], Buffer]:
    """Gives the rows of the pieces between the cuts, and the text of the items after them."""
    name = document.name
    try:
        outline = b"".join([data[: cuts[0] + 1], data[cuts[-1] + 1 :]]) if cuts else data
        header, last = _opened(outline, name, rows)
        if cuts and key:
            before = jsontext.decode(b"".join([data[: cuts[0] + 1], b"]}"]), name)
            if header is None or not (key == list(before)[-1] == container_of(header)):
                raise _WrongCutError
        add = begin(header, _first(data[cuts[0] :] if cuts else last), rows)
        return add, _read_pieces(document, data, list(pairwise(cuts)), add, rows.projection), last
    except SourceError:
        if cuts:
            raise _WrongCutError from None
        raise


def _opened(text: Buffer, name: str, rows: Rows) -> tuple[dict[str, Any] | None, Buffer]:
    """The header, with its list emptied, and the text of that list."""
    if re.match(rb"\s*\[", text):
        return None, text
    members = Document(name, text).members()
    for key, count in Counter(key for key, _ in members).items():
        if count > 1:
            rows.reject("duplicate-key", name, f"the key '{key}' occurs {count} times. Merge them.")
    texts = {key: memoryview(value) for key, value in members}
    container = container_of(texts)
    items: Buffer = texts.get(container, b"[]")
    header = {key: jsontext.decode(value, name) for key, value in (texts | {container: b"[]"}).items()}
    if items[:1] != b"[":
        rows.reject("shape", name, f"'{container}' is {shown(jsontext.decode(items, name))}, and must be a list.")
        items = b"[]"
    return header, items


def _first(items: Buffer) -> Any:
    with suppress(ValueError, IndexError):
        return jsontext.peek(items, _HEAD_BYTES)[0]
    return None


def _read_pieces(
    document: Document, data: Buffer, spans: list[tuple[int, int]], add: AddItems, projection: Projection
) -> list[Rows]:
    if not spans or not (isinstance(data, memoryview) and isinstance(data.obj, mmap.mmap)):
        return [_rows_of((_bracketed(bytearray(data[start : end + 1])) for start, end in spans), add, projection)]
    # Each task maps the file for itself, so it must still be the file that was opened.
    path = document.path
    state, skipped = _state(path), len(data.obj) - len(data)
    spans = [(start + skipped, end + skipped) for start, end in spans]
    # One task a core: handing over more would wait on this process's parser, which holds the interpreter's lock.
    size = -(-len(spans) // workers.CORES)
    tasks = [spans[start : start + size] for start in range(0, len(spans), size)]
    parts = workers.at_hand(partial(_read_mapped, path, add, projection), tasks)
    if _state(path) != state or state[0] != len(data.obj):
        raise _WrongCutError
    return parts


def _read_mapped(path: str, add: AddItems, projection: Projection, spans: list[tuple[int, int]]) -> Rows:
    def pieces() -> Iterator[Buffer]:
        # A private mapping lets two commas become brackets without a copy of what lies between.
        with open(path, "rb") as file:  # noqa: PTH123
            view = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        return (_bracketed(view[start : end + 1]) for start, end in spans)

    try:
        return _rows_of(pieces(), add, projection)
    except (OSError, ValueError, IndexError) as error:
        raise SourceError(f"Cannot read {path}: {error}.") from None


def _rows_of(pieces: Iterator[Buffer], add: AddItems, projection: Projection) -> Rows:
    rows = Rows(projection)
    for piece in pieces:
        add(piece, rows)
        rows.hash_inputs()
    return rows


def _bracketed(piece: bytearray | memoryview) -> memoryview:
    piece[0], piece[-1] = b"[]"
    return memoryview(piece)


def _state(path: str) -> tuple[int, ...]:
    try:
        found = os.stat(path)  # noqa: PTH116
    except OSError:
        return (-1,)
    return found.st_size, found.st_ino, found.st_mtime_ns
