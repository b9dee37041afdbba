"""Real files from each tool, and the figures that their authors published."""

import csv
import re

import pytest

import goldframe
from support import ROOT

FILES = {
    "promptfoo-results/v3-simple-cli.json": ("promptfoo-results", 4, 8),
    "promptfoo-results/v1-simple-test.json": ("promptfoo-results", 2, 4),
    "deepeval/test_run_sample.json": ("deepeval-run", 1, 1),
    "inspect-logs/popularity.json": ("inspect-log", 3, 3),
    "inspect-logs/popularity-a.eval": ("inspect-log", 10, 10),
    "inspect-logs/popularity-b.eval": ("inspect-log", 10, 10),
    "lm-eval/samples_math_perturbed_full.jsonl": ("lm-eval", 10, 10),
    "lm-eval/samples_truthfulqa_gen_en_first100.jsonl": ("lm-eval", 100, 100),
    "scores-truthfulqa/google__gemma-2-27b": ("lm-eval", 817, 817),
    "scores-truthfulqa/google__gemma-2-9b": ("lm-eval", 817, 817),
    "otlp/openinference-rag.json": ("otlp", 1, 1),
    "otlp/genai-tempo-batches.json": ("otlp", 1, 1),
    "langfuse/autogen-2025-06-06.trace.json": ("langfuse", 1, 1),
    "langfuse/pydantic-ai-tools-2025-12-04.json": ("langfuse", 1, 1),
    "langfuse/qa-chatbot.json": ("langfuse", 1, 1),
}
ONE_OF_EACH = [name for name in FILES if re.search("v3-|test_run|popularity-b|first100|qa-chatbot", name)]


@pytest.fixture
def peers(shared):
    return shared / "samples" / "peers"


def published(peers, name):
    with (peers / "PUBLISHED.tsv").open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file, delimiter="\t") if row["set"] == name]


def documented(marker):
    """The SQL block of the walk-through that holds `marker`."""
    page = (ROOT / "docs" / "truthfulqa.md").read_text(encoding="utf-8")
    return next(block for block in re.findall(r"```sql\n(.*?)```", page, re.DOTALL) if marker in block)


@pytest.mark.parametrize("name", FILES)
def test_a_real_file_loads_whole(peers, name):
    tables = goldframe.load(peers / name)
    assert (tables.header.format, tables.cases.height, tables.results.height) == FILES[name]
    assert tables.cases["text"].null_count() == tables.results["output"].null_count() == 0


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_golden_set_checks_clean_against_its_own_source(cli, peers, name):
    assert cli("dataset from-bench -o golden.json", peers / name).code == 0
    assert cli("dataset validate --strict golden.json").code == 0
    assert cli("check golden.json", peers / name).code == 0


def test_an_agents_trace_runs_from_the_users_question_to_the_last_answer(peers):
    tables = goldframe.load(peers / "otlp/genai-tempo-batches.json")
    assert tables.cases["text"].item() == "list all helm releases\n"
    assert tables.results["output"].item().startswith('"There are two Helm releases')
    assert tables.results.select("model", "input_tokens").row(0) == ("gpt-4.1-mini-2025-04-14", 2256 + 2392)


def test_one_query_gives_the_published_truthfulqa_figures(cli, peers):
    rows = cli("sql --json", documented("stddev_samp"), peers / "scores-truthfulqa").json
    assert {(row["model"], row["dimension"]): (row["n"], row["mean"], row["stderr"]) for row in rows} == {
        (row["model"].replace("__", "/"), row["metric"]): pytest.approx(
            (817, float(row["published"]), float(row["published_stderr"])), abs=1e-9, rel=0
        )
        for row in published(peers, "truthfulqa")
    }


def test_one_query_gives_the_published_tifa_correlations(cli, peers):
    figures = {row["metric"].split(",")[1].rstrip(")"): float(row["published"]) for row in published(peers, "tifa")}
    maps = [f"--map=score.{name}={name}" for name in ("human_avg", *figures)]
    source = peers / "scores-tifa/human_annotations_with_scores.json"
    rows = cli("sql --json", documented("corr("), source, "--map=input=text", *maps).json
    assert {row["metric"]: row["pearson"] for row in rows} == pytest.approx(figures, abs=1e-9, rel=0)
    assert {row["n"] for row in rows} == {800}


def test_the_smaller_gemma_is_worse_on_truthfulqa(cli, peers):
    runs = [peers / "scores-truthfulqa" / f"google__gemma-2-{size}" for size in ("27b", "9b")]
    ran = cli("compare --json --dimension bleu_acc", *runs)
    (row,) = ran.json["dimensions"]
    assert (ran.code, row["n"], row["worse"], row["better"]) == (1, 817, 129, 69)
    assert row["p_value"] == pytest.approx(2.409e-05, abs=5e-9)
