"""Turns texts into sets of shingles, their runs of four characters, held as sorted numbers in one array."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Array = NDArray[Any]

_LENGTH = 4
# Texts are taken this many characters at a time, which keeps the working arrays in the processor's cache.
_CHUNK = 1 << 18
_CODE_POINTS = 0x110000


@dataclass(frozen=True)
class Shingles:
    """The shingles of text ``n`` are ``ids[starts[n] : starts[n + 1]]``, rarest first: the lowest id is the rarest."""

    ids: Array
    starts: Array
    distinct: int

    @property
    def sizes(self) -> Array:
        return np.diff(self.starts)

    def of(self, text: int) -> Array:
        return self.ids[self.starts[text] : self.starts[text + 1]]

    def chunks(self) -> Iterator[tuple[Array, Array]]:
        """Yields the ids of some texts at a time, with the offset at which each text's begin."""
        for first, end in _spans(self.starts):
            yield self.ids[self.starts[first] : self.starts[end]], self.starts[first:end] - self.starts[first]


def shingles_of(texts: pl.Series) -> Shingles:
    """Returns the shingles of some texts. A text of under four characters is one shingle."""
    texts = texts.str.pad_end(_LENGTH, "\0")
    lengths = texts.str.len_chars().to_numpy().astype(np.int64)
    # Numbering the characters in use lets four of them share 64 bits.
    letters = np.zeros(_CODE_POINTS, np.uint16)
    used = 0
    chunks = []
    for first, end in _spans(offsets(lengths)):
        points = np.frombuffer(texts[first:end].str.join("").item().encode("utf-32-le"), np.uint32)
        new = np.unique(points[letters[points] == 0])
        letters[new] = np.arange(used, used + len(new)) % 0xFFFF + 1
        used += len(new)
        chunks.append(_Chunk.of(letters[points], lengths[first:end]))
    counted = pl.concat(pl.DataFrame({"code": chunk.codes, "count": np.bincount(chunk.ids)}) for chunk in chunks)
    ranked = counted.group_by("code").sum().sort("count", "code").with_row_index("id").sort("code")
    codes, ids = ranked["code"].to_numpy(), ranked["id"].to_numpy()
    starts = offsets(np.concatenate([chunk.sizes for chunk in chunks]))
    found, done = np.empty(starts[-1], np.uint32), 0
    while chunks:
        chunk = chunks.pop(0)
        renumbered = ids[np.searchsorted(codes, chunk.codes)][chunk.ids]
        found[done : done + len(renumbered)] = _by_text(renumbered, chunk.sizes).astype(np.uint32)
        done += len(renumbered)
    return Shingles(found, starts, len(ids))


@dataclass(frozen=True)
class _Chunk:
    """Some texts' shingles, as indexes into ``codes``, the distinct shingles among them."""

    codes: Array
    ids: Array
    sizes: Array

    @classmethod
    def of(cls, letters: Array, lengths: Array) -> "_Chunk":
        sizes = lengths - (_LENGTH - 1)
        runs = np.ndarray(len(letters) - (_LENGTH - 1), np.uint64, letters, strides=(letters.itemsize,))
        codes, ids = np.unique(runs[ranges(offsets(lengths)[:-1], sizes)], return_inverse=True)
        pairs = _by_text(ids, sizes)
        pairs = pairs[np.append(True, pairs[1:] != pairs[:-1])]
        return cls(codes, pairs.astype(np.uint32), np.bincount(pairs >> 32))


def _by_text(ids: Array, sizes: Array) -> Array:
    """Sorts each text's ids. The text's number is left in the upper 32 bits."""
    return np.sort(np.repeat(np.arange(len(sizes), dtype=np.int64) << 32, sizes) | ids)


def _spans(starts: Array) -> Iterator[tuple[int, int]]:
    first = 0
    while first < len(starts) - 1:
        end = max(first + 1, int(np.searchsorted(starts, starts[first] + _CHUNK, "right")) - 1)
        yield first, end
        first = end


def offsets(sizes: Array) -> Array:
    """Returns where each of some consecutive runs starts, and where the last one ends."""
    return np.append(0, np.cumsum(sizes))


def ranges(starts: Array, sizes: Array) -> Array:
    """Returns the indexes from each start on, as many as its size says, one run after another."""
    ends = np.cumsum(sizes)
    indexes: Array = np.repeat(starts - (ends - sizes), sizes)
    return indexes + np.arange(len(indexes))
