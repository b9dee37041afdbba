import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import goldframe
from operations.verdicts.synthetic import text_run
from support import DATA, read_json, report, write_json

BASELINE, LATER = DATA / "reports/baseline.json", DATA / "reports/later.json"


def expected(path="g.json"):
    return {item["prompt"]: item["expected"] for item in read_json(path)["items"]}


@pytest.mark.parametrize("name", ["t2i-3x12", "i2i-2x6", "t2i-failures"])
def test_items_equal_evalys_but_keep_identity_and_drop_the_unscored(cli, shared, name):
    cli("dataset from-bench -o g.json", shared / f"samples/evaly/{name}.json")
    ours = [{k: v for k, v in item.items() if k not in ("item_id", "tags")} for item in read_json("g.json")["items"]]
    theirs = read_json(shared / f"samples/evaly/golden-from-{name}.json")["items"]
    assert ours == [item for item in theirs if "expected" in item]


def test_every_sample_report_gives_a_valid_set_that_checks_clean(shared):
    reports = [path for path in (shared / "samples/evaly").glob("*.json") if not path.name.startswith("golden")]
    assert len(reports) == 12
    for path in reports:
        goldframe.from_bench(path, "g.json")
        assert goldframe.validate("g.json", strict=True).passed, path
        assert goldframe.check("g.json", path).passed, path


def test_the_model_is_the_one_asked_for_else_the_winner_else_the_first(cli):
    models = {"first": {"p": {"q": 1}}, "best": {"p": {"q": 5}}}
    assert "Source model: first" in cli("dataset from-bench -o g.json", report("r.json", models)).out
    report("r.json", models, winner="best")
    cli("dataset from-bench r.json -o g.json")
    assert (read_json("g.json")["source_model"], expected()) == ("best", {"p": {"q": 5, "overall": 5}})
    cli("dataset from-bench r.json -o g.json --model first")
    assert expected() == {"p": {"q": 1, "overall": 1}}
    assert "Did you mean 'best'? Available: first, best" in cli("dataset from-bench r.json -o g.json --model bst").err


def test_runs_that_agree_exactly_promise_no_allowance_for_noise(cli):
    shutil.copy(BASELINE, "copy.json")
    assert "No noise was measured" in cli("dataset from-bench -o g.json copy.json", BASELINE).out
    assert goldframe.from_bench([BASELINE, "copy.json"], "g.json").noisy == []
    assert "overall" in goldframe.from_bench([BASELINE, LATER], "g.json").noisy


def test_a_winner_named_inside_other_data_is_not_the_winner(cli):
    report("r.json", {"a": {"p": {"q": 1}}, "b": {"p": {"q": 5}}}, winner="b", metadata={"winner": "a"})
    cli("dataset from-bench r.json -o g.json")
    assert expected() == {"p": {"q": 5, "overall": 5}}


def test_min_score_filters_on_the_overall_as_written(cli):
    report("r.json", {"m": {"edge": {"a": 3.8, "b": 4.6}, "low": {"a": 4.1, "b": 4.2}, "failed": None, "unjudged": {}}})
    ran = cli("dataset from-bench r.json -o g.json --min-score 4.2")
    assert expected() == {"edge": {"a": 3.8, "b": 4.6, "overall": 4.2}}
    assert "Left out: 1 failed, 1 unscored, 1 below --min-score" in ran.out


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=8)
@given(st.lists(st.lists(st.integers(100, 500), min_size=1, max_size=8), min_size=20, max_size=60))
def test_the_overall_rounds_as_python_does(cases):
    scores = {f"p{n}": {f"d{d}": value / 100 for d, value in enumerate(case)} for n, case in enumerate(cases)}
    goldframe.from_bench(report("r.json", {"m": scores}), "g.json")
    assert expected() == {p: {**s, "overall": round(sum(s.values()) / len(s), 2)} for p, s in scores.items()}


def test_a_nan_is_unscored_and_scores_may_be_bare_text_or_listed(cli):
    results = [
        {"a": {"score": float("nan")}, "b": {"score": 4}},
        {"a": 3, "b": "4.5"},
        [{"dimension": "a", "score": 2}],
        {"a": {"score": float("nan")}},
    ]
    items = [{"prompt": f"p{n}", "results": {"m": {"scores": scores}}} for n, scores in enumerate(results)]
    write_json("r.json", {"items": items, "summary": {"m": {}}, "correlation": {"pearson_r": float("nan")}})
    assert "1 unscored" in cli("dataset from-bench r.json -o g.json").out
    assert expected() == {"p0": {"b": 4}, "p1": {"a": 3, "b": 4.5, "overall": 3.75}, "p2": {"a": 2, "overall": 2}}


def test_human_scores_are_preferred_when_asked_for(cli):
    document = read_json(report("r.json", {"m": {"p": {"a": 2, "b": 4}}}))
    document["items"][0]["results"]["m"]["scores"]["a"]["human_score"] = 5
    cli("dataset from-bench -o g.json --human-scores", write_json("r.json", document))
    assert expected() == {"p": {"a": 5, "b": 4, "overall": 4.5}}
    assert cli("check g.json r.json").code == 0
    cli("dataset from-bench r.json -o g.json")
    assert expected() == {"p": {"a": 2, "b": 4, "overall": 3}}


def test_metrics_alone_have_their_own_scale_and_no_overall(cli, shared):
    path = shared / "samples/evaly/t2i-no-judge.json"
    cli("dataset from-bench -o g.json", path)
    assert read_json("g.json")["scale"] == [0, 1]
    assert {tuple(scores) for scores in expected().values()} == {("sharpness",)}
    assert "outside the report's scale, 0-1" in cli("dataset from-bench -o g.json --min-score 4", path).err


def test_text_keeps_its_reference_answer(cli, shared):
    cli("dataset from-bench -o g.json", shared / "samples/evaly/text.json")
    item = read_json("g.json")["items"][3]
    assert (item["expected"], item["expected_scores"]["exact_match"]) == ("144", 0)


def test_ids_and_tags_are_kept_in_the_shape_that_evaly_runs(cli, shared):
    cli("dataset from-bench -o g.json --to evaly-bench", shared / "samples/evaly/i2i-2x6.json")
    document = read_json("g.json")
    assert "items" not in document
    assert (document["inputs"][0]["item_id"], document["inputs"][0]["tags"]) == ("mug-desk", ["background"])


def test_where_sees_the_chosen_models_result(cli):
    report("r.json", {"a": {"p": {"q": 5}, "r": {"q": 1}}, "b": {"p": {"q": 1}, "r": {"q": 5}}})
    cli("dataset from-bench r.json -o g.json --model b --where 'q > 3'")
    assert list(expected()) == ["r"]


def test_several_reports_give_means_paired_by_input(cli):
    report("1.json", {"m": {"a": {"q": 4}, "b": {"q": 2}, "c": None}})
    report("2.json", {"m": {"d": {"q": 1}, "c": {"q": 3}, "b": {"q": 2.5}, "a": {"q": 5}}})
    cli("dataset from-bench 1.json 2.json -o g.json")
    assert [(prompt, scores["q"]) for prompt, scores in expected().items()] == [
        ("a", 4.5),
        ("b", 2.25),
        ("c", 3),
        ("d", 1),
    ]


@pytest.mark.parametrize("output", ["g.json", "deep/er/g.yaml"])
def test_only_its_own_unedited_output_is_replaced(cli, output):
    assert cli(f"dataset from-bench -o {output}", BASELINE).code == 0
    first = Path(output).read_bytes()
    Path(output).write_bytes(first.replace(b"\n", b"\r\n"))
    assert cli(f"dataset from-bench -o {output} --min-score 4.2", BASELINE).code == 0
    assert cli(f"dataset add {output} --prompt mine").code == 0
    assert "--force" in cli(f"dataset from-bench -o {output}", BASELINE).err
    assert b"mine" in Path(output).read_bytes()
    cli(f"dataset from-bench -o {output} --force", BASELINE)
    assert Path(output).read_bytes() == first


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("r.json -o r.json --force", "is an input"),
        ("r.json -o g.json --min-score nan", "must be a number"),
        ("r.json -o g.json --min-score 5", "No items pass the filter criteria"),
        ("dataset.json -o g.json", "is a dataset, not a report"),
        ("empty.json -o g.json", "Report has no items"),
        ("none.json -o g.json", "File not found: none.json"),
        ("r.json", "--output"),
    ],
)
def test_refusals(cli, arguments, cause):
    shutil.copy(BASELINE, "r.json")
    write_json("dataset.json", ["a"])
    report("empty.json", {})
    ran = cli(f"dataset from-bench {arguments}")
    assert (ran.code, Path("g.json").exists(), Path("r.json").read_bytes()) == (2, False, BASELINE.read_bytes())
    assert cause in ran.err


@pytest.mark.parametrize("golden", ["g.json", "g.yaml"])
def test_update_accepts_scores_and_keeps_what_people_added(cli, golden):
    cli(f"dataset from-bench -o {golden} --min-score 4.2", BASELINE)
    cli(f"dataset add {golden} --prompt mine -m by=hand -e overall:3")
    changes = cli(f"dataset from-bench --update {golden} --json", LATER).json
    fox = next(case for case in changes["changed"] if "fox" in case["text"])
    assert {"field": "expected.visual_quality", "old": 4.5, "new": 3.3} in fox["changes"]
    assert changes["removed"] == []
    assert cli(f"check {golden} --allow-missing", LATER).code == 0
    assert '{"by":"hand"}' in goldframe.load(golden).cases["metadata"]
    assert "--force" in cli(f"dataset from-bench -o {golden}", BASELINE).err


def test_update_changes_only_the_scores_that_differ(cli):
    Path("g.json").write_text('[{"prompt":"a",  "note": 1.50, "expected": {"q": 4, "mine": 2, "overall": 1}}, "b"]')
    cli("dataset from-bench --update g.json", report("r.json", {"m": {"new": {"q": 1}, "b": {"q": 3}, "a": {"q": 4}}}))
    assert Path("g.json").read_text() == (
        '[{"prompt":"a",  "note": 1.50, "expected": {"q": 4, "mine": 2, "overall": 4.0}}, '
        '{"prompt": "b", "expected": {"q": 3.0, "overall": 3.0}}, '
        '{"prompt": "new", "expected": {"q": 1.0, "overall": 1.0}}]'
    )


def test_update_keeps_to_the_condition_and_the_model_that_made_the_set(cli):
    cli("""dataset from-bench -o g.json --where "prompt like '%fox%'" """, BASELINE)
    assert cli("dataset from-bench --update g.json --json", LATER).json["added"] == []
    cli("dataset from-bench -o all.json", BASELINE)
    ran = cli("dataset from-bench --update all.json --model flux-dev", LATER)
    assert (ran.code, read_json("all.json")["source_model"]) == (2, "flux-pro")


def test_a_snapshot_of_a_set_and_its_report_serves_as_either(cli):
    cli("dataset from-bench -o g.json", BASELINE)
    cli("snapshot g.json -o snap", BASELINE)
    cli("dataset from-bench snap -o again.json")
    assert read_json("again.json")["items"] == read_json("g.json")["items"]
    assert cli("check snap snap").code == 0


def test_without_an_output_the_set_is_only_returned():
    golden = goldframe.from_bench([goldframe.load(BASELINE), goldframe.load(LATER)])
    assert (golden.path, list(Path().iterdir())) == (None, [])
    golden.tables.write("g.json")
    held, written = (goldframe.check(each, BASELINE, allow_missing=True).to_json() for each in (golden, "g.json"))
    assert (held["rule"], held) == ("calibrated", written)


def test_a_review_sheet_gives_scores_references_and_drops(cli):
    run = text_run("r.json", [1, 0, 0, 1], lambda number: {"ground_truth": "Lima"})
    Path("sheet.csv").write_text("id,human.correct,reference,decision\nc1,1,Cusco,\nc2,,Quito,\nc3,,,drop\n")
    assert "1 dropped or removed" in cli("dataset from-bench -o g.json --labels sheet.csv", run).out
    items = [
        (item["expected"], item["expected_scores"], "expected_out_of_date" in item)
        for item in read_json("g.json")["items"]
    ]
    assert items == [
        ("Lima", {"correct": 1, "overall": 1}, False),
        ("Cusco", {"correct": 1, "overall": 1}, False),
        ("Quito", {"correct": 0, "overall": 0}, True),
    ]
