"""Marks the words in which two texts differ, and shortens long texts around those words."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from goldframe.reports.previews import MAX_TEXT, clipped

# A word with the space after it. Scripts that have no spaces are compared a character at a time.
_WORD = re.compile(r"[^\W\u2e80-\u9fff]+\s*|\S\s*|\s+")
# Aligning takes time in proportion to the square of this. Words beyond it count as changed.
_MAX_WORDS = 4000
_CONTEXT = 150


class Piece(NamedTuple):
    text: str
    is_changed: bool = False


def changed_words(old: str, new: str) -> tuple[list[Piece], list[Piece]]:
    """Both texts in pieces. Long texts with little in common are left unmarked, since marks would say nothing."""
    from rapidfuzz.distance import Indel, Postfix, Prefix

    if old == new or not (old and new):
        return unmarked(old), unmarked(new)
    sides = _WORD.findall(old), _WORD.findall(new)
    # A word is the same whatever space follows it, unless space is all that differs.
    keys = [[word.rstrip() for word in words] for words in sides]
    keys = list(sides) if keys[0] == keys[1] else keys
    start = Prefix.similarity(keys[0], keys[1])
    end = Postfix.similarity(keys[0][start:], keys[1][start:])
    middles = [words[start : len(words) - end][:_MAX_WORDS] for words in keys]
    blocks = Indel.editops(middles[0], middles[1]).as_matching_blocks()
    same = [(0, 0, start), *((start + block.a, start + block.b, block.size) for block in blocks)]
    same.append((len(keys[0]) - end, len(keys[1]) - end, end))
    if (shorter := min(*map(len, sides), _MAX_WORDS)) > 30 and sum(size for *_, size in same) < 0.3 * shorter:
        return unmarked(old), unmarked(new)
    return _pieces(sides[0], [(a, size) for a, _, size in same]), _pieces(sides[1], [(b, size) for _, b, size in same])


def unmarked(text: str) -> list[Piece]:
    return [Piece(clipped(text))] if text else []


def _pieces(words: Sequence[str], same: Sequence[tuple[int, int]]) -> list[Piece]:
    """``same`` gives the start and length of each run of words that the other text has too."""
    pieces, end = [], 0
    for start, size in [*(run for run in same if run[1]), (len(words), 0)]:
        pieces += [Piece("".join(words[end:start]), True), Piece("".join(words[start : start + size]))]
        end = start + size
    return _shortened([piece for piece in pieces if piece.text])


def _shortened(pieces: list[Piece]) -> list[Piece]:
    """Cuts from the middle of unchanged stretches first, so that a difference late in a long text still shows."""
    if sum(len(piece.text) for piece in pieces) <= MAX_TEXT:
        return pieces
    kept: list[Piece] = []
    room = MAX_TEXT
    for index, (text, is_changed) in enumerate(pieces):
        if not is_changed and (cut := len(text) - 2 * _CONTEXT) > _CONTEXT:
            text = f"{text[:_CONTEXT]} … ({cut:,} unchanged characters) … {text[-_CONTEXT:]}"
        if len(text) > room:
            rest = len(pieces[index].text) - room + sum(len(piece.text) for piece in pieces[index + 1 :])
            return [*kept, Piece(text[:room], is_changed), Piece(f"… ({rest:,} more characters)")]
        kept.append(Piece(text, is_changed))
        room -= len(text)
    return kept
