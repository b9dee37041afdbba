import itertools
import random
from pathlib import Path
from statistics import fmean

import pytest

import goldframe
from support import write_json


def attempts(scores_by_case):
    rows = [{"input": case, "model": "m", "ok": score} for case, scores in scores_by_case.items() for score in scores]
    return write_json("run.json", rows)


def test_pass_k_is_the_share_of_subsets_that_pass(cli):
    rng = random.Random(3)
    cases = {f"q{n}": [rng.randint(0, 1) for _ in range(rng.randint(2, 6))] for n in range(30)}
    subsets = [list(itertools.combinations(scores, 3)) for scores in cases.values() if len(scores) >= 3]
    (found, *_) = cli("dataset stats --map score.ok=ok --map model=model --pass-k 3 --json", attempts(cases)).json[
        "pass_k"
    ]
    assert (found["model"], found["k"], found["left_out"]) == ("m", 3, len(cases) - len(subsets))
    assert found["any"] == pytest.approx(fmean(fmean(map(any, each)) for each in subsets))
    assert found["all"] == pytest.approx(fmean(fmean(map(all, each)) for each in subsets))


def test_an_attempt_that_crashed_did_not_pass(cli):
    crashes = iter([False, True, False, False])

    def answer(input):
        return 1 / 0 if next(crashes) else input

    def echoes(input, output):
        return input == output

    cases = [{"input": "a"}, {"input": "b"}]
    goldframe.bench(cases, target=answer, evaluators=[echoes], repeat=2, concurrency=1, output="run.json")
    ran = cli("dataset stats run.json --pass-k 2")
    assert ran.out.splitlines()[-2].replace("│", "").split()[-4:] == ["1.000", "0.500", "2", "0"]


@pytest.mark.parametrize(
    ("scores", "k", "cause"),
    [([0.5, 1], 2, "needs scores of 0 and 1"), ([0, 1], 3, "no case has more than 2"), ([0, 1], 0, "at least 1")],
)
def test_pass_k_says_why_it_cannot_be_had(cli, scores, k, cause):
    ran = cli(f"dataset stats --map score.ok=ok --map model=model --pass-k {k}", attempts({"a": scores}))
    assert ran.code == 2
    assert cause in ran.err


@pytest.mark.parametrize(("k", "published"), [(1, 0.420), (2, 0.273), (3, 0.220), (4, 0.200)])
def test_the_published_figures_of_tau_bench(shared, k, published):
    found = goldframe.stats(
        shared / "samples/scores/tau_airline.csv", pass_k=k, map=["input=item", "model=system", "score.ok=score"]
    )
    assert {round(each.all, 3) for each in found.pass_k} == {published}


def test_the_confusion_matrix_and_its_ratios(cli):
    pairs = [("cat", "cat"), ("cat", " Cat "), ("cat", "dog"), ("dog", "dog"), ("dog", "no idea"), ("fox", "cat")]
    rows = "".join(f"q{n},m,{reference},{output}\n" for n, (reference, output) in enumerate(pairs))
    Path("run.csv").write_text("question,model,reference,output\n" + rows)
    (found,) = cli("dataset stats run.csv --confusion --json").json["confusion"]
    assert (found["labels"], found["other"]) == (["cat", "dog", "fox"], [0, 1, 0])
    assert found["matrix"] == [[2, 1, 0], [0, 1, 0], [1, 0, 0]]
    ratios = [ratio for each in found["classes"] for ratio in (each["precision"], each["recall"], each["f1"])]
    assert ratios == pytest.approx([2 / 3] * 3 + [1 / 2] * 3 + [0] * 3)
    assert (found["accuracy"], found["macro_f1"]) == (0.5, pytest.approx(7 / 18))
    assert "Accuracy 0.500, macro F1 0.389." in cli("dataset stats run.csv --confusion").out


def test_a_confusion_matrix_needs_references(cli):
    assert "both a reference answer and an output" in cli("dataset stats --confusion", attempts({"a": [1]})).err
