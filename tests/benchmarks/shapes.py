"""Synthetic inputs in shapes that the code was not tuned to: compact JSON, other scripts and sparse metadata."""

import json
import random
from dataclasses import dataclass

from harness import made

SYLLABLES = "ka ré mo ши ль на 灯 提 雨 αν θε to ver ün sa li".split()  # noqa: SIM905


@dataclass(frozen=True)
class Shape:
    name: str = "mixed"
    dimensions: int = 3
    models: int = 2
    output_words: int = 3


SHAPES = (
    Shape("long outputs", output_words=1000),
    Shape("40 dimensions", dimensions=40),
    Shape("20 models", models=20),
)


def _texts(seed, length):
    rng = random.Random(seed)
    words = ["".join(rng.choices(SYLLABLES, k=rng.randint(2, 4))) for _ in range(5000)]
    while True:
        yield " ".join(rng.choices(words, k=length))


def _cases(count):
    rng = random.Random(1)
    for number, text in zip(range(count), _texts(1, 9), strict=False):
        metadata = {"metadata": {f"key{rng.randrange(30)}": rng.randrange(5)}} if number % 7 == 0 else {}
        yield {"prompt": text, **metadata}


def _write(path, before, items, after):
    with path.open("w", encoding="utf-8") as file:
        file.write(before)
        for number, item in enumerate(items):
            file.write("," * bool(number) + json.dumps(item, ensure_ascii=False, separators=(",", ":")))
        file.write(after)


def _stem(kind, count, shape, seed=1):
    return f"{kind}-{shape.name.replace(' ', '-')}-{count}-{seed}"


def dataset(count, shape, seed=1):
    """With another seed, one item in a hundred has other scores."""

    def items():
        for number, case in enumerate(_cases(count)):
            shift = seed if number % 100 == 0 else 0
            yield case | {"expected": {f"d{d}": 1 + (number + d + shift) % 10 / 10 for d in range(shape.dimensions)}}

    return made(f"{_stem('dataset', count, shape, seed)}.json", lambda path: _write(path, '{"items":[', items(), "]}"))


def report(count, shape, seed=1):
    rng, outputs = random.Random(seed), _texts(seed, shape.output_words)
    models = [f"m{number}" for number in range(shape.models)]

    def result():
        scores = {f"d{d}": {"score": rng.randint(20, 50) / 10} for d in range(shape.dimensions)}
        return {"output": next(outputs), "scores": scores, "status": "success"}

    items = (case | {"results": {model: result() for model in models}} for case in _cases(count))
    tail = f'],"summary":{json.dumps({model: {} for model in models})},"winner":"m0"}}'
    name = f"{_stem('report', count, shape, seed)}.json"
    return made(name, lambda path: _write(path, '{"eval_type":"bench","items":[', items, tail))


def sheet(count, column):
    """A reviewer's entries in one column for the first twenty cases, which are named by the hashes of their inputs."""

    def make(path):
        from goldframe.model.identity import input_hash

        rows = (f"{input_hash(case['prompt'])},m0,{1 + n % 5}\n" for n, case in enumerate(_cases(min(count, 20))))
        path.write_text(f"id,model,{column}\n" + "".join(rows))

    return made(f"sheet-{column}-{count}.csv", make)


def project(count):
    """A workflow `w` with its cases in files of a hundred, and a SQL evaluator."""

    def make(root):
        tests = root / "src/workflows/w/tests"
        (tests / "evals").mkdir(parents=True)
        (tests / "datasets").mkdir()
        (tests / "evals/evaluators.yml").write_text("echoes: (output->>'said') = (input->>'topic')\n")
        texts = _texts(1, 9)
        for start in range(0, count, 100):
            cases = (
                f"c{number}:\n  input:\n    topic: {text}\n  last_output:\n    output:\n      said: {text}\n"
                "    date: '2026-06-09T10:13:20.000Z'\n"
                for number, text in zip(range(start, min(start + 100, count)), texts, strict=False)
            )
            (tests / f"datasets/{start}.yml").write_text("".join(cases), encoding="utf-8")

    return made(f"project-{count}", make)
