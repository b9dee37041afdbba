"""What the text of a cell stands for, in the few columns that do not hold text."""

import ast
import re
import warnings
from contextlib import suppress
from typing import Any

from goldframe.errors import SourceError
from goldframe.formats.values import as_score, as_tags, shown
from goldframe.io import jsontext

_NO_SCORE = {"", "nan", "n/a", "na", "#n/a", "none", "null", "-", "–", "—"}
_VERDICTS = {"true": 1.0, "false": 0.0, "pass": 1.0, "fail": 0.0, "yes": 1.0, "no": 0.0}
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def score(value: Any, has_decimal_commas: bool) -> float | None:
    """The score in a cell, or None where it says that there is none. Raises ValueError where it is no number."""
    if value is None or (number := as_score(value)) is not None:
        return None if value is None else number
    text = str(value).strip().lower().replace("\N{MINUS SIGN}", "-")
    if text in _NO_SCORE or text in _VERDICTS:
        return _VERDICTS.get(text)
    if _THOUSANDS.fullmatch(text) and not has_decimal_commas:
        raise ValueError(f"is {shown(value)}, which could mean two numbers. Write it without the comma.")
    if (number := as_score(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)) is None:
        raise ValueError(f"is {shown(value)}, not a number.")
    return number


def structure(value: Any) -> Any:
    """The object or list that a cell spells in JSON. Any other cell is given back."""
    if type(value) is str and value.lstrip().startswith(("{", "[")):
        try:
            return jsontext.decode(value, "a cell")
        except SourceError:
            pass
    return value


def printed_list(value: Any) -> Any:
    """The list that a cell spells in JSON, or as Python prints it, which is how pandas saves one in a sheet."""
    if type(value := structure(value)) is str and value.startswith("["):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # NumPy prints no commas, and Python would take its texts for one.
            if not re.search(r"""['"]\s+['"]""", value):
                return jsontext.decode(jsontext.encode(ast.literal_eval(value)), "a cell")
    return value


def tags(value: Any) -> list[str] | None:
    value = structure(value)
    return as_tags([tag.strip() for tag in value.split(",")] if type(value) is str else value)
