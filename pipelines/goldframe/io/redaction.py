"""Takes secrets out of traces and targets' outputs, by the keys that hold them and by what they look like."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from goldframe.errors import UsageError
from goldframe.io import jsontext
from goldframe.io.text import counted

if TYPE_CHECKING:
    import polars as pl

log = logging.getLogger(__name__)

MARK = "[REDACTED]"

# Shorter keys are the names of fields, which a pattern of the user's is not meant to rename.
_SHORTEST_SECRET_AS_KEY = 20

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_KEY_KINDS = (
    "api|access|private|auth|signing|encryption|master|session|subscription|license|account|service|app|admin|ssh"
    "|openai|anthropic|gemini|mistral|groq|cohere|replicate|fal|stripe"
)
# The next three are matched against a key's words, in lower case and joined by spaces.
_SECRET_KEY = re.compile(
    rf"(secret(key)?|pass ?word(hash)?|passwd|pass ?phrase|credential|(api|access|private) ?key|auth ?token)s?\b"
    rf"|(\b({_KEY_KINDS}) ?keys?|token|(access|refresh|api|bearer) ?tokens|\b(pwd|auth|bearer|jwt))( value)?$"
    r"|\b(db|database|smtp|mail|redis|admin|root) pass$"
    r"|^(x |proxy |http )?(authorization|(set )?cookie)( header)?$"
)
_ABOUT_A_SECRET = re.compile(
    r"\b(count|length|name|type|policy|strength|required|enabled|expires|expiry|at|label|placeholder|path|file)$"
)
_ORDINARY_TOKEN = re.compile(
    r"\b(page|paging|pagination|next|prev|previous|continuation|cursor|sync|max|min|per|first|last|input|output"
    r"|total|prompt|completion|start|stop|end|eos|bos|pad|unk|sep|mask|cls) ?token$|nextpagetoken$"
)
_HEADER = re.compile(r"(?i)(proxy-)?authorization|set-cookie|api-key|x-[a-z-]{1,60}")

# Every repetition is possessive or bounded and starts at a word's edge, so each search takes linear time.
_EDGE = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_PREFIXED = re.compile(
    _EDGE + r"(?:sk-[\w-]{20,}+|[sr]k_(?:live|test)_\w{16,}+|(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    # One picture in a thousand has these four letters and the rest somewhere in its base64.
    r"|AIza[\w-]{35,45}+(?![\w+/=-])"
    r"|gh[pousr]_\w{30,}+|github_pat_\w{30,}+|glpat-[\w-]{20,}+|xox[abeprs]-[\w-]{10,}+"
    r"|(?:(?:hf|gsk|npm|r8)_|(?:xai|pplx|tvly(?:-dev)?)-)[A-Za-z0-9]{30,}+)",
    re.ASCII,
)
_SLUG = re.compile(r"sk(?:[-_](?:[A-Z]?[a-z]{1,15}+|[0-9]{1,4}+))++")
_JWT = re.compile(r"(?:(?<![\w-])|(?<=\\[nrt]))eyJ[\w-]{7,}+\.[\w-]{7,}+\.[\w-]*+", re.ASCII)
_BEARER = re.compile(r"(?i:bearer)[ \t]{1,9}([\w.~+/=-]{20,}+|(?=[a-zA-Z]{0,19}[0-9])[\w.~+/=-]{10,}+)", re.ASCII)
_WEBHOOK = re.compile(r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]{20,}+)", re.ASCII)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----(?:[^-]++|-(?!----))*+(?:-----END [A-Z ]{0,50}-----)?"
)
_URL_PASSWORD = re.compile(r"://[^\s/:\"']{0,256}+:([^\s/?#\"']{1,256})@")
_NAMED = re.compile(r"(?<![\w-])([\w-]{3,60}+)\\?[\"']?[ \t]{0,3}[:=][ \t]{0,3}", re.ASCII)
_NAMED_VALUE = re.compile(
    r"\\?\"(?P<double>(?:[^\"\\\n]|\\[^\"\n]){1,4096}+)\\?\"|'(?P<single>[^'\n]{1,4096}+)'"
    r"|(?:(?i:basic|bearer|token) )?(?P<bare>[^\s\"'&;,<>(){}\[\]\\]++)"
)

Spans = Iterator[tuple[int, int]]


class Redactor:
    """Get one from ``redactor(reading)``."""

    def __init__(self, patterns: Sequence[re.Pattern[str]], is_on: bool) -> None:
        self._patterns = patterns
        self._is_on = is_on

    def redact(self, value: Any, path: str = "") -> tuple[Any, list[str]]:
        """A copy of a JSON value without its secrets, and the path of each, such as ``input.auth.token``."""
        paths: list[str] = []
        if not self._is_on or not (self._patterns or _may_hold_secret(jsontext.text(value).lower())):
            return value, paths
        return self._walk(value, path, False, paths, 0), paths

    def suspects(self, texts: "pl.Series") -> Sequence[int]:
        """The indexes of the JSON texts that ``redact`` could change: the quick way through many small values."""
        if self._patterns or not self._is_on:
            return range(len(texts) if self._is_on else 0)
        return texts.str.contains_any(list(_HINTS), ascii_case_insensitive=True).arg_true().to_list()

    def _walk(self, value: Any, path: str, is_secret: bool, paths: list[str], depth: int) -> Any:
        if depth > jsontext.MAX_DEPTH:
            paths.append(path)  # What is too deep to be searched is not let through.
            return MARK
        if isinstance(value, dict):
            return self._walk_members(value, path, is_secret, paths, depth + 1)
        if isinstance(value, list | tuple):
            return [
                self._walk(item, f"{path}[{n}]", is_secret or (n == 1 and _is_secret_header(value)), paths, depth + 1)
                for n, item in enumerate(value)
            ]
        if not isinstance(value, str | int | float) or isinstance(value, bool) or value == "":
            return value
        clean = MARK if is_secret else self._scrubbed(value) if isinstance(value, str) else value
        if clean is not value and clean != value:
            paths.append(path)
        return clean

    def _walk_members(self, members: dict[Any, Any], path: str, is_secret: bool, paths: list[str], depth: int) -> Any:
        clean: dict[Any, Any] = {}
        for key, value in members.items():
            name = self._scrubbed(key) if isinstance(key, str) and len(key) >= _SHORTEST_SECRET_AS_KEY else key
            if name != key:
                name = f"{name} {len(clean) + 1}"  # Two secrets must not become one key.
                paths.append(_child(path, name))
            holds_secret = is_secret or _holds_secret(str(key), members)
            clean[name] = self._walk(value, _child(path, name), holds_secret, paths, depth)
        return clean

    def _scrubbed(self, text: str) -> str:
        lower = text.lower()
        spans = [span for hints, find in _FINDERS if any(map(lower.__contains__, hints)) for span in find(text)]
        spans += [found.span() for pattern in self._patterns for found in pattern.finditer(text) if found[0]]
        parts, done = [], 0
        for start, end in sorted(spans):
            if start >= done:
                parts += [text[done:start], MARK]
            done = max(done, end)
        return "".join([*parts, text[done:]])


class Secrets:
    """Redacts what targets and evaluators give, and counts it. Threads may share one."""

    def __init__(self, reading: Mapping[str, Any]) -> None:
        self._redactor = redactor(reading)
        self._paths: list[str] = []

    def redact(self, value: Any) -> Any:
        clean, paths = self._redactor.redact(value)
        self._paths.extend(paths)
        return clean

    def announce(self, source: str = "the results") -> None:
        announce(source, len(self._paths))


def redactor(reading: Mapping[str, Any]) -> Redactor:
    patterns = reading.get("redact") or ()
    return _redactor((patterns,) if isinstance(patterns, str) else tuple(patterns), bool(reading.get("no_redact")))


def announce(source: str, count: int) -> None:
    if count:
        log.info("Redacted %s in %s; --no-redact keeps them.", counted(count, "value"), source)


def unfilled(value: Any, path: str = "input") -> list[str]:
    """The paths at which a value still holds the mark of a redaction."""
    if isinstance(value, dict):
        return [found for key, member in value.items() for found in unfilled(member, _child(path, key))]
    if isinstance(value, list):
        return [found for index, item in enumerate(value) for found in unfilled(item, f"{path}[{index}]")]
    return [path] if isinstance(value, str) and MARK in value else []


@lru_cache(maxsize=16)
def _redactor(patterns: tuple[str, ...], is_off: bool) -> Redactor:
    if patterns and is_off:
        raise UsageError("--redact and --no-redact exclude each other. Keep one.")
    try:
        return Redactor([re.compile(pattern) for pattern in patterns], not is_off)
    except re.error as error:
        raise UsageError(f"--redact {error.pattern!r} is no regular expression: {error}.") from None


def _child(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def _holds_secret(key: str, members: dict[Any, Any]) -> bool:
    if key == "value":  # A header or a variable, as a pair.
        return _names_secret(str(members.get("name") or members.get("key"))[:100])
    return _names_secret(key[:100]) and not (key == "token" and "logprob" in members)


def _is_secret_header(items: Sequence[Any]) -> bool:
    """Only a header's name counts, since a list of fields such as ["password", "email"] looks the same."""
    name = items[0]
    return len(items) == 2 and isinstance(name, str) and bool(_HEADER.fullmatch(name)) and _names_secret(name)


@lru_cache(maxsize=4096)
def _names_secret(key: str) -> bool:
    words = " ".join(_WORD.findall(key)).lower()
    is_sentence = key.count(" ") > 3
    return bool(_SECRET_KEY.search(words)) and not (
        is_sentence or _ABOUT_A_SECRET.search(words) or _ORDINARY_TOKEN.search(words)
    )


def _prefixed(text: str) -> Spans:
    return (found.span() for found in _PREFIXED.finditer(text) if not _SLUG.fullmatch(found[0]))


def _named(text: str) -> Spans:
    """Values after a secret's name: in JSON or code inside a string, a query, a header or a line of ``.env``."""
    done = 0
    for name in _NAMED.finditer(text):
        if name.start() < done or not _names_secret(name[1]) or not (value := _NAMED_VALUE.match(text, name.end())):
            continue
        done = value.end()
        if _is_assignment(name, value):
            yield value.span(str(value.lastgroup))


def _is_assignment(name: re.Match[str], value: re.Match[str]) -> bool:
    """Prose and code put words after "secret:" and "token=" too."""
    before = name.string[name.start() - 1 : name.start()]
    if value.lastgroup != "bare":
        return before in "\"'" or "=" in name[0] or " " not in value[0]
    is_setting = name[0].endswith("=") and (name[1].isupper() or before in "?&;")
    has_scheme = value["bare"] != value[0] and "auth" in name[1].lower()
    return is_setting or has_scheme or (len(value["bare"]) > 6 and any(map(str.isdigit, value["bare"])))


def _matching(pattern: re.Pattern[str]) -> Callable[[str], Spans]:
    return lambda text: (found.span(pattern.groups) for found in pattern.finditer(text))


# Each search runs only on text that holds one of its hints, which most text does not.
_PREFIX_HINTS = (
    *("sk-", "k_", "akia", "asia", "aiza", "xox", "pat-", "pat_", "hf_", "npm_", "r8_", "xai-", "pplx-", "tvly-"),
    *(f"gh{kind}_" for kind in "pousr"),
)
_NAME_HINTS = ("key", "token", "secret", "pass", "pwd", "credential", "auth", "cookie", "jwt", "bearer")
_FINDERS: tuple[tuple[tuple[str, ...], Callable[[str], Spans]], ...] = (
    (_PREFIX_HINTS, _prefixed),
    (("eyj",), _matching(_JWT)),
    (("bearer",), _matching(_BEARER)),
    (("key",), _matching(_PRIVATE_KEY)),
    (("hooks",), _matching(_WEBHOOK)),
    (("@",), _matching(_URL_PASSWORD)),
    (_NAME_HINTS, _named),
)
_HINTS = tuple(dict.fromkeys(hint for hints, _ in _FINDERS for hint in hints))


def _may_hold_secret(lower: str) -> bool:
    return any(map(lower.__contains__, _HINTS))
