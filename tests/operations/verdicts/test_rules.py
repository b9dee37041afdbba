import json
from pathlib import Path

import numpy as np
import pytest

import goldframe
from operations.verdicts.synthetic import text_run, write_scores
from support import ROOT, read_json, write_json


def in_tens(number):
    return {"tags": [f"topic-{number // 10}"], "metadata": {"lang": "de" if number < 10 else "en"}}


@pytest.mark.parametrize(("runs", "broken"), [(3, 4), (3, 5), (10, 4)])
def test_a_few_stable_cases_that_break_fail_a_suite_with_one_flake(verdict_on, runs, broken):
    baseline = text_run("a.json", [[1] * runs] * 49 + [[0] + [1] * (runs - 1)])
    outcome = verdict_on(baseline, text_run("b.json", [0] * broken + [1] * (50 - broken)))
    assert (outcome.verdict, [fall.case_id for fall in outcome.blamed]) == (
        "regressed",
        [f"c{n}" for n in range(broken)],
    )
    assert [row.test for row in outcome.dimensions] == ["permutation"]


def test_the_exact_test_worked_by_hand_holds_for_a_filtered_set_too():
    baseline = text_run("a.json", [[1, 1, 1]] * 49 + [[0, 1, 1]])
    run = text_run("b.json", [0] * 4 + [1] * 46)
    # Five cases failed once in four runs. The new run has four of those failures, each with a chance of a quarter.
    by_hand = 5 * 0.25**4 * 0.75 + 0.25**5
    for min_score in (None, 1.0):
        golden = goldframe.from_bench(baseline, min_score=min_score)
        assert goldframe.check(golden, run).dimensions[0].p_value == pytest.approx(by_hand)
        assert goldframe.check(golden, text_run("c.json", [0] + [1] * 49)).passed


def test_a_suite_too_small_to_test_is_incomplete_when_it_falls():
    outcome = goldframe.compare(text_run("a.json", [1] * 5), text_run("b.json", [0] * 5))
    assert (outcome.verdict, len(outcome.blamed)) == ("incomplete", 5)
    assert goldframe.compare("a.json", "a.json").passed
    noisy = text_run("a.json", [[1, 0], [1, 1]])
    assert goldframe.compare(noisy, text_run("b.json", [0, 1])).passed


def test_a_large_suite_whose_few_passes_all_fail_is_incomplete():
    baseline = text_run("a.json", [1] * 4 + [0] * 46)
    assert goldframe.compare(baseline, text_run("b.json", [0] * 50)).verdict == "incomplete"
    assert goldframe.compare(baseline, text_run("b.json", [1] * 3 + [0] * 47)).passed


def test_where_few_cases_differ_their_signs_are_flipped():
    before = write_scores("a.json", {"q": [5] * 50})

    def p_value(falls):
        (row,) = goldframe.compare(before, write_scores("b.json", {"q": falls + [5] * (50 - len(falls))})).dimensions
        return row.test, pytest.approx(row.p_value), row.regressed

    assert p_value([4.99] * 4) == ("sign-flip", 2 / 2**4, False)
    assert p_value([1] * 3) == ("sign-flip", 2 / 2**3, False)
    assert p_value([1, 1, 2, 3, 4, 4.99]) == ("sign-flip", 2 / 2**6, True)


def test_repeats_let_three_graded_falls_fail():
    outcome = goldframe.compare(text_run("a.json", [[0.9] * 3] * 50), text_run("b.json", [0.1] * 3 + [0.9] * 47))
    assert (outcome.verdict, outcome.dimensions[0].p_value) == ("regressed", pytest.approx(2 / 4**3))


def test_a_slice_that_collapses_fails_though_other_cases_improve(verdict_on):
    baseline = text_run("a.json", [[1, 1]] * 80 + [[1, 0]] * 4 + [[0, 0]] * 16, in_tens)
    run = text_run("b.json", [0] * 10 + [1] * 84 + [0] * 6, in_tens)
    outcome = verdict_on(baseline, run, by="lang")
    failed = [(row["slice"], row["dimension"]) for row in outcome.to_json()["slices"] if row["regressed"]]
    assert (outcome.verdict, failed) == ("regressed", [("de", "correct"), ("topic-0", "correct")])
    assert not outcome.dimensions[0].regressed
    assert {fall.case_id for fall in outcome.blamed} == {f"c{n}" for n in range(10)}


def test_a_slice_too_small_to_test_gets_a_note():
    def fields(number):
        return {"tags": ["tiny" if number < 2 else "rest"]}

    outcome = goldframe.compare(text_run("a.json", [1] * 40, fields), text_run("b.json", [0] * 2 + [1] * 38, fields))
    assert outcome.passed
    assert any("too few cases" in note and "'tiny'" in note for note in outcome.notes())


def test_must_pass_cases_get_no_allowance_for_noise_or_gaps(verdict_on):
    baseline = text_run("a.json", [[1, 1]] * 20 + [[1, 0]] * 10, in_tens)
    fallen, crashed = (text_run(name, [first] + [1] * 29, in_tens) for name, first in (("b.json", 0), ("c.json", None)))
    assert verdict_on(baseline, fallen, must_pass="'topic-1' in tags").passed
    outcome = verdict_on(baseline, fallen, must_pass="'topic-0' in tags")
    assert (outcome.verdict, [each.case_id for each in outcome.violations]) == ("regressed", ["c0"])
    assert verdict_on(baseline, crashed, must_pass="'topic-0' in tags", allow_missing=True).verdict == "incomplete"
    with pytest.raises(goldframe.UsageError, match="matches no case"):
        verdict_on(baseline, fallen, must_pass="'topic0' in tags")


def test_costs_are_shown_and_can_be_limited_or_tested(verdict_on):
    baseline, run = text_run("a.json", [1] * 10, spent=(0.01, 100)), text_run("b.json", [1] * 10, spent=(0.012, 2000))
    outcome = verdict_on(baseline, run)
    assert (outcome.passed, [(row.name, row.change) for row in outcome.costs]) == (
        True,
        [("cost_usd", "+20.0%"), ("latency_ms", "+1900.0%")],
    )
    assert verdict_on(baseline, run, max_increase=["cost_usd:20%", "latency_ms:1900"]).passed
    assert verdict_on(baseline, run, max_increase="cost_usd:19%").verdict == "regressed"
    assert verdict_on(baseline, run, max_increase="input_tokens:5%").verdict == "incomplete"
    assert verdict_on(baseline, run, dimension=["latency_ms"]).verdict == "regressed"
    assert verdict_on(run, baseline, dimension=["latency_ms"]).passed


def test_directions_and_informational_dimensions_come_from_the_runs(verdict_on):
    def run(name, made_up, length):
        facts = {"lower_is_better": ["made_up"], "informational": ["length"]}
        return text_run(name, [{"correct": 1, "made_up": made_up, "length": length}] * 10, **facts)

    baseline = run("a.json", 0.5, 0.9)
    outcome = verdict_on(baseline, run("b.json", 0.1, 0.1))
    assert (outcome.passed, {row.dimension: row.verdict for row in outcome.means}["length"]) == (True, "not judged")
    assert {fall.dimension for fall in verdict_on(baseline, run("b.json", 0.9, 0.9)).blamed} == {"made_up"}


def test_overall_counts_once_only_where_it_repeats_a_dimension_on_both_sides(verdict_on):
    baseline = text_run("a.json", [[1, 1]] * 19 + [[1, 0]])
    assert [row.dimension for row in verdict_on(baseline, text_run("b.json", [1] * 20)).dimensions] == ["correct"]
    outcome = verdict_on(baseline, text_run("b.json", [{"correct": 1, "safe": 0}] * 20))
    assert [row.dimension for row in outcome.dimensions if row.regressed] == ["overall"]


def test_one_dimension_falling_while_another_rises_is_not_called_noise():
    golden = goldframe.from_bench(text_run("a.json", [{"correct": 1, "safe": 0}] * 50))
    checked = goldframe.check(golden, text_run("b.json", [{"correct": 0, "safe": 1}] * 50))
    assert (checked.verdict, list(checked.notes())) == ("regressed", [])


def test_no_detectable_drop_is_larger_than_the_scale():
    golden = goldframe.from_bench(
        text_run("a.json", [[1, 1, 1]] * 30 + [[1, 0, 1], [0, 1, 1], [1, 1, 0], [0, 1, 0]] * 5)
    )
    checked = goldframe.check(golden, text_run("b.json", [1] * 50))
    (row,) = checked.dimensions
    assert (0 < row.detectable_drop < 0.3, row.detectable_case_drop) == (True, None)
    assert list(checked.notes())[-1].endswith("One case alone cannot fail it.")


def test_a_failure_of_the_suite_names_its_cases_in_the_terminal_and_the_reports(cli):
    goldframe.from_bench(text_run("a.json", [[1, 1, 1]] * 31 + [[1, 0, 1]]), "g.json")
    ran = cli("check g.json --markdown r.md", text_run("b.json", [0] * 6 + [1] * 26))
    summary = Path("r.md").read_text(encoding="utf-8")
    assert (ran.code, "32 passed" in summary) == (1, False)
    assert all("question 5" in text and "0.990" in text for text in (ran.out, summary))


def test_runs_become_attempts_and_the_tasks_of_a_folder_become_slices(cli):
    for side, correct in (("old", 1), ("new", 0)):
        for task, scores in (("maths", [correct] * 4), ("law", [1 - correct] * 4)):
            for number in (1, 2):
                text_run(
                    f"{side}/{task}-{number}.json", scores, lambda n, task=task: {"input": f"{task} {n}"}, name=task
                )
    ran = cli("compare old new --json")
    assert (ran.code, ran.err, ran.json["attempts"]["made"]) == (1, "", 16)
    assert [(row["by"], row["slice"], row["n"], row["regressed"]) for row in ran.json["slices"]] == [
        ("task", "law", 4, False),
        ("task", "maths", 4, True),
    ]
    named = cli("compare --json --baseline old/maths-1.json --baseline old/maths-2.json --candidate new/maths-1.json")
    assert named.json["dimensions"][0]["p_value"] == pytest.approx(2 / 3**4)
    assert "each run with its own --baseline" in cli("compare old/law-1.json old/law-2.json new").err


def test_a_one_run_set_takes_its_noise_from_the_repeats_of_the_new_run():
    random = np.random.default_rng(0)
    quality = random.uniform(0.4, 0.8, 60)

    def run(name, attempts, drop=0.0):
        return text_run(name, (quality[:, None] - drop + random.normal(0, 0.08, (60, attempts))).round(2).tolist())

    goldframe.from_bench(run("a.json", 1), "g.json", min_score=0.55)
    once, twice = goldframe.check("g.json", run("b.json", 1)), goldframe.check("g.json", run("c.json", 2))
    assert (once.rule, once.passed, once.needs_repeats) == ("floor", False, True)
    assert (twice.rule, twice.passed, twice.dimensions[0].luck > 0.01) == ("calibrated", True, True)
    assert goldframe.check("g.json", run("d.json", 2, drop=0.1)).verdict == "regressed"

    document = read_json("g.json")
    item = document["items"][0]
    got = twice.scores.filter(case_id=item["item_id"])["after"][0]
    item["expected_scores"] = {"correct": round(got + 0.01, 4)}
    typed = goldframe.check(write_json("g.json", document), "c.json")
    assert [each.case_id for each in typed.violations] == [item["item_id"]]


@pytest.mark.parametrize(("name", "rule"), [("golden", "floor"), ("calibrated", "calibrated")])
def test_golden_sets_of_release_0_1_still_judge_runs(name, rule):
    golden = ROOT / f"tests/fixtures/release-0.1/{name}.json"
    same = goldframe.check(golden, ROOT / "data/reports/baseline.json", allow_missing=True)
    worse = goldframe.check(golden, ROOT / "data/reports/baseline.json", model="flux-schnell", allow_missing=True)
    assert (same.rule, same.verdict, worse.verdict) == (rule, "passed", "regressed")


def test_the_tasks_of_an_lm_eval_folder_are_slices():
    for side in ("old", "new"):
        Path(side).mkdir()
        for task in ("maths", "law"):
            samples = [
                {
                    **{"doc_id": n, "doc": {"question": f"{task} {n}"}, "target": "a", "filtered_resps": ["a"]},
                    **{"metrics": ["acc"], "acc": float((side == "old") == (task == "maths"))},
                }
                for n in range(8)
            ]
            Path(side, f"samples_{task}_2026-01-01T00-00-00.000000.jsonl").write_text(
                "\n".join(map(json.dumps, samples))
            )
    slices = goldframe.compare("old", "new").slices
    assert [(row.slice, row.regressed) for row in slices] == [("law", False), ("maths", True)]
