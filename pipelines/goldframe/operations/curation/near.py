"""Finds texts whose sets of shingles have at least a given Jaccard similarity.

An index proposes candidates for each text, a bitmap rules most of them out, and the rest are measured exactly, so no
pair is ever invented. There are two indexes, and each text uses the one that proposes it fewer candidates:

- Prefix filtering indexes a text by its rarest shingles, and misses nothing. It suits texts that share a template.
- MinHash bands suit many texts with no rare shingles. They can miss a pair that lies near the threshold.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from goldframe.io import progress
from goldframe.operations.curation.shingles import Array, Shingles, offsets, ranges, shingles_of

_BANDS = 16
_MAX_ROWS = 24
# The chance that the bands miss a pair whose similarity is exactly the threshold. More similar pairs are missed less.
_MISS = 0.01
# With no more candidates than this for each text, ruling them out is quicker than computing MinHash.
_FEW_CANDIDATES = 300
# A text with more candidates than this is taken alone, once it is known which of them were dropped.
_MANY_CANDIDATES = 1000
_PAIRS_AT_ONCE = 1 << 16
# A bitmap has this many bits for each shingle by which duplicates may differ, so that few differences share a bit.
_BITS_PER_DIFFERENCE = 10
_MAX_WORDS = 64
# Candidates are measured this many at a time, so that a text stops soon after its first duplicate.
_MEASURED_AT_ONCE = 16
_TOLERANCE = 1e-9


def near_pairs(texts: pl.Series, groups: pl.Series, similarity: float, indexed: int | None = None) -> pl.DataFrame:
    """Returns each text that has an earlier duplicate in its group, as ``row``, ``twin`` and ``similarity``.

    Duplicates are sought among the earlier texts that have none themselves or, given ``indexed``, among that many first
    texts, which are not compared with each other.
    """
    pairs = list(_scan(shingles_of(texts), groups.hash().to_numpy(), similarity, indexed)) if len(texts) > 1 else []
    return pl.DataFrame(pairs, {"row": pl.UInt32, "twin": pl.UInt32, "similarity": pl.Float64}, orient="row")


def _scan(
    shingles: Shingles, groups: Array, similarity: float, indexed: int | None
) -> Iterator[tuple[int, int, float]]:
    count = len(groups)
    indexes = [_Index.of(*_prefixes(shingles, similarity), groups, indexed)]
    if indexes[0].candidates.sum() > _FEW_CANDIDATES * count:
        indexes.append(_Index.of(*_bands(shingles, similarity), groups, indexed))
    costs = np.stack([index.candidates for index in indexes])
    choices, costs = costs.argmin(axis=0), costs.min(axis=0)
    measure = _Measure(shingles, similarity)
    may_have_duplicate = costs > _MANY_CANDIDATES
    # Most texts have few candidates and no duplicate, and are cleared together.
    for number, index in enumerate(indexes):
        texts = np.flatnonzero((choices == number) & (costs > 0) & ~may_have_duplicate)
        for some in np.array_split(texts, 1 + costs[texts].sum() // _PAIRS_AT_ONCE):
            owners = np.repeat(some, costs[some])
            may_have_duplicate[owners[measure.may_be_duplicates(owners, index.proposed(some))]] = True
    is_kept = np.ones(count, np.bool_)
    with progress.track("Comparing inputs", int(may_have_duplicate.sum())) as advance:
        for text in np.flatnonzero(may_have_duplicate).tolist():
            earlier = text if indexed is None else indexed
            if costs[text] < earlier:
                candidates = indexes[choices[text]].proposed(np.array([text]))
                candidates = candidates[is_kept[candidates]]
            else:
                candidates = np.flatnonzero(is_kept[:earlier] & (groups[:earlier] == groups[text]))
            if twin := measure.first_duplicate(text, candidates):
                is_kept[text] = False
                yield text, *twin
            advance(1)


def _prefixes(shingles: Shingles, similarity: float) -> tuple[Array, Array]:
    """Returns each text's rarest shingles, enough that a duplicate's rarest must include one, and their number."""
    sizes = shingles.sizes
    counts = sizes - np.ceil(similarity * sizes - _TOLERANCE).astype(np.int64).clip(1) + 1
    return shingles.ids[ranges(shingles.starts[:-1], counts)].astype(np.uint64), counts


def _bands(shingles: Shingles, similarity: float) -> tuple[Array, Array]:
    """Returns a hash of each of each text's MinHash bands, and how many they are."""
    band_chance = 1 - _MISS ** (1 / _BANDS)
    rows = math.log(band_chance) / math.log(similarity) if similarity < 1 else _MAX_ROWS
    random = np.random.default_rng(0)
    factors = random.integers(1 << 32, size=(_BANDS, max(1, min(_MAX_ROWS, int(rows)))), dtype=np.uint32) | 1
    scrambled = random.integers(1 << 32, size=shingles.distinct, dtype=np.uint32)
    found = []
    for ids, starts in shingles.chunks():
        values, hashes = scrambled[ids], np.zeros((_BANDS, len(starts)), np.uint64)
        for band, band_factors in zip(hashes, factors, strict=True):
            for factor in band_factors:
                band *= np.uint64(0x9E3779B97F4A7C15)
                band += np.minimum.reduceat(values * factor, starts)
        found.append(hashes.T.ravel())
    return np.concatenate(found), np.full(len(shingles.starts) - 1, _BANDS)


@dataclass(frozen=True)
class _Index:
    """The texts that share a key.

    Attributes:
        members: Texts, by key and then in order.
        firsts, counts: For each key of each text, the run of ``members`` that came before it.
        starts: Where each text's keys are in ``firsts`` and ``counts``.
        candidates: For each text, the sum of its counts.
    """

    members: Array
    firsts: Array
    counts: Array
    starts: Array
    candidates: Array

    @classmethod
    def of(cls, keys: Array, sizes: Array, groups: Array, indexed: int | None) -> "_Index":
        texts = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        keys += groups[texts]
        order = pl.Series(keys).to_frame().with_row_index().sort("", maintain_order=True)["index"].to_numpy()
        members, keys = texts[order], keys[order]
        places = np.arange(len(keys), dtype=np.int32)
        first = np.maximum.accumulate(np.where(np.append(True, keys[1:] != keys[:-1]), places, 0))
        before = places - first
        if indexed is not None:
            references = offsets(members < indexed)
            before = np.where(members < indexed, 0, references[places] - references[first])
        firsts, counts = np.empty_like(places), np.empty_like(places)
        firsts[order], counts[order] = first, before
        starts = offsets(sizes)
        return cls(members, firsts, counts, starts, np.add.reduceat(counts, starts[:-1], dtype=np.int64))

    def proposed(self, texts: Array) -> Array:
        """Returns for each text in turn the earlier texts that share a key with it, each as often as it does."""
        keys = ranges(self.starts[texts], self.starts[texts + 1] - self.starts[texts])
        return self.members[ranges(self.firsts[keys], self.counts[keys])]


class _Measure:
    """Measures the similarity of a text to its candidates."""

    def __init__(self, shingles: Shingles, similarity: float) -> None:
        self._shingles, self._similarity, self._sizes = shingles, similarity, shingles.sizes
        # Duplicates differ in at most this share of their two sizes.
        self._share = (1 - similarity) / (1 + similarity) + _TOLERANCE
        differences = 2 * self._share * np.quantile(self._sizes, 0.9)
        words = min(_MAX_WORDS, 1 + int(differences * _BITS_PER_DIFFERENCE / 64))
        self._bitmaps = np.concatenate([_bitmaps(ids, starts, words) for ids, starts in shingles.chunks()])
        self._ones = np.ones(words, np.float32)
        self._is_own = np.zeros(shingles.distinct, np.bool_)

    def may_be_duplicates(self, texts: Array | int, candidates: Array) -> Array:
        """Rules pairs out by their bitmaps: each bit that differs stands for a shingle that only one of the two has."""
        differing = np.bitwise_count(self._bitmaps.take(candidates, axis=0) ^ self._bitmaps.take(texts, axis=0))
        may_be: Array = differing @ self._ones <= self._share * (self._sizes[candidates] + self._sizes[texts])
        return may_be

    def first_duplicate(self, text: int, candidates: Array) -> tuple[int, float] | None:
        """Returns the first of the candidates that is a duplicate, with its similarity."""
        candidates = candidates[self.may_be_duplicates(text, candidates)]
        if not len(candidates):
            return None
        own, candidates = self._shingles.of(text), np.unique(candidates)
        self._is_own[own] = True
        try:
            for start in range(0, len(candidates), _MEASURED_AT_ONCE):
                some = candidates[start : start + _MEASURED_AT_ONCE]
                sizes = self._sizes[some]
                is_shared = self._is_own[self._shingles.ids[ranges(self._shingles.starts[some], sizes)]]
                shared = np.add.reduceat(is_shared, np.cumsum(sizes) - sizes, dtype=np.int64)
                similarities = shared / (len(own) + sizes - shared)
                for found in np.flatnonzero(similarities >= self._similarity)[:1]:
                    return int(some[found]), float(similarities[found])
        finally:
            self._is_own[own] = False
        return None


def _bitmaps(ids: Array, starts: Array, words: int) -> Array:
    """Returns a row of bits for each text, in which each of its shingles flips one."""
    bits = 64 * words
    owners = np.repeat(np.arange(len(starts)), np.diff(np.append(starts, len(ids))))
    flips = np.bincount(owners * bits + ids % bits, minlength=len(starts) * bits)
    return np.packbits((flips & 1).astype(np.bool_)).view(np.uint64).reshape(len(starts), words)
