"""Synthetic secrets, the wrappings in which they turn up, and the strings of the public samples.

Run as a script, it prints the two error rates of redaction.
"""

import csv
import gzip
import html
import json
import random
import string
import sys
import uuid
from pathlib import Path
from urllib.parse import quote

import yaml

from goldframe.io.redaction import redactor

ALPHANUMERIC = string.ascii_letters + string.digits


def keys(chance):
    """Secrets that are known by their look. They are put together here, so that no scanner takes this for a leak."""

    def random_text(length, alphabet=ALPHANUMERIC):
        return "".join(chance.choices(alphabet, k=length))

    return [
        "sk-" + random_text(48),
        "sk-" + "proj-" + random_text(60, ALPHANUMERIC + "_-"),
        "sk-" + "ant-api03-" + random_text(93, ALPHANUMERIC + "_-"),
        "sk_" + "live_" + random_text(24),
        "AKIA" + random_text(16, string.ascii_uppercase + "234567"),
        "AIza" + random_text(35, ALPHANUMERIC + "_-"),
        "ghp_" + random_text(36),
        "github_" + "pat_" + random_text(22) + "_" + random_text(59),
        "xoxb-" + random_text(12, string.digits) + "-" + random_text(24),
        "hf_" + random_text(34),
        "gsk_" + random_text(52),
        ".".join(["eyJ" + random_text(33), "eyJ" + random_text(60), random_text(43)]),
    ]


def shapeless(chance):
    """Secrets that only their name gives away."""
    return [
        "".join(chance.choices("0123456789abcdef", k=32)),
        "".join(chance.choices(ALPHANUMERIC, k=24)),
        "".join(chance.choices(ALPHANUMERIC + "+/", k=40)),
        str(uuid.UUID(int=chance.getrandbits(128))),
    ]


ANYWHERE = [
    "{}",
    "Incorrect API key provided: {}. You can find yours online.",
    "\x1b[31m{}\x1b[0m",
    "\\u001b[1;31m{}",
    "first line\\n{}",
    "q=my%20{}%20here",
    "\\u0022{}\\u0022",
    "`{}`",
    "({})",
    "<td>{}</td>",
    "密钥是{}。",
    "Client(settings=['{}', 3])",
]
NAMED = [
    "Authorization: Bearer {}",
    "curl -H 'x-api-key: {}' https://api.test",
    "Cookie: a=1; sessionid={}",
    "Set-Cookie: sid={}; Path=/; HttpOnly",
    "[('accept', '*/*'), ('x-api-key', '{}')]",
    "[(b'authorization', b'Token {}')]",
    "{{'api_key': '{}'}}",
    '{{"token": "{}"}}',
    '{{"name": "x-api-key", "value": "{}"}}',
    '{{"user": "ana", "password": "{}',
    "https://maps.test/api?key={}&q=lima",
    "https://bucket.test/a.png?X-Amz-Expires=60&X-Amz-Signature={}",
    "https://blob.test/a.png?sv=2026&sig={}",
    "export SERVICE_TOKEN={}",
    "tool --api-key {} --verbose",
    "client_secret: {}",
    "The api key is {}",
    "<apiKey>{}</apiKey>",
    '<input name="api_key" value="{}">',
    'os.environ["FAL_KEY"] = "{}"',
    "password:\n  {}",
    "| api_key | {} |",
    "**API key:** {}",
    'setApiKey("{}")',
    "curl -u user:{} https://api.test",
    "\x1b[1mapi_key\x1b[0m=\x1b[32m{}\x1b[0m",
]
UNDER_KEYS = [
    lambda secret: {"password": secret},
    lambda secret: {"token": secret},
    lambda secret: {"key": secret},
    lambda secret: {"cookie": f"sid={secret}"},
    lambda secret: {"credentials": [{"id": secret}]},
    lambda secret: {"headers": [["X-Api-Key", secret]]},
    lambda secret: {"env": [{"name": "DB_PASSWORD", "value": secret}]},
]
ENCODINGS = [
    str,
    json.dumps,
    lambda text: json.dumps(json.dumps(text)),
    lambda text: json.dumps(text).replace('\\"', "\\u0022"),
    repr,
    html.escape,
    lambda text: quote(text, safe="%\\\x1b[+/"),
]


def planted(seed):
    """Yields each secret with a value that holds it."""
    chance = random.Random(seed)
    known, unknown = keys(chance), shapeless(chance)
    for secrets, wrappings in ((known, ANYWHERE + NAMED), (unknown, NAMED)):
        for secret in secrets:
            yield from ((secret, encode(wrapping.format(secret))) for wrapping in wrappings for encode in ENCODINGS)
            yield from ((secret, wrap(secret)) for wrap in UNDER_KEYS)


def is_left(secret, value):
    """Whether any 12 characters in a row of the secret are still there."""
    text = json.dumps(value)
    return any(secret[start : start + 12] in text for start in range(len(secret) - 11))


def sample_values(folder):
    """Yields the name and the parsed content of each sample file."""
    for path in sorted(Path(folder).rglob("*")):
        if path.suffix == ".eval":
            continue
        if path.is_file():
            data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            yield path.relative_to(folder).as_posix(), _parsed(data.decode("utf-8-sig", "replace"), path.suffix)


def _parsed(text, suffix):
    if suffix in (".csv", ".tsv"):
        return list(csv.DictReader(text.splitlines(keepends=True), delimiter="\t" if suffix == ".tsv" else ","))
    try:
        if suffix in (".yml", ".yaml"):
            return yaml.load(text, yaml.CBaseLoader)
        return json.loads(text) if suffix == ".json" else [json.loads(line) for line in text.split("\n") if line]
    except (ValueError, yaml.YAMLError):
        return text.splitlines()


def count_strings(value):
    if isinstance(value, dict | list):
        return sum(map(count_strings, value.values() if isinstance(value, dict) else value))
    return int(isinstance(value, str))


if __name__ == "__main__":
    hider = redactor({})
    trials = [pair for seed in range(20) for pair in planted(seed)]
    missed = [value for secret, value in trials if is_left(secret, hider.value(value))]
    print(f"Missed {len(missed)} of {len(trials)} planted secrets.", *map(repr, missed[:30]), sep="\n  ")
    samples = dict(sample_values(sys.argv[1]))
    changed = [f"{name}: {path}" for name, value in samples.items() for path in hider.redact(value)[1]]
    total = count_strings(samples)
    print(f"Changed {len(changed)} of {total} strings in {len(samples)} files.", *changed[:60], sep="\n  ")
