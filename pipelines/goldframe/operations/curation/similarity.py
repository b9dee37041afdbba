"""Defines when two inputs count as the same."""

import polars as pl

from goldframe.errors import UsageError
from goldframe.io.slices import in_slices
from goldframe.model.identity import canonical_inputs, composed, xxh3

_ODD_SPACE = r"\s{2,}|[^\S ]"


def same_keys(inputs: pl.Series) -> pl.Series:
    """Returns a 64-bit hash that is equal for inputs that differ only in letter case and white space.

    Splits are made of these hashes, so they must never change.
    """
    return in_slices(_same_keys, inputs).alias("key")


def _same_keys(inputs: pl.Series) -> pl.Series:
    # With escaped backslashes and quotes respelt, every other backslash starts an escape, and every quote is syntax.
    texts = inputs.str.replace_many(["\\\\", '\\"', "\\n", "\\r", "\\t", "\\f"], ["\\u005c", "\\u0022", *"    "])
    texts = texts.str.to_lowercase().str.replace_all(_ODD_SPACE, " ")
    texts = texts.str.replace_many([' " ', ' "', '" '], ['"'], leftmost=True)
    return xxh3(canonical_inputs(texts.str.replace_many(["\\u005c", "\\u0022"], ["\\\\", '\\"'])))


def plain_texts(texts: pl.Series) -> pl.Series:
    """Returns texts in NFC and lower case, with single spaces between their words."""
    return in_slices(_plain_texts, texts)


def _plain_texts(texts: pl.Series) -> pl.Series:
    return composed(texts.fill_null("")).str.to_lowercase().str.replace_all(_ODD_SPACE, " ").str.strip_chars()


def check_similarity(similarity: float | None) -> None:
    if similarity is not None and not 0 < similarity <= 1:
        raise UsageError(f"--similarity is {similarity}, and must be above 0 and at most 1, as in 0.9.")
