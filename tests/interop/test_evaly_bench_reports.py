"""The real evalytic reads the reports of `goldframe bench`, through its offline commands only."""

import pytest

import goldframe
from interop.test_evaly_datasets import evaly
from operations.running.project import evaluators
from support import read_json, write_json

JUDGES = """
    attempts = iter([4, 5] * 99)

    @evaluator(scale=(1, 5))
    def visual_quality(input):
        return {"good": lambda: next(attempts), "poor": lambda: 2, "half judged": lambda: 2}[input["prompt"]]()

    @evaluator(scale=({low}, {high}))
    def prompt_adherence(input):
        return {"good": {high}, "poor": {low}}[input["prompt"]]
"""


def bench(low, high):
    write_json("set.json", ["good", "poor", "half judged", "unjudged", "fails"])
    evaluators(JUDGES.replace("{low}", str(low)).replace("{high}", str(high)), folder=".")
    settings = {"command": "grep -v fails", "evaluators": "evaluators.py", "repeat": 2, "concurrency": 1}
    goldframe.bench("set.json", model=["flux"], output="report.json", **settings)


@pytest.mark.parametrize(("low", "high", "overall"), [(1, 5, 4.75), (0, 10, 7.25)])
def test_evaly_makes_a_golden_set_of_the_means(low, high, overall):
    bench(low, high)
    assert "Source model: flux" in evaly("from-bench", "report.json", "--min-score", 4, "-o", "golden.json")
    expected = {"visual_quality": 4.5, "prompt_adherence": high, "overall": overall}
    assert read_json("golden.json")["items"] == [{"prompt": "good", "expected": expected}]


def test_evaly_reads_failed_and_unjudged_results():
    bench(1, 5)
    assert "Created dataset with 5 items" in evaly("from-bench", "report.json", "-o", "golden.json")
