"""Replaces the secrets in texts, JSON values and Polars columns with a mark."""

import logging
import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from goldframe.errors import SourceError, UsageError
from goldframe.io import jsontext
from goldframe.io.secret_signs import (
    ANY_SIGN,
    Suspicion,
    looks_secret,
    may_hold_secret,
    secrets_in,
    suspicion_of,
    suspicion_of_pair,
)
from goldframe.io.text import counted

if TYPE_CHECKING:
    import polars as pl

log = logging.getLogger(__name__)

MARK = "[REDACTED]"

# Raise this when the rules change what they find, so that snapshots read their files again.
RULES_VERSION = 2

# Shorter keys are the names of fields, which a pattern of the user's is not meant to rename.
_SHORTEST_SECRET_AS_KEY = 20
_SHORTEST_KNOWN_SECRET = 8


@dataclass(frozen=True)
class Redactor:
    """Finds secrets by the built-in signs and the user's ``patterns``. Get one from ``redactor(reading)``."""

    patterns: tuple[re.Pattern[str], ...] = ()
    is_on: bool = True

    def knowing(self, *secrets: str | None) -> "Redactor":
        """A redactor that also hides these exact values, such as the key that is being sent to a service."""
        known = [re.compile(re.escape(each)) for each in secrets if each and len(each) >= _SHORTEST_KNOWN_SECRET]
        return replace(self, patterns=(*self.patterns, *known))

    def text(self, text: str) -> str:
        """A message or other text without its secrets."""
        if not self.is_on:
            return text
        spans = list(secrets_in(text))
        if self.patterns:
            marks = [found.span() for found in re.finditer(re.escape(MARK), text)]
            spans += marks  # A pattern that matches part of a mark must not nest another in it.
            spans += [found.span() for pattern in self.patterns for found in pattern.finditer(text) if found[0]]
        parts, done = [], 0
        for start, end in sorted(spans):
            if start >= done:
                parts += [text[done:start], MARK]
            done = max(done, end)
        return "".join([*parts, text[done:]])

    def value(self, value: Any) -> Any:
        """A copy of a JSON value without its secrets."""
        return self.redact(value)[0]

    def redact(self, value: Any, path: str = "", keep: Container[str] = ()) -> tuple[Any, list[str]]:
        """A copy of a JSON value without its secrets, and the path of each, such as ``input.auth.token``.

        Strings that are in ``keep`` stay as they are.
        """
        if not self.is_on or not (self.patterns or may_hold_secret(jsontext.text(value))):
            return value, []
        walk = _ValueCleaner(self, keep)
        return walk.clean(value, path, Suspicion.NONE, 0), walk.paths

    def column(self, texts: "pl.Series", *, is_json: bool) -> tuple["pl.Series", int]:
        """A column of plain or JSON texts without its secrets, and how many values were changed."""
        indexes = self.suspects(texts)
        if not indexes:
            return texts, 0
        suspects = texts.gather(indexes).to_list()
        cleaned = {text: self._json(text) if is_json else self._plain(text) for text in set(suspects)}
        changed = {index: cleaned[text] for index, text in zip(indexes, suspects, strict=True) if cleaned[text][1]}
        if not changed:
            return texts, 0
        clean = texts.clone().scatter(list(changed), [text for text, _ in changed.values()])
        return clean, sum(count for _, count in changed.values())

    def suspects(self, texts: "pl.Series") -> list[int]:
        """The indexes of the plain or JSON texts that redaction could change, found by one pass of Polars."""
        if not self.is_on or texts.null_count() == len(texts):
            return []
        return (texts.is_not_null() if self.patterns else texts.str.contains(ANY_SIGN)).arg_true().to_list()

    def _plain(self, text: str) -> tuple[str, int]:
        clean = self.text(text)
        return clean, int(clean != text)

    def _json(self, text: str) -> tuple[str, int]:
        try:
            clean, paths = self.redact(jsontext.decode(text, "a value"))
        except SourceError:  # The schemas will name the row.
            return self._plain(text)
        return jsontext.text(clean) if paths else text, len(paths)


@dataclass
class _ValueCleaner:
    """One pass over a JSON value, which notes the path of each secret."""

    redactor: Redactor
    keep: Container[str]
    paths: list[str] = field(default_factory=list)

    def clean(self, value: Any, path: str, suspicion: Suspicion, depth: int) -> Any:
        if depth > jsontext.MAX_DEPTH:
            self.paths.append(path)  # What is too deep to be searched is not let through.
            return MARK
        if isinstance(value, dict):
            return self._members(value, path, suspicion, depth + 1)
        if isinstance(value, list | tuple):
            is_pair = len(value) == 2 and isinstance(value[0], str)
            second = max(suspicion, suspicion_of_pair(value[0][:100])) if is_pair else suspicion
            return [
                self.clean(item, f"{path}[{n}]", second if n == 1 else suspicion, depth + 1)
                for n, item in enumerate(value)
            ]
        if isinstance(value, str):
            if not value or value in self.keep:
                return value
            clean = MARK if suspicion and looks_secret(value, suspicion) else self.redactor.text(value)
        elif suspicion == Suspicion.CERTAIN and isinstance(value, int | float) and not isinstance(value, bool):
            clean = MARK
        else:
            return value
        if clean != value:
            self.paths.append(path)
        return clean

    def _members(self, members: dict[Any, Any], path: str, suspicion: Suspicion, depth: int) -> Any:
        clean: dict[Any, Any] = {}
        for key, value in members.items():
            name = self.redactor.text(key) if isinstance(key, str) and len(key) >= _SHORTEST_SECRET_AS_KEY else key
            if name != key:
                name = f"{name} {len(clean) + 1}"  # Two secrets must not become one key.
                self.paths.append(_child(path, name))
            clean[name] = self.clean(value, _child(path, name), max(suspicion, _suspicion(key, members)), depth)
        return clean


def _suspicion(key: Any, members: dict[Any, Any]) -> Suspicion:
    if key == "value":  # A header or a variable, as a pair.
        return suspicion_of(str(members.get("name") or members.get("key"))[:100])
    return Suspicion.NONE if key == "token" and "logprob" in members else suspicion_of(str(key)[:100])


class Secrets:
    """Redacts what targets and evaluators give, and counts it. Threads may share one."""

    def __init__(self, reading: Mapping[str, Any]) -> None:
        self.redactor = redactor(reading)
        self._paths: list[str] = []

    def know(self, *secrets: str | None) -> None:
        """Also hides these exact values from now on."""
        self.redactor = self.redactor.knowing(*secrets)

    def redact(self, value: Any) -> Any:
        clean, paths = self.redactor.redact(value)
        self._paths.extend(paths)
        return clean

    def announce(self, source: str = "the results") -> None:
        announce(source, len(self._paths))


def redactor(reading: Mapping[str, Any]) -> Redactor:
    """The redactor for a command's ``redact`` and ``no_redact`` options."""
    patterns = reading.get("redact") or ()
    return _redactor((patterns,) if isinstance(patterns, str) else tuple(patterns), bool(reading.get("no_redact")))


def announce(source: str, count: int) -> None:
    """Tells the user how many values were redacted, if any."""
    if count:
        log.info("Redacted %s in %s; --no-redact keeps them.", counted(count, "value"), source)


def is_redacted(value: Any) -> bool:
    """Whether a text or JSON value holds the mark. SQL has a macro of the same name."""
    return MARK in (value if isinstance(value, str) else jsontext.text(value))


def is_redacted_column(texts: "pl.Expr") -> "pl.Expr":
    """Says of each plain or JSON text of a column whether it holds the mark. Null gives false."""
    return texts.str.contains(MARK, literal=True).fill_null(False)


def unfilled(value: Any, path: str = "input") -> list[str]:
    """The paths at which a value still holds the mark of a redaction."""
    if isinstance(value, dict):
        return [found for key, member in value.items() for found in unfilled(member, _child(path, key))]
    if isinstance(value, list):
        return [found for index, item in enumerate(value) for found in unfilled(item, f"{path}[{index}]")]
    return [path] if isinstance(value, str) and MARK in value else []


@lru_cache(maxsize=16)
def _redactor(patterns: Sequence[str], is_off: bool) -> Redactor:
    if patterns and is_off:
        raise UsageError("--redact and --no-redact exclude each other. Keep one.")
    try:
        return Redactor(tuple(map(re.compile, patterns)), not is_off)
    except re.error as error:
        raise UsageError(f"--redact {error.pattern!r} is no regular expression: {error}.") from None


def _child(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key
