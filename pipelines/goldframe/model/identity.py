"""What identifies a case: the hash of its input, and the numbering of repeated ids.

Snapshots store the hash, so the algorithm in docs/tables.md must never change.
"""

import struct
import unicodedata
from typing import TYPE_CHECKING, Any

import msgspec
import xxhash

from goldframe.io import jsontext
from goldframe.io.slices import in_slices

if TYPE_CHECKING:
    import polars as pl

# Tools disagree on what to call a lone piece of text, and it is the same case under each name.
LONE_TEXT_KEYS = ("prompt", "input", "query", "question")
# A text under one of these keys. With no other escapes than these, it is spelt canonically already.
_WRAPPED_STRING = rf'^\{{"(?:{"|".join(LONE_TEXT_KEYS)})":"(?:[^"\\]|\\["\\bfnrt])*"\}}$'
# Latin, Cyrillic, kana, Han, Hangul syllables, usual punctuation and emoji neither compose nor decompose in NFC.
_MAY_COMPOSE = (
    r"[^\x00-\x{2ff}\x{400}-\x{482}\x{2002}-\x{20cf}\x{3000}-\x{3029}\x{3041}-\x{3096}\x{30a0}-\x{9fff}"
    r"\x{ac00}-\x{d7a3}\x{ff00}-\x{ffef}\x{1f000}-\x{1faff}]"
)

_decoder = msgspec.json.Decoder(float_hook=lambda digits: _number(float(digits)))
_encoder = msgspec.json.Encoder(order="sorted")


def input_hash(value: Any) -> str:
    """Returns the hash of an input, as sixteen hex digits."""
    return xxhash.xxh3_64_hexdigest(_encoder.encode(_unwrapped(_parsed(jsontext.text(value)))))


def input_hashes(inputs: "pl.Series") -> "pl.Series":
    """Returns the ``input_hash`` of each JSON text."""
    return in_slices(lambda some: hex_digits(xxh3(canonical_inputs(some))), inputs).alias("input_hash")


def hex_digits(hashes: "pl.Series") -> "pl.Series":
    """Returns 64-bit numbers as sixteen hex digits each."""
    import polars as pl

    if hashes.is_empty():
        return pl.Series(dtype=pl.String)
    packed = struct.pack(f">{len(hashes)}Q", *hashes.to_list())
    return pl.read_lines(packed.hex("\n", 8).encode()).to_series().rechunk()


def xxh3(texts: "pl.Series") -> "pl.Series":
    """Returns the 64-bit XXH3 of each text. Unlike Polars' own hash, it is the same in every release."""
    import polars_hash

    return texts.to_frame("text").select(polars_hash.col("text").nchash.xxh3_64()).to_series()


def canonical_inputs(inputs: "pl.Series") -> "pl.Series":
    """Returns the text that is hashed for each input. Only structured or unusually spelt inputs are parsed."""
    import polars as pl

    texts = inputs.fill_null("null")
    if len(wrapped := texts.str.contains(_WRAPPED_STRING).arg_true()):
        bare = texts.gather(wrapped).str.splitn(":", 2).struct[1].str.strip_suffix("}")
        texts = texts.clone().scatter(wrapped, bare)
    needs_composing = texts.str.contains(r"\\[u/]") | (composed(texts) != texts)
    others = (needs_composing | ~(texts.str.starts_with('"') & texts.str.ends_with('"'))).arg_true()
    if not len(others):
        return texts
    values = _decoder.decode(b"[%b]" % texts.gather(others).str.join(",").cast(pl.Binary).item())
    for index in needs_composing.gather(others).arg_true():
        values[index] = _composed(values[index])
    return texts.clone().scatter(others, pl.read_lines(_encoder.encode_lines(map(_unwrapped, values))).to_series())


def composed(texts: "pl.Series") -> "pl.Series":
    """Returns texts in Unicode NFC. Nearly all are so already, which is far quicker to see than to make so."""
    beyond_ascii = (texts.str.len_bytes() != texts.str.len_chars()).arg_true()
    unusual = beyond_ascii.filter(texts.gather(beyond_ascii).str.contains(_MAY_COMPOSE))
    return texts.clone().scatter(unusual, texts.gather(unusual).str.normalize("NFC")) if len(unusual) else texts


def numbered(ids: "pl.Series") -> "pl.Series":
    """Makes ids distinct: the second ``a`` becomes ``a#2``, or the next number that no other id has. Nulls stay."""
    import polars as pl

    given = pl.col("id")
    frame = ids.to_frame("id").with_row_index("row").filter(given.is_not_null() & ~given.is_first_distinct())
    if frame.is_empty():
        return ids
    frame = frame.with_columns(number=pl.int_range(2, pl.len() + 2).over("id"))
    renamed = frame.select(pl.format("{}#{}", "id", "number")).to_series()
    taken = ids.filter(ids.str.contains("#", literal=True))
    if renamed.is_in(taken.implode()).any():
        renamed = pl.Series(_numbered_around(frame["id"].to_list(), set(taken)))
    return ids.clone().scatter(frame["row"], renamed)


def _numbered_around(repeats: list[str], taken: set[str]) -> list[str]:
    last: dict[str, int] = {}
    renamed = []
    for name in repeats:
        number = last.get(name, 1) + 1
        while f"{name}#{number}" in taken:
            number += 1
        last[name] = number
        renamed.append(f"{name}#{number}")
    return renamed


def lone_text(value: Any) -> str | None:
    """Returns the text of an input that is nothing else, bare or under one of its usual names."""
    if type(value) is dict and len(value) == 1:
        ((key, value),) = value.items()
        if key not in LONE_TEXT_KEYS:
            return None
    return value if type(value) is str else None


def canonical(text: str) -> bytes:
    """Returns the one spelling of a JSON text: keys sorted, text in NFC, and 1.0 as 1."""
    return _encoder.encode(_parsed(text))


def _unwrapped(value: Any) -> Any:
    lone = lone_text(value)
    return value if lone is None else lone


def _parsed(text: str) -> Any:
    value = _decoder.decode(text)
    return value if "\\u" not in text and unicodedata.is_normalized("NFC", text) else _composed(value)


def _composed(value: Any) -> Any:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value)
    if isinstance(value, dict):
        return {_composed(key): _composed(member) for key, member in value.items()}
    return [_composed(member) for member in value] if isinstance(value, list) else value


def _number(value: float) -> float | int:
    return int(value) if value.is_integer() else value
