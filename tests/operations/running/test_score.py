from pathlib import Path

import pytest

import goldframe
from operations.running.project import write
from operations.running.providers import failure, provider_fixture  # noqa: F401
from support import DATA, read_json

SECRET = "sk-proj-" + "Ab3dEf7h" * 6
CASES = [{"question": "lima", "answer": "LIMA"}, {"question": "oslo", "answer": "Bergen"}]


def test_a_report_is_scored_anew_and_keeps_its_outputs_and_facts(cli):
    first = goldframe.bench(
        CASES, target=str.upper, score="valid_json", label={"commit": "4f2a"}, repeat=2, output="a.json"
    )
    assert cli("score a.json --score exact_match --label judge=new -o b.json").code == 0
    second = goldframe.load("b.json")
    assert second.scores.select("dimension", "score").rows() == [("exact_match", score) for score in (1, 1, 0, 0)]
    kept = ["case_id", "attempt", "output", "latency_ms"]
    assert second.results.select(kept).equals(first.tables.results.select(kept))
    assert read_json("b.json")["labels"] == {"commit": "4f2a", "judge": "new"}
    assert [cli(f"score a.json --score exact_match -o {name}").code for name in ("b.json", "a.json --force")] == [2, 2]


def test_a_frame_is_scored_and_nothing_is_written():
    scored = goldframe.score([{"input": "2+2", "output": "4", "expected": "4"}], score="exact_match")
    assert (scored.passed, scored.report, scored.tables.scores["score"].to_list()) == (True, None, [1])
    assert list(Path().iterdir()) == []


def test_traces_are_scored():
    def has_title(output):
        return bool(output["title"])

    traces = goldframe.load(DATA / "blog/logs")
    scored = goldframe.score(traces, evaluators=has_title)
    assert scored.tables.scores.height == traces.results.filter(traces.results["status"] != "failed").height > 0


def test_a_redacted_output_is_not_judged_as_if_it_were_whole():
    def no_leak(output):
        return SECRET not in output

    assert goldframe.bench(CASES, target=lambda _: SECRET, evaluators=no_leak).tables.scores["score"].to_list() == [
        0,
        0,
    ]
    scored = goldframe.score(goldframe.bench(CASES, target=lambda _: SECRET, score="valid_json"), evaluators=no_leak)
    assert (scored.passed, scored.tables.scores["score"].to_list()) == (False, [None, None])
    assert "a fresh run" in scored.problems[0].error


def test_a_source_without_outputs_is_refused():
    with pytest.raises(goldframe.SourceError, match="holds no output"):
        goldframe.score(CASES, score="exact_match")


def test_a_judge_is_not_paid_twice_after_a_stop(cli, provider):
    write("run.csv", "input,output\na,1\nb,2\nc,3\n")
    line = "score run.csv --score answer_relevancy -j openai/j --concurrency 1"
    assert (cli(line).code, provider.requests) == (2, [])
    provider.verdicts += [provider.verdict(), failure(402)]
    assert [cli(line, "-y").code for _ in range(2)] == [2, 0]
    assert len(provider.requests) == 4
