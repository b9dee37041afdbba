"""What an unquoted scalar means: js-yaml 4's rules, except that dates stay text and integers exact."""

import math
import re
from functools import lru_cache
from typing import Any

_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{sign + word: float(f"{sign}inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")},
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]+)"
    r"|(?P<based>[-+]?0(?:x[0-9a-fA-F]{1,255}|o[0-7]{1,341}|b[01]{1,1023}))"
    r"|(?:[-+]?[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]+)?"
)
NUMBER_STARTS = frozenset("+-.0123456789")


@lru_cache(maxsize=1024)
def resolve(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in NUMBER_STARTS or not (number := _NUMBER.fullmatch(text)):
        return text
    if number["based"]:
        return int(text, 0)
    if math.isinf(value := float(text)):
        return text
    # Only leading zeros can make a finite integer longer than the few thousand digits that int() takes.
    return (-1 if value < 0 else 1) * int(text.lstrip("+-0") or "0") if number["decimal"] else value


def as_key(value: Any) -> str:
    """A scalar as JavaScript spells it when it becomes a key."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if not isinstance(value, float):
        return str(value)
    if value.is_integer() and abs(value) < 1e21:
        return str(int(value))
    return repr(value).replace("e-0", "e-").replace("inf", "Infinity").replace("nan", "NaN")
