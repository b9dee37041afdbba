import pytest

import goldframe
from formats.runs.builders import lm_eval_row, table, write_lines
from support import write_json

TIME = "2026-03-01T10-00-00.000001"
SAMPLES = f"acme__small/samples_capital_cities_{TIME}.jsonl"


def summary(model, task="capital_cities", metrics=()):
    configs = {task: {"metric_list": list(metrics)}}
    return {"results": {task: {"acc,none": 1.0}}, "configs": configs, "n-shot": {task: 0}, "model_name": model}


def test_the_path_names_the_model_and_the_task():
    write_lines(SAMPLES, [lm_eval_row(0, "Peru?", acc=1, bleu_diff=-3.5)])
    assert table(SAMPLES, "cases", "name", "text", "ground_truth", "metadata") == [
        (None, "Peru?", "Lima", {"task": "capital_cities"})
    ]
    assert table(SAMPLES, "results", "model", "status", "output", "overall") == [
        ("acme/small", "success", "Lima", None)
    ]
    assert table(SAMPLES, "scores", "dimension", "score") == [("acc", 1.0), ("bleu_diff", -3.5)]


def test_a_folder_is_its_samples_and_the_summary_of_their_own_run_names_the_model():
    write_lines(SAMPLES, [lm_eval_row(0, "Peru?", acc=1)])
    write_json(f"acme__small/results_{TIME}.json", summary("acme/small__v2"))
    write_json("acme__small/results_2026-01-01T00-00-00.000001.json", summary("acme/older"))
    header = goldframe.load("acme__small").header
    assert (header.format, header.name, header.models) == ("lm-eval", "capital_cities", ["acme/small__v2"])


def test_a_summary_alone_says_where_the_cases_are(cli):
    ran = cli("sql --json 'select count(*) as n from cases'", write_json("results_1.json", summary("acme/small")))
    assert ran.json == [{"n": 0}]
    assert "--log_samples" in ran.err


def test_rows_repeated_per_filter_are_one_case_with_two_sets_of_scores():
    strict = lm_eval_row(0, "Peru?", filter="strict", metrics=["acc"], acc=0.0, filtered_resps=["[invalid]"])
    path = write_lines(SAMPLES, [strict, lm_eval_row(0, "Peru?", filter="loose", metrics=["acc"], acc=1.0)])
    assert table(path, "results", "attempt", "output") == [(1, {"strict": "[invalid]", "loose": "Lima"})]
    assert table(path, "scores", "dimension", "score") == [("acc,strict", 0.0), ("acc,loose", 1.0)]


def test_filters_that_an_older_file_does_not_name_are_numbered():
    path = write_lines(SAMPLES, [lm_eval_row(0, "Peru?", acc=0.0), lm_eval_row(0, "Peru?", acc=1.0)])
    assert table(path, "scores", "dimension", "score") == [("acc,filter-1", 0.0), ("acc,filter-2", 1.0)]


def test_ids_follow_the_document_and_not_its_position():
    one = write_lines("a/samples_x.jsonl", [lm_eval_row(0, "Peru?"), lm_eval_row(1, "Chad?"), lm_eval_row(2, "Peru?")])
    two = write_lines("b/samples_x.jsonl", [lm_eval_row(0, "Chad?"), lm_eval_row(1, "Peru?")])
    peru, chad, again = table(one, "cases", "case_id")
    assert table(two, "cases", "case_id") == [chad, peru]
    assert again == (f"{peru[0]}#2",)


def test_only_numbers_and_booleans_are_scores():
    row = lm_eval_row(0, "Peru?", strict=True, bleu=["Lima", "Lima."], judge=float("nan"))
    assert table(write_lines(SAMPLES, [row]), "scores", "dimension", "score") == [("strict", 1.0), ("judge", None)]


def test_the_summary_says_which_means_should_be_low():
    metrics = [
        {"metric": "error_rate", "aggregation": "mean", "higher_is_better": False},
        {"metric": "perplexity", "aggregation": "perplexity", "higher_is_better": False},
    ]
    write_json(f"acme__small/results_{TIME}.json", summary("acme/small", metrics=metrics))
    write_lines(SAMPLES, [lm_eval_row(0, "Peru?", error_rate=0.1, perplexity=-2.0)])
    assert goldframe.load(SAMPLES).header.extra["lower_is_better"] == ["error_rate"]


def test_a_fall_in_a_lone_error_rate_passes_and_a_rise_fails(cli):
    metrics = [{"metric": "error_rate", "aggregation": "mean", "higher_is_better": False}]
    write_json(f"acme__small/results_{TIME}.json", summary("acme/small", metrics=metrics))
    write_lines(SAMPLES, [lm_eval_row(0, "Peru?", error_rate=0.5)])
    assert cli("dataset from-bench acme__small -o golden.json").code == 0
    for rate, code in ((0.1, 0), (0.9, 1)):
        write_lines(SAMPLES, [lm_eval_row(0, "Peru?", error_rate=rate)])
        assert cli("check golden.json acme__small").code == code


def test_a_line_separator_in_a_string_is_no_line_end():
    assert table(write_lines(SAMPLES, [lm_eval_row(0, "a\u2028b")]), "cases", "text") == [("a\u2028b",)]


def test_a_row_that_is_no_sample_is_named_and_can_be_set_aside(cli):
    path = write_lines(SAMPLES, [lm_eval_row(0, "Peru?"), {"note": "hello"}, lm_eval_row(1, "Chad?")])
    ran = cli("sql 'from cases'", path)
    assert (ran.code, "line 2" in ran.err) == (2, True)
    assert table(path, "cases", "text", rejects="rejects.jsonl") == [("Peru?",), ("Chad?",)]


def test_lists_of_checks_have_the_mean_of_all_their_checks():
    checks = [[True], [True, False, False]]
    path = write_lines(SAMPLES, [lm_eval_row(n, f"Rule {n}", kept=each) for n, each in enumerate(checks)])
    assert table(path, "scores", "score", "reason") == [(0.5, "1 of 1 passed."), (0.5, "1 of 3 passed.")]
    assert goldframe.load(path).header.extra["evaluators"] == {"kept": "2 checks per document"}


def test_a_metric_of_the_whole_corpus_keeps_a_verdict_from_passing(cli):
    for folder in ("old", "new"):
        rows = [lm_eval_row(n, f"Question {n}", acc=1, bleu=["Lima", folder]) for n in range(20)]
        write_lines(f"{folder}/samples_x.jsonl", rows)
    ran = cli("compare --json old new")
    assert (ran.json["verdict"], "no score was read for bleu" in ran.err) == ("incomplete", True)
    assert cli("compare old new --dimension acc").code == 0


@pytest.mark.parametrize(("size", "said"), [(2, "is 0.5 here, and its total is 1"), (9, "holds 2 of the run's 9")])
def test_a_mean_that_is_not_the_runs_total_is_said(caplog, size, said):
    sizes = {"n-samples": {"capital_cities": {"effective": size}}}
    write_json(f"acme__small/results_{TIME}.json", summary("acme/small") | sizes)
    goldframe.load(write_lines(SAMPLES, [lm_eval_row(n, f"Question {n}", filter="none", acc=n) for n in (0, 1)]))
    assert said in caplog.text
