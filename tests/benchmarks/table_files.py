"""Seeded synthetic tables, with quotes, commas and text beyond ASCII."""

import csv
import json
import random

from harness import made

WORDS = (
    *("how", "many", "kettles", "fit", "under", "the", "copper", "fern,", "when", "a", "café", "opens", "late"),
    *("which", "harbour", '"quoted"', "ferry", "leaves", "before", "naïve", "提灯", "lanterns", "glow,", "Привет"),
)
TOPICS = ("billing", "shipping", "returns", "accounts", "privacy", "café", "legal, tax", "other")
MODELS = ("small", "medium", "large", "huge")
# How `results` is read.
RESULTS_MAP = ("--map", "model=model", "--map", "score.correct=correct")


def questions(count, suffix=".csv", seed=1):
    """Rows of id, question, answer and topic, about 180 bytes each. One question in twenty repeats an earlier one."""
    return made(f"questions-{count}-{seed}{suffix}", lambda path: _write(path, _questions(count, seed)))


def results(count, suffix=".csv", seed=1):
    """Rows of id, question, model, output and correct: `count / 4` cases, each answered by four models."""

    def rows():
        rng = random.Random(seed)
        for case in _questions(count // len(MODELS), seed):
            for rank, model in enumerate(MODELS):
                correct = int(rng.random() < 0.5 + rank / 10)
                output = case["answer"] if correct else rng.choice(WORDS)
                yield {"id": case["id"], "question": case["question"], "model": model, "output": output} | {
                    "correct": correct
                }

    return made(f"results-{count}-{seed}{suffix}", lambda path: _write(path, rows()))


def _questions(count, seed):
    rng = random.Random(seed)
    phrases = [" ".join(rng.choices(WORDS, k=6)) for _ in range(4096)]
    recent = []
    for number in range(count):
        if number % 20 == 19:
            question, answer, topic = rng.choice(recent)
        else:
            first, second, third, answer = rng.choices(phrases, k=4)
            question, topic = f"{first} {second} {third[:24]} {number}?", rng.choice(TOPICS)
            recent = [*recent[-20:], (question, answer, topic)]
        yield {"id": f"q{number}", "question": question, "answer": answer, "topic": topic}


def _write(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            encode = json.JSONEncoder(ensure_ascii=False).encode
            file.writelines(encode(row) + "\n" for row in rows)
        else:
            writer, first = csv.writer(file, lineterminator="\n"), next(rows)
            writer.writerows([first, first.values()])
            writer.writerows(map(dict.values, rows))
