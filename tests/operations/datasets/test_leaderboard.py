import random
import statistics

import pytest

import goldframe
from support import read_json, report, result, write_json


def test_models_are_ranked_and_cases_without_a_score_are_counted_not_zeroed(cli):
    small = {"a": {"quality": 1}, "b": {"quality": 3}, "c": None, "d": {}}
    report("run.json", {"broken": {"a": None}, "small": small, "large": {"a": {"quality": 5}}})
    found = cli("dataset stats run.json --json").json
    assert [(m["model"], m["cases"], m["failed"], m["unscored"]) for m in found["models"]] == [
        ("large", 1, 0, 0),
        ("small", 4, 1, 1),
        ("broken", 1, 1, 0),
    ]
    assert [model["dimensions"]["quality"] for model in found["models"]] == [
        {"n": 1, "left_out": 0, "mean": 5, "stderr": None, "min": 5, "max": 5},
        {"n": 2, "left_out": 2, "mean": 2, "stderr": 1, "min": 1, "max": 3},
        {"n": 0, "left_out": 1, "mean": None, "stderr": None, "min": None, "max": None},
    ]
    assert (found["name"], found["type"], found["items"]) == ("run", "text2img", 4)
    assert found["dimensions"]["overall"] == {"min": 1, "avg": 3, "max": 5, "count": 3}
    assert "2.000 ± 1.000 (2, 2 left out)" in cli("dataset stats run.json").out


def test_attempts_are_averaged_within_a_case_first():
    seeded = random.Random(4)
    attempts = [[seeded.randint(1, 5) for _ in range(seeded.randint(1, 4))] for _ in range(30)]
    document = read_json(report("run.json", {"small": {f"case {n}": {"quality": 0} for n in range(30)}}))
    for item, scores in zip(document["items"], attempts, strict=True):
        item["results"]["small"]["attempts"] = [result({"quality": score}) for score in scores]
    (standing,) = goldframe.stats(write_json("run.json", document)).models
    means = list(map(statistics.mean, attempts))
    quality = standing.dimensions["quality"]
    assert (quality.n, standing.results) == (30, sum(map(len, attempts)))
    assert (quality.mean, quality.stderr) == pytest.approx((statistics.mean(means), statistics.stdev(means) / 30**0.5))


def test_cost_counts_failures_and_latency_does_not(cli):
    document = read_json(report("run.json", {"small": {"a": {"q": 1}, "b": {"q": 1}, "c": None}}))
    for item, cost, latency in zip(document["items"], [0.1, None, 0.2], [100, 300, 0], strict=True):
        item["results"]["small"] |= {"generation_cost_usd": cost, "generation_time_ms": latency}
    write_json("run.json", document)
    (model,) = cli("dataset stats run.json --json").json["models"]
    assert [model[key] for key in ("cost_usd", "costed", "latency_p50_ms", "latency_p95_ms")] == [0.3, 2, 200, 290]
    assert "$0.3000 for 2 results" in cli("dataset stats run.json").out


@pytest.mark.parametrize(
    ("by", "means"), [("tags", [("new", 2), ("red", 1), (None, 5)]), ("kind", [("boot", 3), ("hat", 1), (None, 5)])]
)
def test_slices(cli, by, means):
    document = read_json(report("run.json", {"small": {"a": {"q": 1}, "b": {"q": 3}, "c": {"q": 5}}}))
    document["items"][0] |= {"tags": ["red", "new"], "metadata": {"kind": "hat"}}
    document["items"][1] |= {"tags": ["new"], "metadata": {"kind": "boot"}}
    write_json("run.json", document)
    slices = cli("dataset stats run.json --json --by", by).json["slices"]
    assert [(each["slice"], each["dimensions"]["q"]["mean"]) for each in slices] == means
    assert "(none)" in cli("dataset stats run.json --by", by).out
    assert "Did you mean 'kind'?" in cli("dataset stats run.json --by kinds").err


def test_one_model_in_two_runs_is_two_rows(cli):
    report("runs/a.json", {"small": {"a": {"q": 1}}})
    report("runs/b.json", {"small": {"a": {"q": 2}}})
    out = cli("dataset stats runs").out
    assert 0 < out.index("small (runs/b.json)") < out.index("small (runs/a.json)")


def test_a_report_without_items_says_so(cli):
    assert "There are no results." in cli("dataset stats", report("run.json", {})).out


def test_a_score_too_large_to_square_has_no_standard_error(cli):
    report("run.json", {"small": {"a": {"q": 1e200}, "b": {"q": 1}}})
    (model,) = cli("dataset stats run.json --json").json["models"]
    assert model["dimensions"]["q"]["stderr"] is None


def test_the_lowest_comes_first_where_a_lower_overall_is_better(cli):
    path = report("r.json", {"high": {"a": {"error": 4}}, "low": {"a": {"error": 1}}}, lower_is_better=["overall"])
    assert [each["model"] for each in cli("dataset stats --json", path).json["models"]] == ["low", "high"]
