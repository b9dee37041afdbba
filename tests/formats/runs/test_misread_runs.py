"""Files that other tools wrote, or that are built as they write them, each with the tool's own figures."""

import json
import shutil
from pathlib import Path

import pytest

import goldframe
from formats.runs.builders import TOOL_FILES, means, table


@pytest.fixture(autouse=True)
def _beside_the_files(_in_an_empty_folder):
    shutil.copytree(TOOL_FILES, ".", dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("before", "after", "dimension", "old", "new"),
    [
        ("insp_max_before.json", "insp_max_after.json", "match", 1, 1 / 3),
        ("inst_good", "inst_bad", "inst_level_strict_acc", 2 / 3, 0),
        ("ppl_good", "ppl_bad", "log_likelihood", -1, -4),
        ("deepeval_component_good.json", "deepeval_component_bad.json", "Exact", 1, 0),
    ],
)
def test_a_run_that_collapsed_has_the_tools_figures_and_fails(cli, before, after, dimension, old, new):
    assert (means(before)[dimension], means(after)[dimension]) == pytest.approx((old, new))
    assert cli("compare", before, after).code == 1


def test_no_log_likelihood_is_called_a_perplexity():
    assert set(means("ppl_good")) == {"log_likelihood", "acc"}


def test_samples_whose_choices_were_shuffled_still_pair(cli):
    ran = cli("compare --json insp_choices_a.json insp_choices_b.json")
    assert (ran.json["verdict"], ran.json["dimensions"][0]["n"], ran.json["changed"]) == ("passed", 4, [])


def test_a_promptfoo_judge_that_broke_leaves_the_run_incomplete(cli):
    statuses = goldframe.load("pf_judge_broke.json").results["status"].to_list()
    assert (statuses.count("unscored"), means("pf_judge_broke.json")) == (7, {"success": 1})
    assert cli("compare --json pf_judge_ok.json pf_judge_broke.json").json["verdict"] == "incomplete"


def test_promptfoos_table_of_results_is_refused_with_the_command_that_exports_them(cli):
    ran = cli("sql 'from results' promptfoo_results.csv")
    assert (ran.code, "Export JSON" in ran.err) == (2, True)


@pytest.mark.parametrize(("after", "codes"), [("v4_rude", {1, 2}), ("v4_clean", {0, 2})])
def test_deepeval_releases_that_disagree_on_a_direction_give_no_wrong_verdict(cli, after, codes):
    old, new = "deepeval_toxicity_v3_clean.json", f"deepeval_toxicity_{after}.json"
    assert goldframe.load(old).header.extra["lower_is_better"] == ["Toxicity"]
    assert goldframe.load(new).header.extra["higher_is_better"] == ["Toxicity"]
    assert cli("compare", old, new).code in codes


def test_deepevals_repeats_are_attempts_at_the_cases_of_a_single_run():
    assert table("deepeval_rep_bad.json", "cases", "case_id") == table("deepeval_once_good.json", "cases", "case_id")
    assert goldframe.load("deepeval_rep_bad.json").results["attempt"].to_list() == [1, 2, 3, 4] * 5


def test_conversations_of_one_scenario_are_separate_cases():
    assert table("deepeval_same_scenario.json", "results", "attempt", "overall") == [(1, 0), (1, 1), (1, 0)]


def test_deepevals_tokens_and_pass_rate():
    results = goldframe.load("deepeval_tokens.json").results
    assert (results["input_tokens"].sum(), results["output_tokens"].sum()) == (600, 60)
    assert results["overall"].mean() == pytest.approx(1 / 3)


def test_a_pydantic_evals_report_has_its_assertions_and_its_failure():
    path = "pydantic_evals_report.json"
    assert means(path) == pytest.approx({"EqualsExpected": 2 / 3, "assertions": 2 / 3})
    assert table(path, "results", "case_id", "status", "error")[2:] == [
        ("c2", "success", None),
        ("c3", "failed", "ValueError: down"),
    ]


@pytest.mark.parametrize(
    ("path", "input", "result"),
    [
        ("otlp_openllmetry_workflow.json", "1+1", ("good", "The answer is 2", 100, 10, None)),
        ("otlp_langfuse_sdk.json", "1+1", ("good", "2", 100, 10, None)),
        ("ot_vercel.json", "why fog?", ("toy", "damp air", 5, 2, None)),
        ("langfuse_api_trace.json", "1+1", ("gpt-4o", "2", 100, 10, 0.0003)),
        ("langfuse_download.json", "1+1", ("gpt-4o", "2", 100, 10, 0.0003)),
        ("langfuse_api_list.json", "1+1", ("default", "2", None, None, 0.0003)),
    ],
)
def test_a_trace_has_its_roots_input_and_output_and_its_calls_usage(path, input, result):
    assert table(path, "cases", "input") == [(input,)]
    assert table(path, "results", "model", "output", "input_tokens", "output_tokens", "cost_usd") == [result]


def test_langfuses_list_of_traces_has_their_latency_and_says_that_it_lacks_their_scores(caplog):
    found = goldframe.load("langfuse_api_list.json")
    assert found.results["latency_ms"].to_list() == [1000]
    assert found.header.extra["unread_scores"][0] in caplog.text


def test_a_pydantic_ai_run_has_its_cost_and_one_that_failed_its_input():
    assert table("otlp_pydantic_ai.json", "cases", "text") == [("5+5",), ("BOOM",)]
    assert table("otlp_pydantic_ai.json", "results", "status", "output", "cost_usd") == [
        ("unscored", "10", 0.0006),
        ("failed", None, None),
    ]


def test_a_call_that_failed_belongs_to_the_model_that_was_asked():
    assert goldframe.load("otlp_openinference.json").results.filter(status="failed")["model"].to_list() == ["good"]


@pytest.mark.parametrize("name", ["otel_console.jsonl", "indented.json", "stdout.log"])
def test_console_spans_give_the_traces_of_their_export(name):
    spans = map(json.loads, Path("otel_console.jsonl").read_text().splitlines())
    if not Path(name).exists():
        Path(name).write_text("".join(json.dumps(span, indent=4) + "\n" for span in spans))
    columns = "model", "status", "output", "input_tokens"
    assert len(table(name, "cases", "case_id")) == 6
    assert table(name, "results", *columns) == table("otlp_openinference.json", "results", *columns)
