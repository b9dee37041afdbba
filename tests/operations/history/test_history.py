import json
from pathlib import Path

import numpy as np
import pytest

import goldframe
from operations.history.nightly import Suite, run_name, tables_of
from support import read_json, report, write_json

STEADY = Suite(cases=60, flaky=0)


def changes(outcome):
    return [(change.scope, change.name, change.since) for change in outcome.own_changes]


def ids(cases):
    return [case.case_id for case in cases]


def test_a_slice_and_a_later_case_are_dated_with_what_changed_there():
    extras = [json.dumps({"labels": {"prompt": "v2" if run >= 11 else "v1"}}) for run in range(28)]
    outcome = goldframe.history(tables_of(Suite().scores(1, slice_falls=11, case_breaks=20), extras), by=["lang"])
    assert changes(outcome) == [
        ("suite", "suite", "night-12.json"),
        ("slice", "billing", "night-12.json"),
        ("case", "case-199", "night-21.json"),
    ]
    _, billing, case = outcome.own_changes
    assert (billing.before, billing.after, billing.cases) == (1, pytest.approx(0.4, abs=0.05), 30)
    assert (billing.worse, billing.changed) == (True, ["label prompt: v1 → v2"])
    assert (case.before, case.after, case.changed) == (1, 0, [])
    assert {(each.by, each.name, each.part_of) for each in outcome.changes if each.by == "lang"} == {
        ("lang", "en", "billing"),
        ("lang", "de", "billing"),
    }
    assert ids(outcome.broken) == ["case-199"]
    assert "case-199" not in ids(outcome.flaky)


@pytest.mark.parametrize("suite", [Suite(), Suite(slips=0.02, drift=0.05), Suite(noise=0.4, drift=0.03)], ids=str)
def test_noise_and_drift_between_nights_are_no_change(suite):
    assert [goldframe.history(tables_of(suite.scores(seed))).changes for seed in range(3)] == [[], [], []]


@pytest.mark.parametrize(("runs", "falls"), [(6, 3), (28, 27), (90, 41)])
def test_a_slice_that_collapses_is_found_in_a_short_history_or_in_its_last_run(runs, falls):
    scores = np.ones((60, runs))
    scores[:20, falls:] = 0
    assert ("slice", "billing", run_name(falls)) in changes(goldframe.history(tables_of(scores)))


def test_a_dip_that_was_mended_is_two_changes():
    scores = Suite().scores(3)
    scores[:18, 11:16] = 0
    found = [each for each in goldframe.history(tables_of(scores)).changes if each.name == "billing"]
    assert [(each.since, each.worse) for each in found] == [("night-12.json", True), ("night-17.json", False)]


def test_a_case_is_dated_exactly_in_a_long_history_and_does_not_count_as_its_slice():
    scores = np.ones((60, 200))
    scores[3, 137:] = 0
    assert changes(goldframe.history(tables_of(scores))) == [("case", "case-3", "night-138.json")]


def test_hard_cases_that_join_the_suite_lower_its_mean_and_are_no_change():
    scores = Suite(slips=0.02).scores(2)
    scores[100:150] = np.where(np.arange(28) < 14, np.nan, 0)
    outcome = goldframe.history(tables_of(scores))
    assert outcome.runs[13].means["correct"] - outcome.runs[14].means["correct"] > 0.15
    assert outcome.changes == []


def test_a_rise_in_a_cost_is_worse_and_an_informational_dimension_fails_no_case():
    toxicity = np.zeros((60, 28))
    toxicity[:30, 10:] = 1
    extras = [json.dumps({"lower_is_better": ["toxicity"], "informational": ["tone"]})] * 28
    outcome = goldframe.history(tables_of(STEADY.scores(0), extras, toxicity=toxicity, tone=np.zeros((60, 28))))
    assert {(each.dimension, each.worse) for each in outcome.changes} == {("toxicity", True)}
    assert outcome.pass_marks == {"correct": "above 0.5", "toxicity": "below 0.5"}
    assert (len(outcome.broken), len(outcome.always_pass)) == (30, 30)


def write_runs(records):
    """One report for each column of marks: + passes, x fails, ! crashes and a space is a case that was not run."""
    scores = {"+": {"quality": 5}, "x": {"quality": 1}, "!": None}
    for run, marks in enumerate(zip(*records.values(), strict=True), 1):
        results = {prompt: scores[mark] for prompt, mark in zip(records, marks, strict=True) if mark != " "}
        report(f"runs/{run}.json", {"bot": results})


def test_cases_are_sorted_by_their_record(cli):
    write_runs(
        {
            "steady": "+++++++++++",
            "one outage": "++++!++++ +",
            "hopeless": "xxxxxxxxxxx",
            "flaky": "+x++x+++x+x",
            "broke": "+++++++++xx",
            "crashes now": "++++++++!!!",
        }
    )
    ran = cli("history runs --json")
    assert ran.code == 0
    assert [run["source"] for run in ran.json["runs"]] == [f"runs/{run}.json" for run in range(1, 12)]
    assert [(run["results"], run["failed"]) for run in ran.json["runs"][-2:]] == [(5, 1), (6, 1)]
    assert ran.json["runs"][0]["means"] == {"quality": pytest.approx(26 / 6)}
    listed = {
        key: [(case["text"], case["since"]) for case in ran.json[key]] for key in ("flaky", "broken", "never_pass")
    }
    assert listed == {
        "flaky": [("flaky", "runs/11.json")],
        "broken": [("crashes now", "runs/9.json"), ("broke", "runs/10.json")],
        "never_pass": [("hopeless", None)],
    }
    assert len(ran.json["always_pass"]) == 2
    assert "+x++x+++x+x" in cli("history runs").out
    assert len(cli("history runs --pass-mark 1 --json").json["always_pass"]) == 5


def test_attempts_that_disagree_in_one_run_are_flaky():
    rows = [{"id": case, "prompt": case, "ok": ok} for case, ok in [("a", 1), ("a", 0), ("a", 1), ("b", 1)]]
    outcome = goldframe.history(rows, map=["score.ok=ok"])
    assert [(case.case_id, case.record) for case in outcome.flaky] == [("a", "~")]
    assert outcome.runs[0].means == {"ok": pytest.approx((2 / 3 + 1) / 2)}


def test_an_id_that_moves_to_another_input_is_another_case():
    runs = [[{"id": "7", "prompt": "old" if run < 6 else "new", "ok": int(run < 6)}] for run in range(12)]
    outcome = goldframe.history(runs, map=["score.ok=ok"])
    assert (outcome.changes, outcome.broken, outcome.always_pass) == ([], [], ["7"])
    assert [case.text for case in outcome.never_pass] == ["new"]


def test_runs_go_by_their_own_dates_unless_one_has_none(cli):
    for name, date in {"a": "2026-03-02T00:30:00+02:00", "b": "2026-03-01T23:00:00Z", "c": "2026-02-01"}.items():
        report(f"{name}.json", {"bot": {"fox": {"quality": 4}}}, created_at=date)

    def order():
        return [run["source"][0] for run in cli("history b.json c.json a.json --json").json["runs"]]

    assert order() == ["c", "a", "b"]
    write_json("b.json", read_json("b.json") | {"created_at": None})
    assert order() == ["a", "b", "c"]
    assert "b.json has no date" in cli("history b.json c.json").err


def test_a_snapshot_gives_what_its_files_do_and_the_page_draws_it(cli):
    write_runs({f"<b>case {number}": "++++++xxxxxx" for number in range(20)})
    cli("snapshot runs -o snap")
    assert cli("history snap --json --html page.html").json == cli("history runs --json").json
    page = Path("page.html").read_text()
    assert "runs/7.json: 5.000 → 1.000" in page
    assert "&lt;b&gt;case 19" in page


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("", "has several models. Choose one with --model: a, b."),
        ("--model c", "No run has the model 'c'"),
        ("--model a --by topic", "No case has the metadata key 'topic'"),
        ("--model a --html notes.html", "notes.html already exists"),
    ],
)
def test_what_cannot_be_followed_is_refused(cli, options, complaint):
    report("run.json", {"a": {"fox": {"quality": 4}}, "b": {"fox": {"quality": 2}}})
    Path("notes.html").write_text("Mine.")
    ran = cli(f"history run.json {options}")
    assert ran.code == 2
    assert complaint in ran.err


def test_five_real_runs_of_one_model_have_no_change_and_the_known_share_of_flaky_items(shared):
    import polars as pl

    scores = pl.read_csv(shared / "samples/scores/stability_gpt4o.csv")
    runs = [run.drop("run") for run in scores.sort("run").partition_by("run")]
    outcome = goldframe.history(runs, by=["slice"], map=["id=item", "model=system", "score=score"])
    assert outcome.changes == []
    assert round(1 - (len(outcome.always_pass) + len(outcome.never_pass)) / 1407, 2) == 0.21
