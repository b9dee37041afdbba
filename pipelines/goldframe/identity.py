"""The hash of an input. Snapshots store it, so the algorithm in docs/tables.md must never change."""

import unicodedata
from typing import Any

import msgspec
import polars as pl
import xxhash

# Tools disagree on what to call a lone piece of text, and it is the same case under each name.
_LONE_TEXT_KEYS = ("prompt", "input", "query", "question")
# Compact JSON of a text without escapes is canonical already, which spares most rows a parse.
_WRAPPER = rf'^\{{"(?:{"|".join(_LONE_TEXT_KEYS)})":'
_PLAIN_TEXT = rf'{_WRAPPER}"[^"\\]*"\}}$|^"[^"\\]*"$'

_decoder = msgspec.json.Decoder(float_hook=lambda digits: _number(float(digits)))
_encoder = msgspec.json.Encoder(order="sorted")


def input_hashes(inputs: pl.Series) -> pl.Series:
    """Sixteen hex digits for each JSON text."""
    texts = inputs.fill_null("null")
    plain = texts.str.contains(_PLAIN_TEXT)
    others = (~plain).arg_true()
    canonical = texts.str.strip_suffix("}")
    for key in _LONE_TEXT_KEYS:
        canonical = canonical.str.strip_prefix(f'{{"{key}":')
    encoded = canonical.str.normalize("NFC").cast(pl.Binary).to_list()
    for index, text in zip(others.to_list(), texts.gather(others).to_list(), strict=True):
        encoded[index] = _canonical(text)
    return pl.Series("input_hash", list(map(xxhash.xxh3_64_hexdigest, encoded)), pl.String)


def _canonical(text: str) -> bytes:
    value = _decoder.decode(text)
    if "\\u" in text or not unicodedata.is_normalized("NFC", text):
        value = _composed(value)
    if type(value) is dict and len(value) == 1:
        ((key, only),) = value.items()
        if key in _LONE_TEXT_KEYS and type(only) is str:
            value = only
    return _encoder.encode(value)


def _composed(value: Any) -> Any:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value)
    if isinstance(value, dict):
        return {_composed(key): _composed(member) for key, member in value.items()}
    return [_composed(member) for member in value] if isinstance(value, list) else value


def _number(value: float) -> float | int:
    return int(value) if value.is_integer() else value
