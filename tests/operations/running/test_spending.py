"""Confirming suspects, stopping early, and making only the calls that are needed."""

import itertools
from collections import Counter
from pathlib import Path

import pytest

import goldframe
from operations.running.project import evaluators, write
from operations.running.simulated import System
from operations.verdicts.synthetic import Setting
from support import read_json, write_json


def verdicts(run):
    """bench's own verdict, and that of `check` on the report that it saved."""
    return run.checks.popitem()[1].verdict, goldframe.check("golden.json", "report.json").verdict


def quality(output):
    return output


def steady_golden(runs=3, cases=30):
    """Every case scored 4, give or take 0.1."""
    dataset = [{"input": f"q{n}", "tags": ["rare"] if n < 4 else []} for n in range(cases)]
    turns = itertools.count()
    options = {"evaluators": quality, "repeat": runs, "concurrency": 1}
    run = goldframe.bench(dataset, target=lambda _: 3.9 + next(turns) * 7 % 11 / 50, **options)
    goldframe.from_bench(run, "golden.json")


def scripted(script, **options):
    """Benches a system that scores 4, but for the cases whose successive scores are in `script`."""
    calls = Counter()

    def target(input):
        calls[input] += 1
        scores = script.get(input, [4])
        return scores[min(calls[input], len(scores)) - 1]

    options = {"evaluators": quality, "check_expected": True, "output": "report.json", "force": True, **options}
    return goldframe.bench("golden.json", target=target, **options), calls


def test_a_slip_is_cleared_at_its_first_good_result_which_enters_no_mean():
    steady_golden()
    run, calls = scripted({"q7": [3.2, 3.2, 4]})
    assert (verdicts(run), calls["q7"], calls.total()) == (("passed", "passed"), 3, 32)
    assert run.summary["default"]["dimension_averages"] == {"quality": round((29 * 4 + 3.2) / 30, 4)}
    assert (run.tables.results.height, [each["purpose"] for each in read_json("report.json")["reruns"]]) == (
        30,
        ["confirm"] * 2,
    )
    run, calls = scripted({"q7": [3.2, 3.2, 4]}, no_confirm=True)
    assert (run.passed, calls.total()) == (False, 30)


def test_a_broken_case_is_run_eight_more_times_and_fails():
    steady_golden()
    run, calls = scripted({"q7": [3.2]})
    assert (verdicts(run), calls["q7"]) == (("regressed", "regressed"), 9)


def test_a_case_that_must_pass_is_never_cleared():
    steady_golden()
    run, calls = scripted({"q7": [3.2, 4]}, must_pass="text = 'q7'")
    assert (run.passed, calls["q7"]) == (False, 1)


def test_a_typed_score_is_never_cleared():
    write_json("golden.json", [{"input": "q7", "output": "", "expected_scores": {"quality": 4}}])
    run, calls = scripted({"q7": [3.2, 4]})
    assert (run.passed, calls.total()) == (False, 1)


def test_a_golden_set_of_one_run_gets_its_noise_from_a_sample():
    system = System(3, Setting(runs=1, cases=60))
    assert not system.bench(no_confirm=True).passed
    assert verdicts(system.bench()) == ("passed", "passed")
    assert Counter(each["purpose"] for each in read_json("report.json")["reruns"])["noise"] == 40
    assert not system.bench(0.5).passed


def test_the_most_calls_are_stated_and_a_bad_policy_costs_none(cli):
    steady_golden()
    evaluators(sql="quality: 2 + 2", folder=".")
    line = "bench --dataset golden.json --command 'tee called' --evaluators evaluators.yml --check-expected"
    assert (cli(line, "--must-pass", "no_such_column").code, Path("called").exists()) == (2, False)
    assert "up to 70 more calls" in cli(line).err


@pytest.mark.parametrize(("drop", "verdict", "most"), [(0, "passed", 160), (0.5, "regressed", 40)])
def test_a_plain_verdict_stops_the_run(drop, verdict, most):
    system = System(1)
    run = system.bench(drop, stop_early=True)
    stop = read_json("report.json")["stopped_early"]
    assert stop["cases_run"] == len(system.calls) == 200 - stop["cases_not_run"] <= most
    assert str(stop["cases_not_run"]) in " ".join(getattr(block, "text", "") for block in run.describe())
    assert verdicts(run) == (verdict, verdict)
    with pytest.raises(goldframe.GoldframeError, match="stop"):
        goldframe.from_bench("report.json", "next.json")


def test_the_order_is_fresh_unless_a_seed_is_given():
    steady_golden()

    def order(**options):
        _, calls = scripted({}, stop_early=True, concurrency=1, **options)
        return list(calls), read_json("report.json")["seed"]

    first, seed = order()
    assert order(seed=seed)[0] == first != order()[0]


@pytest.mark.parametrize("seed", range(3))
def test_no_early_pass_before_the_must_pass_cases_and_every_slice_have_run(seed):
    steady_golden(cases=100)
    run, calls = scripted({}, stop_early=True, seed=seed, must_pass="text = 'q50'", tolerance=0.2)
    assert (run.passed, "q50" in calls, len(calls) < 50) == (True, True, True)
    assert len(calls.keys() & {"q0", "q1", "q2", "q3"}) >= 3
    assert not scripted({f"q{n}": [1] for n in range(4)}, stop_early=True, seed=seed, tolerance=0.2)[0].passed


def test_where_and_limit_choose_the_cases_to_run_and_to_check():
    steady_golden()
    run, calls = scripted({"q7": [1]}, where="'rare' in tags", limit=3, tolerance=0.2)
    assert (run.passed, sorted(calls)) == (True, ["q0", "q1", "q2"])
    with pytest.raises(goldframe.SourceError, match="No case"):
        scripted({}, where="false")


FLAKY = """
    import os

    def run(input):
        with open("calls.log", "a") as log:
            print(input, file=log)
        if input in os.environ.get("DOWN", ""):
            raise ConnectionError
        return input
"""
JUDGE = "import os\n@evaluator\ndef quality(output): return 1 / (output != os.environ.get('UNJUDGED'))"
RETRY = "bench --target app:run --evaluators evaluators.py --retry-failed first.json -o second.json"


@pytest.fixture
def first_run(cli, monkeypatch):
    write("app.py", FLAKY)
    evaluators(JUDGE, folder=".")
    write("set.csv", "input\na\nb\nc\n")
    with monkeypatch.context() as patch:
        patch.setenv("DOWN", "b")
        patch.setenv("UNJUDGED", "c")
        assert (
            cli("bench --dataset set.csv --target app:run --evaluators evaluators.py --repeat 2 -o first.json").code
            == 1
        )
    return write("calls.log", "")


@pytest.mark.parametrize("dataset", ["", "--dataset set.csv"])
def test_retry_failed_makes_only_the_calls_that_gave_no_result(cli, first_run, dataset):
    ran = cli(f"{RETRY} {dataset}")
    assert (ran.code, first_run.read_text().split()) == (0, ["b", "b"])
    assert "2 calls to the target and 4 to Python evaluators" in ran.err
    assert goldframe.load("second.json").scores["score"].to_list() == [1] * 6


def test_retry_failed_mixes_no_versions(cli, first_run):
    write("app.py", FLAKY + "\n    STYLE = 'new'")
    assert "would mix two versions" in cli(f"{RETRY} --dataset set.csv").err
    evaluators("@evaluator\ndef quality(): return 0.5", folder=".")
    assert cli(f"{RETRY} --dataset set.csv --resume").code == 0
    assert goldframe.load("second.json").scores["score"].to_list() == [0.5] * 6


def test_retries_apply_to_a_users_target_and_evaluator_when_asked(monkeypatch):
    monkeypatch.setattr("goldframe.operations.running.pacing.FIRST_DELAY_SECONDS", 0.001)
    made, judged = itertools.count(), itertools.count()

    def shaky(output):
        return 1 / bool(next(judged))

    assert goldframe.bench([{"input": "a"}], target=lambda _: 1 / bool(next(made)), evaluators=shaky, retries=1).passed
    assert (next(made), next(judged)) == (2, 2)
