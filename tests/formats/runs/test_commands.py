"""Each tool's file, through the commands that take a report or a trace."""

import json
import random
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

import goldframe
from formats.runs import builders as b
from goldframe.errors import GoldframeError
from support import read_json, write_json

QUESTIONS = [f"What is {number} squared?" for number in range(12)]


def promptfoo(name, marks):
    rows = [b.promptfoo_row(n, question, mark) for n, (question, mark) in enumerate(marks)]
    return write_json(f"{name}.json", b.promptfoo_file(rows))


def deepeval(name, marks):
    cases = [
        b.deepeval_case(f"test_case_{n}", text, ("Faith", mark, bool(mark))) for n, (text, mark) in enumerate(marks)
    ]
    return write_json(f"{name}.json", {"testCases": cases})


def inspect_samples(marks):
    return [b.inspect_sample(n, question, "IC"[mark]) for n, (question, mark) in enumerate(marks, 1)]


def inspect_json(name, marks):
    return write_json(f"{name}.json", b.inspect_header(12) | {"samples": inspect_samples(marks)})


def inspect_eval(name, marks):
    return b.write_zip(f"{name}.eval", b.eval_members(inspect_samples(marks), b.inspect_header(12)))


def lm_eval(name, marks):
    rows = [b.lm_eval_row(n, question, acc=mark, bleu_diff=mark * 40 - 45) for n, (question, mark) in enumerate(marks)]
    return b.write_lines(f"{name}/acme__small/samples_squares.jsonl", rows)


def otlp(name, marks):
    spans = [
        b.span(1, {"input.value": question, "output.value": "Lima"}, trace=f"{n:032x}")
        for n, (question, _) in enumerate(marks, 1)
    ]
    return write_json(f"{name}.json", b.export(*spans))


def otlp_lines(name, marks):
    return b.write_lines(f"{name}.jsonl", [read_json(otlp(name, marks))] * 2)


def langfuse(name, marks):
    return write_json(f"{name}.json", [b.langfuse_trace(f"t-{n}", question) for n, (question, _) in enumerate(marks)])


RESULTS = [promptfoo, deepeval, inspect_json, inspect_eval, lm_eval]
TRACES = [otlp, langfuse]
RIGHT = [(question, 1) for question in QUESTIONS]


@pytest.mark.parametrize("write", [promptfoo, deepeval, inspect_eval, lm_eval])
def test_results_make_a_golden_set_that_catches_a_regression_in_a_reordered_run(cli, write):
    good = write("good", RIGHT)
    bad = write("bad", [(question, int(number >= 8)) for number, question in enumerate(QUESTIONS)][::-1])
    assert cli("dataset from-bench -o golden.json", good).code == 0
    assert cli("dataset validate --strict golden.json").code == 0
    assert cli("dataset stats --json golden.json").json["items_with_expected"] == 12
    assert cli("check golden.json", good).code == 0

    checked = cli("check --json golden.json", bad)
    assert (checked.code, {violation["text"] for violation in checked.json["violations"]}) == (1, set(QUESTIONS[:8]))
    compared = cli("compare --json", good, bad)
    assert (compared.code, {row["n"] for row in compared.json["dimensions"]}) == (1, {12})


@pytest.mark.parametrize("write", [promptfoo, deepeval, inspect_eval, lm_eval, *TRACES])
def test_a_snapshot_holds_the_same_rows(cli, write):
    source = write("run", RIGHT)
    assert cli("snapshot -o lake", source).code == 0
    direct, stored = goldframe.load(source), goldframe.load("lake")
    for name in ("cases", "results", "scores"):
        assert sorted(stored.frame(name).rows(), key=repr) == sorted(direct.frame(name).rows(), key=repr)
    assert cli("dataset stats --json", source).json["items"] == 12


@pytest.mark.parametrize("write", [*RESULTS, *TRACES, otlp_lines])
def test_a_file_is_recognised_however_long_its_first_case(write):
    short = goldframe.load(write("short", RIGHT[:2]))
    long = goldframe.load(write("long", [("Word " * 80_000, 1), *RIGHT[:1]]))
    assert (long.header.format, long.cases.height) == (short.header.format, 2)


def test_a_rise_in_toxicity_is_the_regression(cli):
    def run(name, score):
        cases = [b.deepeval_case(None, question, ("Toxicity", score, True)) for question in QUESTIONS]
        return write_json(name, {"testCases": cases})

    kind, rude = run("kind.json", 0.1), run("rude.json", 0.4)
    assert (cli("compare", kind, rude).code, cli("compare", rude, kind).code) == (1, 0)
    for source, other, code in ((kind, rude, 1), (rude, kind, 0)):
        assert cli("dataset from-bench --force -o golden.json", source).code == 0
        assert cli("check golden.json", other).code == code


@pytest.mark.parametrize("write", TRACES)
def test_a_trace_becomes_a_workflow_case_without_its_secrets(cli, write):
    source = write("trace", [("Log in with sk-" + "a1B2" * 8, 1)])
    Path("src/workflows/quiz").mkdir(parents=True)
    ran = cli("workflow dataset generate quiz --name login --trace", source)
    assert ran.code == 0, ran.err
    (written,) = Path("src").rglob("*.yml")
    case = yaml.safe_load(written.read_text())
    assert (case["input"], case["last_output"]["output"]) == ({"input": "Log in with [REDACTED]"}, "Lima")


def mutated(value, chance):
    """The value with one part, at any depth, swapped for something of another type."""
    if isinstance(value, dict | list) and value and chance.random() < 0.9:
        key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = mutated(value[key], chance)
        return value
    return chance.choice([None, True, -1, 1e308, 10**30, "", "text", [], [None], [[]], {}, {"id": None}])


@pytest.mark.parametrize("write", [*RESULTS, *TRACES])
def test_a_damaged_file_gives_rows_or_a_goldframe_error(write):
    chance, loaded = random.Random(6), 0
    for _ in range(8):
        path = Path(write("run", RIGHT[:1]))
        if path.suffix == ".eval":
            content = bytearray(path.read_bytes())
            content[chance.randrange(len(content))] = chance.randrange(256)
            path.write_bytes(content)
        else:
            path.write_text(json.dumps(mutated(read_json(path), chance)))
        with suppress(GoldframeError):
            goldframe.load(path)
            loaded += 1
    assert loaded > 0
