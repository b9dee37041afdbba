from pathlib import Path

import numpy as np
import pytest

import goldframe
from operations.verdicts.synthetic import Setting, Suite
from operations.verdicts.trials import InMemory, synthetic_drops
from support import read_json, report, write_json


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder, suite = tmp_path_factory.mktemp("calibrated"), Suite(1)
    runs = suite.baseline(folder)
    goldframe.from_bench(runs, folder / "golden.json", min_score=4.0)
    return folder / "golden.json", runs, suite.scores()


@pytest.fixture
def golden(made):
    return write_json("golden.json", read_json(made[0]))


@pytest.fixture
def later(made):
    """Writes an unchanged run less a drop: a number, or an array of cases by dimensions."""
    return lambda drop=0.0: Suite(1).write("later.json", (made[2] - drop).round(2))


def test_noise_passes_where_the_floor_rule_fails(cli, golden, later):
    ran = cli("check", golden, later())
    assert (ran.code, "by the calibrated rule" in ran.out, "The smallest drop in overall" in ran.out) == (0, True, True)
    floor = cli("check --rule floor --json", golden, later())
    assert (floor.code, floor.json["rule"]) == (1, "floor")


def test_a_small_drop_in_one_dimension_fails_that_dimension_alone(cli, golden, later):
    ran = cli("check --json --markdown r.md", golden, later(np.array([0.2, -0.1, -0.1])))
    assert (ran.code, ran.json["verdict"], ran.json["violations"]) == (1, "regressed", [])
    assert [row["dimension"] for row in ran.json["dimensions"] if row["regressed"]] == ["visual_quality"]
    assert "The suite is worse than noise explains" in Path("r.md").read_text(encoding="utf-8")
    assert goldframe.check(golden, "later.json", tolerance=0.2).passed


def test_one_broken_case_is_named(golden, later):
    prompt = read_json(golden)["items"][0]["prompt"]
    checked = goldframe.check(golden, later(Suite(1).only(int(prompt.split()[1]), 2.0)[:, None]))
    assert (checked.passed, {violation.text for violation in checked.violations}) == (False, {prompt})
    assert not any(test.regressed for test in checked.dimensions)


def test_luck_is_what_the_filter_added_to_the_true_scores():
    suite = Suite(2, Setting(cases=3000))
    suite.quality -= 1  # Clear of the clipping at 5.
    goldframe.from_bench(suite.write("runs.json", suite.scores(), suite.scores()), "golden.json", min_score=3.0)
    kept = [int(item["prompt"].split()[1]) for item in read_json("golden.json")["items"]]
    overall = goldframe.check("golden.json", suite.write("later.json", suite.scores())).dimensions[-1]
    assert overall.luck > 0.04
    assert overall.expected - overall.luck == pytest.approx(suite.quality[kept].mean(), abs=0.012)


def test_the_same_runs_in_any_order_give_the_same_calibration(made):
    goldframe.from_bench(made[1][::-1], "reversed.json", min_score=4.0)
    assert read_json("reversed.json")["calibration"] == read_json(made[0])["calibration"]


def test_items_may_be_removed_reordered_named_and_rescored(golden, later):
    document = read_json(golden)
    document["items"] = [{**item, "item_id": f"mine-{n}"} for n, item in enumerate(document["items"][:10:-1])]
    checked = goldframe.check(write_json(golden, document), later())
    assert checked.passed
    assert {(test.n, test.added_by_hand) for test in checked.dimensions} == {(len(document["items"]), False)}
    document["items"][0]["expected"]["overall"] += 3
    assert [v.case_id for v in goldframe.check(write_json(golden, document), "later.json").violations] == ["mine-0"]


def test_cases_added_by_hand_get_the_sets_noise_and_cannot_hide_a_drop(golden, later, made):
    document = read_json(golden)
    kept = {item["prompt"] for item in document["items"]}
    near, far, *low = (n for n in range(200) if f"case {n}" not in kept)
    typed = {near: made[2][near, 0] + 0.4, far: made[2][far, 0] + 2.5} | dict.fromkeys(low, 1.0)
    document["items"] += [{"prompt": f"case {n}", "expected": {"visual_quality": score}} for n, score in typed.items()]
    checked = goldframe.check(write_json(golden, document), later(np.array([0.25, 0, 0])))
    assert [violation.text for violation in checked.violations] == [f"case {far}"]
    tests = {test.added_by_hand: test.regressed for test in checked.dimensions if test.dimension == "visual_quality"}
    assert tests == {False: True, True: False}


def test_a_dimension_without_noise_is_held_to_the_floor_rule():
    def run(name, judged, exact=5.0):
        return report(name, {"m": {f"case {n}": {"judged": judged[n], "exact": exact if n else 5.0} for n in range(2)}})

    goldframe.from_bench([run("a.json", (4.0, 3.0)), run("b.json", (3.6, 3.4))], "golden.json")
    assert goldframe.check("golden.json", run("same.json", (3.5, 3.1))).passed
    checked = goldframe.check("golden.json", run("worse.json", (3.5, 3.1), exact=4.99))
    assert (checked.rule, [(v.text, v.dimension) for v in checked.violations]) == ("calibrated", [("case 1", "exact")])
    assert any(note.endswith("no noise was measured there: exact.") for note in checked.notes())


def test_runs_that_are_all_alike_give_the_floor_rule_throughout():
    runs = [report(name, {"m": {"a": {"q": 4.1}}}) for name in ("a.json", "b.json", "c.json")]
    goldframe.from_bench(runs, "golden.json")
    assert goldframe.check("golden.json", "a.json").passed
    assert not goldframe.check("golden.json", report("worse.json", {"m": {"a": {"q": 4.0}}})).passed


def test_a_single_repeat_excuses_no_drop():
    goldframe.from_bench([report(f"{q}.json", {"m": {"a": {"q": q}}}) for q in (4.0, 4.2)], "golden.json")
    assert not goldframe.check("golden.json", report("worse.json", {"m": {"a": {"q": 1.0}}})).passed


def test_a_shift_that_the_baseline_runs_showed_is_allowed_for():
    suite = Suite(3)
    runs = [suite.write(f"{n}.json", suite.scores(shift)) for n, shift in enumerate((0.1, 0, -0.1))]
    goldframe.from_bench(runs, "golden.json")
    assert goldframe.check("golden.json", runs[0]).passed
    assert not goldframe.check("golden.json", suite.write("worse.json", suite.scores(0.5))).passed


def test_a_missing_case_is_incomplete_and_not_a_drop(golden, later):
    document = read_json(later())
    first = read_json(golden)["items"][0]["prompt"]
    write_json("later.json", {**document, "items": [item for item in document["items"] if item["prompt"] != first]})
    assert goldframe.check(golden, "later.json").verdict == "incomplete"
    assert goldframe.check(golden, "later.json", max_missing=0.02).verdict == "passed"


def test_a_damaged_calibration_is_refused(cli, golden, later):
    document = read_json(golden)
    document["calibration"]["dimensions"]["overall"]["sd"] = -1
    ran = cli("check", write_json(golden, document), later())
    assert (ran.code, "the calibration is damaged" in ran.err) == (2, True)


def test_uneven_noise_seldom_raises_an_alarm():
    trials = [synthetic_drops(InMemory(), seed, Setting(noisy=0.1), 4.0) for seed in range(12)]
    assert sum(trial["unchanged"] for trial in trials) <= 2
    assert sum(trial["suite"] for trial in trials) >= 8
