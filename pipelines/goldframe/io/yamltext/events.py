"""libyaml's events, with the characters that YAML 1.1 treats otherwise than js-yaml carried past it."""

import logging
import re
from collections.abc import Callable, Iterable
from typing import Any

from yaml import CBaseLoader, ScalarEvent

log = logging.getLogger(__name__)

# libyaml takes these for line breaks or refuses them.
_AWKWARD = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\\\|\\(?=u[dD][89a-fA-F][0-9a-fA-F]{2})")


def events(text: str, name: str) -> Callable[[], Any]:
    """Gives the function that fetches the next event. Marks count the characters of ``text``."""
    # js-yaml ends the last line itself, which decides how a block of text there ends.
    text = text if text.endswith("\n") else text + "\n"
    awkward = set() if text.isascii() and "\x7f" not in text else set(_AWKWARD.findall(text))
    if not awkward and "\\ud" not in text and "\\uD" not in text:
        return CBaseLoader(text).get_event

    hidden = stand_ins(["\\", *awkward], text, range(0x10FFFD, 0xF0000, -1))
    backslash = hidden.pop("\\")
    text = _ESCAPED_SURROGATE.sub(lambda found: backslash if found[0] == "\\" else found[0], text)
    fetch = CBaseLoader(text.translate(str.maketrans(hidden))).get_event
    shown = str.maketrans({stand_in: character for character, stand_in in hidden.items()} | {backslash: "\\"})

    def restored() -> Any:
        event = fetch()
        if isinstance(event, ScalarEvent) and not event.value.isascii():
            if event.style == '"':
                event.value = re.sub(f"{backslash}u(....)", lambda found: chr(int(found[1], 16)), event.value)
            event.value = _whole_characters(event.value.translate(shown), name)
        return event

    return restored


def stand_ins(characters: Iterable[str], text: str, codes: range) -> dict[str, str]:
    """For each character, one of ``codes`` that the text holds neither as itself nor as an escape."""
    taken = set(map(ord, set(text))) | {int(code, 16) for code in re.findall(r"\\U([0-9a-fA-F]{8})", text)}
    return dict(zip(characters, (chr(code) for code in codes if code not in taken), strict=False))


def _whole_characters(text: str, name: str) -> str:
    whole = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    if whole.count("\ufffd") > text.count("\ufffd"):
        log.warning("%s: a string holds half of a character (a lone surrogate); it was read as U+FFFD.", name)
    return whole
