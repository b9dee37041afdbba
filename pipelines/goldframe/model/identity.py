"""The hash of an input. Snapshots store it, so the algorithm in docs/tables.md must never change."""

import unicodedata
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
import xxhash

from goldframe.io import jsontext

if TYPE_CHECKING:
    import polars as pl

# Tools disagree on what to call a lone piece of text, and it is the same case under each name.
LONE_TEXT_KEYS = ("prompt", "input", "query", "question")
# Compact JSON of a text without escapes is canonical already, which spares most rows a parse.
_WRAPPER = rf'^\{{"(?:{"|".join(LONE_TEXT_KEYS)})":'
_PLAIN_TEXT = rf'{_WRAPPER}"[^"\\]*"\}}$|^"[^"\\]*"$'

_decoder = msgspec.json.Decoder(float_hook=lambda digits: _number(float(digits)))
_encoder = msgspec.json.Encoder(order="sorted")


def input_hash(value: Any) -> str:
    """Sixteen hex digits."""
    return xxhash.xxh3_64_hexdigest(_canonical_input(jsontext.text(value)))


def input_hashes(inputs: "pl.Series") -> "pl.Series":
    """The ``input_hash`` of each JSON text."""
    import polars as pl

    text = pl.first().fill_null("null")
    bare = text.str.strip_suffix("}")
    for key in LONE_TEXT_KEYS:
        bare = bare.str.strip_prefix(f'{{"{key}":')
    found = inputs.to_frame().select(text=text, bare=bare, is_other=~text.str.contains(_PLAIN_TEXT))
    texts, others = found["text"], found["is_other"].arg_true()
    encoded = list(map(str.encode, map(partial(unicodedata.normalize, "NFC"), found["bare"].to_list())))
    for index, text in zip(others.to_list(), texts.gather(others).to_list(), strict=True):
        encoded[index] = _canonical_input(text)
    return pl.Series("input_hash", list(map(xxhash.xxh3_64_hexdigest, encoded)), pl.String)


def lone_text(value: Any) -> str | None:
    """The text of an input that is nothing else, bare or under one of its usual names."""
    if type(value) is dict and len(value) == 1:
        ((key, value),) = value.items()
        if key not in LONE_TEXT_KEYS:
            return None
    return value if type(value) is str else None


def canonical(text: str) -> bytes:
    """One spelling of a JSON text: keys sorted, text in NFC, and 1.0 as 1."""
    return _encoder.encode(_parsed(text))


def _canonical_input(text: str) -> bytes:
    value = _parsed(text)
    lone = lone_text(value)
    return _encoder.encode(value if lone is None else lone)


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
