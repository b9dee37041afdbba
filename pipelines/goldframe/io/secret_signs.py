"""The signs by which a secret is known: the name that it stands under, and what it looks like.

Every repetition in these patterns is possessive or bounded and starts at a word's edge, so a search takes linear time.
"""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import lru_cache

Spans = Iterator[tuple[int, int]]


class Suspicion(IntEnum):
    """What a name says of the value under it."""

    NONE = 0
    SLIGHT = 1  # `key` mostly names ids and paths, so the value must look random.
    LIKELY = 2  # `token` or `cookie`: the value must look like a credential.
    CERTAIN = 3  # `password` or `api_key`.


_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ISSUERS = (
    "api|access|private|auth|signing|encryption|session|subscription|license|account|service|app|admin|ssh|secret"
    "|openai|anthropic|gemini|mistral|groq|cohere|replicate|fal|stripe|github|gitlab|slack|hf|npm"
)
# The next four are matched against a name's words, in lower case and joined by spaces.
_CERTAIN = re.compile(
    rf"(secret|pass ?word|passwd|pass ?phrase|(api|access|private) ?key|(auth|access) ?token|\b({_ISSUERS}|master) ?key"
    rf"|\b({_ISSUERS}|refresh|bearer|id|bot|oauth|security) ?token"
    r"|\b(db|database|smtp|mail|redis|admin|root) (pass|pwd))"
    r"s?( ?hash| (id|value|confirm|confirmation|old|new|plain|text|string|header|prod|dev|test|live))?$"
    r"|^(x |proxy |http )?(authorization|set cookie)( header)?$|^x (amz|goog) (signature|credential)$"
)
_LIKELY = re.compile(
    r"(secret|pass ?word|passwd|pass ?phrase|credential|(api|access|private) ?key)s?\b"
    r"|(token|cookies?|\b(pwd|auth|authorization|bearer|jwt))( (value|header))?$"
)
_SLIGHT = re.compile(r"\bkeys?$")
_ORDINARY = re.compile(
    r"\b(count|length|name|type|policy|strength|required|enabled|expires|expiry|at|label|placeholder|path|file)$"
    r"|\b(page|paging|pagination|next|prev|previous|continuation|cursor|sync|max|min|per|first|last|input|output"
    r"|total|prompt|completion|start|stop|end|eos|bos|pad|unk|sep|mask|cls) ?token$|nextpagetoken$"
    r"|\b(cache|sort|primary|foreign|partition|row|object|idempotency|dedupe?|public|group|routing) keys?$"
)
_HEADER = re.compile(r"(?i)(proxy-)?authorization|(set-)?cookie|api[-_]key|x-[a-z-]{1,60}")


@lru_cache(maxsize=4096)
def suspicion_of(name: str) -> Suspicion:
    """How sure a key, header or variable called ``name`` is to hold a secret."""
    words = " ".join(_WORD.findall(name[-100:])).lower()
    if name.count(" ") > 3 or _ORDINARY.search(words):
        return Suspicion.NONE
    if _CERTAIN.search(words) or (name.isupper() and name.endswith("_TOKEN")):
        return Suspicion.CERTAIN
    if _LIKELY.search(words):
        return Suspicion.LIKELY
    return Suspicion.SLIGHT if _SLIGHT.search(words) else Suspicion.NONE


def suspicion_of_pair(name: str) -> Suspicion:
    """The same for the first of two items. Only a header is certain: ["password", "email"] may list two fields."""
    return suspicion_of(name) if _HEADER.fullmatch(name) else min(suspicion_of(name), Suspicion.SLIGHT)


_SCHEME = r"(?i:basic|bearer|token|key) "
_ONE_WORD = re.compile(rf"(?:{_SCHEME})?([!-~]{{6,}}+)")
_COOKIES = r"[\w.-]{1,99}+=[^\s;\"'\\]++(?:; ?[\w.-]{1,99}+(?:=[^\s;\"'\\]*+)?)*+"
_COOKIE_JAR = re.compile(r"[\w.-]{1,99}+=[^\s;=]")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PATH = re.compile(r"[a-z]{2,9}://|~?/[a-z]{2,}+/|.*\.[a-z][a-z0-9]{1,3}$")
_SHORT_CODE = re.compile(r"[A-Z0-9]++|\w++[.-].*")  # Such as ISO9001 or gpt-4o.
_RUN = re.compile(r"[A-Za-z0-9]{8,}+")
_SYLLABLE = re.compile(r"[A-Z]?[a-z]++|[A-Z]++|[0-9]++")


def looks_secret(value: str, suspicion: Suspicion) -> bool:
    """Whether a value is a secret, given what its name says."""
    if suspicion in (Suspicion.NONE, Suspicion.CERTAIN):
        return bool(suspicion)
    if suspicion == Suspicion.LIKELY and _COOKIE_JAR.match(value):
        return True
    if not (found := _ONE_WORD.fullmatch(value)) or _PATH.match(word := found[1]):
        return False
    is_mixed = any(map(str.isdigit, word)) and any(map(str.isalpha, word))
    if suspicion == Suspicion.LIKELY and is_mixed and (len(word) >= 12 or not _SHORT_CODE.fullmatch(word)):
        return True
    return bool(_UUID.match(word)) or any(map(_is_random, _RUN.findall(word)))


def _is_random(run: str) -> bool:
    """Words and numbers keep to one kind of character for long; random text changes kind every few."""
    changes = len(_SYLLABLE.findall(run))
    if run.isalpha():
        return len(run) >= 20 and len(run) / changes < 3.5
    return len(run) >= 20 or (changes >= 4 and len(run) / changes < 3.5)


_PREFIXED = re.compile(
    r"sk-(?:proj|ant|svcacct|admin|or-v1|lf)-[\w-]{20,}+|gh[pousr]_[A-Za-z0-9]{30,}+|github_pat_\w{30,}+"
    r"|(?<![A-Za-z0-9])(?:sk-[\w-]{20,}+|[sr]k_(?:live|test)_\w{16,}+|(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    # One picture in a thousand has these four letters and the rest somewhere in its base64.
    r"|AIza[\w-]{35,45}+(?![\w+/=-])"
    r"|gh[pousr]_\w{30,}+|glpat-[\w-]{20,}+|xox[abeprs]-[\w-]{10,}+|ya29\.[\w-]{30,}+|lsv2_\w{30,}+"
    r"|(?:(?:hf|gsk|npm|r8|whsec)_|(?:xai|pplx|tvly(?:-dev)?)-)[A-Za-z0-9]{30,}+)",
    re.ASCII,
)
_SLUG = re.compile(r"sk(?:[-_](?:[A-Z]?[a-z]{1,15}+|[0-9]{1,4}+))++")
_JWT = re.compile(r"(?<![\w-])eyJ[\w-]{7,}+\.[\w-]{7,}+(?:\.[\w-]*+|\Z)", re.ASCII)
_BEARER = re.compile(r"(?i:bearer)[ \t+]{1,9}([\w.~+/=-]{20,}+|(?=[a-zA-Z]{0,19}[0-9])[\w.~+/=-]{10,}+)", re.ASCII)
_WEBHOOK = re.compile(r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]{20,}+)", re.ASCII)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----(?:[^-]++|-(?!----))*+(?:-----END [A-Z ]{0,50}-----)?"
)
_URL_PASSWORD = re.compile(r"://[^\s/:\"']{0,256}+:([^\s/?#\"']{1,256})@")
_URL_TOKEN = re.compile(r"://([\w-]{20,256}+)@", re.ASCII)
_CURL_PASSWORD = re.compile(r"(?: -u| --user) [\"']?[^\s:]{0,99}+:([^\s\"'\\]++)")
_SIGNED_URL = re.compile(r"[?&](?i:sig|signature)=([\w%+/=~.-]{16,}+)", re.ASCII)
_COOKIE_HEADER = re.compile(rf"(?i:cookie)[\"']?[ \t]{{0,3}}:[ \t]{{0,3}}({_COOKIES})", re.ASCII)
_NAMED = re.compile(
    r"(?<![\w-])(?P<name>[\w-]{3,60}+)"
    r"(?:[\"']?[ \t]{0,3}(?:=>|[:=])[ \t]{0,3}(?:\[(?=[\"']))?"
    r"|[\"'], ?[\"']value[\"']: ?|(?P<pair>[\"'], ?)(?=b?[\"'])|(?P<flag> )(?=[^\s-]))",
    re.ASCII,
)
# A line that was cut short has no closing quote.
_NAMED_VALUE = re.compile(
    r"b?\"(?P<double>(?:[^\"\\\n]|\\.){1,4096}+)(?:\"|\\?$)|b?'(?P<single>[^'\n]{1,4096}+)(?:'|$)"
    rf"|(?:{_SCHEME})?(?P<bare>[^\s\"'`&;,<>(){{}}\[\]\\\x1b]++)"
)
_NEAR = re.compile(
    r"(?i:key|token|secret|password)(?P<gap>[^\w.,/-]{1,9}+(?:(?:is|value|provided)[^\w.,/-]{1,5}+)?)"
    r"(?P<value>[\w+/=-]{20,}+)",
    re.ASCII,
)
_PLACEHOLDER = re.compile(
    rf"(?:{_SCHEME})?(?:(?i:your|my|insert|replace)[_-][A-Za-z_-]++|\$[A-Z_]*+|\$?\{{.*\}}|<.*>|[*xX.…]++|\[REDACTED\]"
    r"|(?i:basic|bearer|token|none|null))"
)


def _prefixed(text: str) -> Spans:
    return (found.span() for found in _PREFIXED.finditer(text) if not _SLUG.fullmatch(found[0]))


def _matching(pattern: re.Pattern[str]) -> Callable[[str], Spans]:
    def find(text: str) -> Spans:
        spans = (found.span(pattern.groups) for found in pattern.finditer(text))
        return (span for span in spans if not _PLACEHOLDER.fullmatch(text, *span))

    return find


def _named(text: str) -> Spans:
    """Values after a secret's name: in JSON or code inside a string, a query, a header or a line of ``.env``."""
    done = 0
    for name in _NAMED.finditer(text):
        if name.start() < done or (name["flag"] and not name["name"].startswith("--")):
            continue
        suspicion = (suspicion_of_pair if name["pair"] else suspicion_of)(name["name"])
        if suspicion and (value := _NAMED_VALUE.match(text, name.end())) and _is_secret(name, value, suspicion):
            done = value.end()
            yield value.span(str(value.lastgroup))


def _near_a_name(text: str) -> Spans:
    """Long random words just after a secret's name, whatever the syntax: in XML, a table, a call or a sentence."""
    for found in _NEAR.finditer(text):
        end = found.start("gap")
        name = " ".join(re.findall(r"[\w-]+", text[max(end - 40, 0) : end])[-2:])
        if suspicion_of(name) and looks_secret(found["value"], Suspicion.SLIGHT):
            yield found.span("value")


def _is_secret(name: re.Match[str], found: re.Match[str], suspicion: Suspicion) -> bool:
    """Prose and code put words after "secret:" and "api_key=" too."""
    value, before = found[str(found.lastgroup)], name.string[name.start() - 1 : name.start()]
    if _PLACEHOLDER.fullmatch(value):
        return False
    if suspicion < Suspicion.CERTAIN:
        is_query = before in ("?", "&") and name[0].endswith("=")
        return looks_secret(value, Suspicion.LIKELY if is_query else suspicion)
    if found.lastgroup != "bare":
        return before in "\"'" or "=" in name[0] or " " not in value
    is_setting = name[0].endswith("=") and (name["name"].isupper() or before in "?&;" or name[0].startswith("--"))
    has_scheme = value != found[0] and "auth" in name["name"].lower()
    is_odd = len(value) > 6 and (any(map(str.isdigit, value)) or looks_secret(value, Suspicion.LIKELY))
    return is_setting or has_scheme or is_odd


# Each search runs only on text that holds one of its hints, which most text does not.
_PREFIXES = (
    *("sk-", "k_live_", "k_test_", "akia", "asia", "aiza", "xox", "glpat-", "github_pat_", "ya29.", "lsv2_"),
    *("hf_", "gsk_", "npm_", "r8_", "whsec_", "xai-", "pplx-", "tvly-", *(f"gh{kind}_" for kind in "pousr")),
)
_NAMES = ("key", "token", "secret", "pass", "pwd", "credential", "auth", "cookie", "jwt", "bearer", "signature")
_FINDERS: tuple[tuple[tuple[str, ...], Callable[[str], Spans]], ...] = (
    (_PREFIXES, _prefixed),
    (("eyj",), _matching(_JWT)),
    (("bearer",), _matching(_BEARER)),
    (("private key",), _matching(_PRIVATE_KEY)),
    (("hooks",), _matching(_WEBHOOK)),
    (("@",), _matching(_URL_PASSWORD)),
    (("sig=", "signature="), _matching(_SIGNED_URL)),
    (("cookie",), _matching(_COOKIE_HEADER)),
    (_NAMES, _named),
    (("key", "token", "secret", "password"), _near_a_name),
    (("@",), _matching(_URL_TOKEN)),
    (("curl",), _matching(_CURL_PASSWORD)),
)
_HINTS = tuple(dict.fromkeys([*_NAMES, *_PREFIXES, "eyj", "hooks", "curl", "@", "%40", "\\u0040", "\\x40", "sig"]))
_NAME = rf"(?:{'|'.join(_NAMES)}|pass.?(?:word|wd|phrase)|authorization)(?:s|hash)?"

# A pattern for Polars that matches every text, plain or JSON, in which anything above could be found.
ANY_SIGN = "(?i)" + "|".join(
    [
        rf"(?:{'|'.join(map(re.escape, _PREFIXES))})[a-z0-9_-]{{8}}",
        r"eyj[a-z0-9_-]{7}|bearer[ \t+%\\]|key-----|hooks[./\\%]|:[^ \"]+@|%40|sig[=%]|\\u00[2-7]",
        rf"{_NAME}(?-i:[A-Z0-9_-][A-Za-z0-9_-]*)?[ \t]*[\"'\\%&\x1b:=]",
        rf"{_NAME}(?-i:[^a-z\"][^\"]*)?\"\s*[:,]|--[a-z_-]*{_NAME}",
        r"(?:key|token|secret|password)(?:[^a-z0-9]|is|value|provided)*(?:[^a-z0-9][a-z0-9_+/=-]{20}|[%&\\\x1b])",
        "curl",
    ]
)

_ESCAPE = re.compile(
    r"(?:\x1b|%1[bB]|\\{1,8}(?:u001[bB]|x1[bB]|033|e))(?:\[|%5[bB])(?:[0-9;]|%3[bB]){0,30}m"
    # Letters, digits and -_. need no escape, and ANY_SIGN would not see through one.
    r"|(?:%(?:25)?|\\{1,8}(?:u00|x))(?!2[deDE]|3\d|[46][1-9a-fA-F]|[57][\daA]|5[fF])(?P<hex>[\da-fA-F]{2})"
    r"|\\{1,8}u(?!00)[\da-fA-F]{4}"
    r"|\\{1,8}(?P<letter>[\"'/nrt])|(?P<entity>&(?:quot|amp|apos|lt|gt|#3[49]|#x2[27]);)"
)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


def may_hold_secret(text: str) -> bool:
    """A quick test that most plain or JSON texts fail."""
    return any(map(text.lower().__contains__, _HINTS))


def secrets_in(text: str) -> Spans:
    """Where a text holds secrets, as it stands and as it reads without colour codes and escapes. Spans may overlap."""
    if not may_hold_secret(text):
        return
    yield from _found(text)
    plain, starts, shifts = _unescaped(text)
    if len(starts) > 1:
        for start, end in _found(plain):
            yield start + shifts[bisect_right(starts, start) - 1], end + shifts[bisect_right(starts, end) - 1]


def _found(text: str) -> Spans:
    lower = text.lower()
    return (span for hints, find in _FINDERS if any(map(lower.__contains__, hints)) for span in find(text))


def _unescaped(text: str) -> tuple[str, list[int], list[int]]:
    """The plain text, and how far behind the original it is from each of some offsets on."""
    starts, shifts = [0], [0]

    def plain(found: re.Match[str]) -> str:
        if found["hex"]:
            character = chr(code) if (code := int(found["hex"], 16)) < 128 else " "
        elif found["letter"]:
            character = _CONTROLS.get(found["letter"], found["letter"])
        else:
            character = html.unescape(found["entity"] or " ")
        shifts.append(shifts[-1] + len(found[0]) - 1)
        starts.append(found.end() - shifts[-1])
        return character

    return _ESCAPE.sub(plain, text), starts, shifts
