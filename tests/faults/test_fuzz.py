"""Mutated valid files give a result or a goldframe error. FUZZ_ROUNDS and FUZZ_SEED make a longer or another run."""

import json
import os
import random
import re
from pathlib import Path

import pytest

import goldframe
from goldframe.formats.registry import FORMATS
from support import DATA, SHARED, write_json

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "6"))
SEED = os.environ.get("FUZZ_SEED", "1")
VALUES = [
    None,
    True,
    0,
    -1,
    1e308,
    10**30,
    float("nan"),
    "",
    " ",
    "x",
    "\ud83d",
    "\0",
    [],
    [None],
    [[]],
    {},
    {"": None},
]
SCRAPS = [
    b"",
    b'"',
    b",",
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b"{",
    b"]",
    b":",
    b"- ",
    b"&a ",
    b"*a",
    b"\\",
    b"\t",
    b"9" * 30,
]
OWN = [
    DATA / "reports/baseline.json",
    *sorted((DATA / "blog").glob("logs/runs/*/*.json"))[:2],
    *sorted(DATA.glob("blog/**/datasets/*")),
]
PUBLIC = [
    path for path in sorted(SHARED.glob("samples/**/*.*")) if path.stat().st_size < 150_000 and path.stem.islower()
]
WRITTEN = [
    (format.name, suffix)
    for format in FORMATS
    if format.writer and format.name != "evaly-bench"
    for suffix in format.writer.suffixes[:3]
]


def places(value):
    for key in value if isinstance(value, dict) else range(min(len(value), 3)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def mutated(data, suffix, rng):
    if suffix in (".json", ".jsonl") and rng.random() < 0.8:
        documents = [json.loads(data)] if suffix == ".json" else list(map(json.loads, data.splitlines()[:5]))
        parent, key = rng.choice(list(places(documents)))
        if rng.random() < 0.2:
            del parent[key]
        else:
            parent[key] = rng.choice(VALUES)
        return "\n".join(map(json.dumps, documents)).encode()
    if rng.random() < 0.4 and (words := list(re.finditer(rb"(?<=[:,] ).+|\w+", data))):
        word = rng.choice(words)
        return data[: word.start()] + json.dumps(rng.choice(VALUES)).encode() + data[word.end() :]
    start = rng.randrange(len(data))
    return data[:start] + rng.choice(SCRAPS) + data[start + rng.choice((0, 1, 20, len(data))) :]


def fuzz(original):
    rng, data, path = random.Random(SEED + original.name), original.read_bytes(), Path("fuzzed", original.name)
    path.parent.mkdir()
    for _ in range(ROUNDS):
        path.write_bytes(mutated(data, original.suffix, rng))
        try:
            outcome = rng.choice((goldframe.validate, goldframe.stats, goldframe.show_dataset))(path)
        except goldframe.GoldframeError as error:
            assert str(error)  # noqa: PT017 - either ending is right
        else:
            assert list(outcome.describe())


@pytest.mark.parametrize("path", OWN + PUBLIC[:: 1 if ROUNDS > 6 else 3], ids=lambda path: path.name)
def test_samples(path):
    fuzz(path)


@pytest.mark.parametrize(("format", "suffix"), WRITTEN)
def test_every_written_format(format, suffix):
    items = [
        {"item_id": f"id{n}", "input": f"q{n}", "output": "o", "expected": "a", "metadata": {"k": n}} for n in range(3)
    ]
    goldframe.convert(write_json("d.json", items), f"out{suffix}", to=format, allow_loss=True)
    fuzz(Path(f"out{suffix}"))
