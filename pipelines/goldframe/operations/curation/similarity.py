"""When two inputs count as the same, and as nearly the same."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from goldframe.errors import UsageError
from goldframe.io import progress
from goldframe.model.identity import input_hashes

_SHINGLE = 4
_BANDS = 16
_MAX_ROWS = 24
# The chance of missing a pair whose similarity is exactly the threshold. More similar pairs are missed less.
_MISS = 0.01


def same_keys(inputs: pl.Series) -> pl.Series:
    """Equal for inputs that differ only in letter case and white space. Splits are made of these, so they are fixed."""
    # With escaped backslashes and quotes respelt, every other backslash starts an escape, and every quote is syntax.
    texts = inputs.str.replace_many(["\\\\", '\\"', "\\n", "\\r", "\\t", "\\f"], ["\\u005c", "\\u0022", *"    "])
    texts = texts.str.to_lowercase().str.replace_all(r"\s{2,}|[^\S ]", " ")
    return input_hashes(texts.str.replace_many([' " ', ' "', '" '], ['"'], leftmost=True)).alias("key")


def plain_text() -> pl.Expr:
    text = pl.col("text").fill_null("").str.normalize("NFC").str.to_lowercase()
    return text.str.replace_all(r"\s{2,}|[^\S ]", " ").str.strip_chars()


def check_similarity(similarity: float | None) -> None:
    if similarity is not None and not 0 < similarity <= 1:
        raise UsageError(f"--similarity is {similarity}, and must be above 0 and at most 1, as in 0.9.")


class NearTexts:
    """Finds texts whose sets of four-character runs have at least a given Jaccard similarity.

    MinHash bands propose candidates, and each is then measured exactly, so a pair can be missed but never invented.
    Texts are compared only within a group.
    """

    def __init__(self, texts: Sequence[str], groups: Sequence[Any], similarity: float) -> None:
        self._texts, self._groups, self._similarity = texts, groups, similarity
        band_chance = 1 - _MISS ** (1 / _BANDS)
        rows = math.log(band_chance) / math.log(similarity) if similarity < 1 else _MAX_ROWS
        self._hashes = _BANDS * max(1, min(_MAX_ROWS, int(rows)))
        self._indexes: dict[Any, Any] = {}
        self._sketches: dict[int, Any] = {}
        # Texts from one template propose each other by the thousand. An estimate this far short needs no measuring.
        self._least_estimate = similarity - 4 * math.sqrt(similarity * (1 - similarity) / self._hashes)

    def scan(self, indexed: int | None = None) -> Iterator[tuple[int, int, float]]:
        """Gives each text that has an earlier twin, with that twin and their similarity.

        Twins are sought among the earlier texts that have none themselves, or, given ``indexed``, among that many
        first texts, which are not compared with each other.
        """
        from rensa import RMinHash, RMinHashLSH

        with progress.track("Comparing inputs", len(self._texts)) as advance:
            for number, (text, group) in enumerate(zip(self._texts, self._groups, strict=True)):
                shingles = _shingles(text)
                sketch = RMinHash(self._hashes, 1)
                sketch.update(shingles)
                index = self._indexes.get(group)
                is_reference = indexed is not None and number < indexed
                twin = None if index is None or is_reference else self._twin(shingles, sketch, index)
                if twin:
                    yield number, *twin
                elif indexed is None or is_reference:
                    if index is None:
                        index = self._indexes[group] = RMinHashLSH(self._similarity, self._hashes, _BANDS)
                    index.insert(number, sketch)
                    self._sketches[number] = sketch
                advance(1)

    def _twin(self, shingles: set[str], sketch: Any, index: Any) -> tuple[int, float] | None:
        sketches, least = self._sketches, self._least_estimate
        for candidate in sorted(each for each in index.query(sketch) if sketch.jaccard(sketches[each]) >= least):
            other = _shingles(self._texts[candidate])
            shared = len(shingles & other)
            similarity = shared / (len(shingles) + len(other) - shared)
            if similarity >= self._similarity:
                return candidate, similarity
        return None


def _shingles(text: str) -> set[str]:
    return {text[start : start + _SHINGLE] for start in range(max(1, len(text) - _SHINGLE + 1))}
