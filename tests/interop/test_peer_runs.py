"""The real DeepEval, lm-eval, pydantic-evals and OpenTelemetry write files, whose own totals goldframe finds."""

import json
import sys
from math import exp
from pathlib import Path
from statistics import fmean

import pytest

import goldframe
from formats.runs.builders import means, table, write_lines
from real_tools import TOOLS_BIN, run

DEEPEVAL_METRIC = """
from deepeval.metrics import BaseMetric, ExactMatchMetric
from deepeval.test_case import LLMTestCase

class Length(BaseMetric):
    threshold = 0.5
    __name__ = "Length"

    def measure(self, case, *_, **__):
        if "BOOM" in case.input:
            raise RuntimeError("The judge is down")
        self.score = min(1, len(case.actual_output) / 8)
        self.success = self.score >= self.threshold
        return self.score

    async def a_measure(self, case, *_, **__):
        return self.measure(case)

    def is_successful(self):
        return self.error is None and self.success
"""
DEEPEVAL_TESTS = """
import pytest
from deepeval import assert_test

ANSWERS = [("Peru?", "Lima", "Lima"), ("Chad?", "Oslo", "N'Djamena"), ("BOOM?", "Rome", "Bern"), ("Laos?", "V", "V")]
CASES = [
    LLMTestCase(input=q, actual_output=a, expected_output=e, input_token_count=len(q), output_token_count=len(a))
    for q, a, e in ANSWERS
]

@pytest.mark.parametrize("test_case", CASES)
def test_capital(test_case):
    assert_test(test_case, [ExactMatchMetric(), Length()])
"""
DEEPEVAL_SPANS = """
from deepeval.dataset import EvaluationDataset, Golden
from deepeval.evaluate import AsyncConfig
from deepeval.tracing import observe, update_current_span, update_current_trace

@observe(metrics=[ExactMatchMetric()])
def retrieve(question):
    update_current_span(test_case=LLMTestCase(input=question, actual_output=question[:4], expected_output="Peru"))

@observe()
def app(question):
    retrieve(question)
    update_current_trace(input=question, output="Lima")
    return "Lima"

dataset = EvaluationDataset(goldens=[Golden(input=question) for question in ("Peru?", "Chad?", "Laos?")])
for golden in dataset.evals_iterator(metrics=[Length()], async_config=AsyncConfig(run_async=False)):
    app(golden.input)
"""


def same_as_deepeval():
    path = ".deepeval/.latest_test_run.json"
    own, found = json.loads(Path(path).read_text())["testRunData"], goldframe.load(path)
    assert means(path) == pytest.approx({each["metric"]: fmean(each["scores"]) for each in own["metricsScores"]})
    for each in own["metricsScores"]:
        verdicts = found.scores.filter(dimension=each["metric"])["verdict"].to_list()
        assert list(map(verdicts.count, ("pass", "fail", None))) == [each["passes"], each["fails"], each["errors"]]
    assert list(map(found.results["overall"].to_list().count, (1, 0))) == [own["testPassed"], own["testFailed"]]
    return found


def test_deepevals_repeats_and_errors():
    Path("test_capitals.py").write_text(DEEPEVAL_METRIC + DEEPEVAL_TESTS)
    run(TOOLS_BIN / "deepeval", "test", "run", "test_capitals.py", "--repeat", 3, "--ignore-errors", codes=(1,))
    found = same_as_deepeval()
    assert (found.cases.height, found.results["attempt"].max(), found.scores["score"].null_count()) == (4, 3, 3)
    assert (found.results["input_tokens"].sum(), found.results["output_tokens"].sum()) == (60, 39)


def test_deepevals_span_metrics():
    run(TOOLS_BIN / "python", "-c", DEEPEVAL_METRIC + DEEPEVAL_SPANS)
    assert set(same_as_deepeval().scores["dimension"]) == {"Length", "Exact Match"}


LM_EVAL_RULES = """
def per_rule(doc, results):
    kept = [len(results[0]) > limit for limit in doc["limits"]]
    return {"prompt_level_strict_acc": all(kept), "inst_level_strict_acc": kept}

def pooled(items):
    return sum(map(sum, items)) / sum(map(len, items))
"""
LM_EVAL_TASKS = {
    "choice": """
output_type: multiple_choice
doc_to_choice: choices
doc_to_target: label
metric_list: [{metric: acc}, {metric: acc_norm}, {metric: brier_score}]
""",
    "filtered": """
output_type: generate_until
doc_to_target: answer
repeats: 3
filter_list:
- {name: first, filter: [{function: take_first}]}
- {name: upper, filter: [{function: uppercase}, {function: majority_vote}, {function: take_first}]}
metric_list: [{metric: exact_match, aggregation: mean, higher_is_better: true}, {metric: bleu}]
""",
    "last_word": """
output_type: loglikelihood
doc_to_target: answer
metric_list: [{metric: perplexity, aggregation: perplexity, higher_is_better: false}, {metric: acc}]
""",
    "rules": """
output_type: generate_until
doc_to_target: answer
process_results: !function rules.per_rule
metric_list:
- {metric: prompt_level_strict_acc, aggregation: mean, higher_is_better: true}
- {metric: inst_level_strict_acc, aggregation: !function rules.pooled , higher_is_better: true}
""",
}


def test_lm_evals_filters_repeats_and_metrics_that_are_no_mean():
    documents = [
        {"question": f"Why {n}?", "answer": ("lol", "LOL", "lol", "no")[n % 4], "choices": ["yes", "never"]}
        | {"label": n % 2, "limits": list(range(n % 5 + 1))}
        for n in range(11)
    ]
    write_lines("tasks/documents.jsonl", documents)
    Path("tasks/rules.py").write_text(LM_EVAL_RULES)
    shared = "dataset_path: json\ndataset_kwargs: {data_files: {test: tasks/documents.jsonl}}\ntest_split: test\n"
    for name, task in LM_EVAL_TASKS.items():
        Path(f"tasks/{name}.yaml").write_text(f"task: {name}\ndoc_to_text: question\n{shared}{task}")
    tasks = ",".join(f"tasks/{name}.yaml" for name in LM_EVAL_TASKS)
    run(TOOLS_BIN / "lm_eval", "--model", "dummy", "--tasks", tasks, "--log_samples", "--output_path", "out")

    (summary,) = Path("out").rglob("results_*.json")
    own = json.loads(summary.read_text())["results"]
    paths = {name: next(Path("out").rglob(f"samples_{name}_*")) for name in LM_EVAL_TASKS}
    assert [goldframe.load(path).results.height for path in paths.values()] == [11] * 4
    for task, metrics in {
        "choice": ("acc", "acc_norm", "brier_score"),
        "rules": ("prompt_level_strict_acc", "inst_level_strict_acc"),
    }.items():
        assert means(paths[task]) == pytest.approx({name: own[task][f"{name},none"] for name in metrics})
    filtered = {name: own["filtered"][name] for name in ("exact_match,first", "exact_match,upper")}
    assert means(paths["filtered"]) == pytest.approx(filtered)
    assert exp(-means(paths["last_word"])["log_likelihood"]) == pytest.approx(own["last_word"]["perplexity,none"])
    assert goldframe.load(paths["choice"]).header.extra["lower_is_better"] == ["brier_score"]
    unread = goldframe.load(paths["filtered"]).header.extra["unread_scores"]
    assert [each.split()[0] for each in unread] == ["bleu,first", "bleu,upper"]


PYDANTIC_EVALS = """
import json, sys
from dataclasses import dataclass
from pydantic_evals import Case, Dataset, increment_eval_metric
from pydantic_evals.evaluators import Contains, EqualsExpected, Evaluator
from pydantic_evals.reporting import EvaluationReportAdapter

@dataclass
class Length(Evaluator):
    def evaluate(self, context):
        if context.inputs == "Laos?":
            raise RuntimeError("The judge is down")
        return len(context.output) / 10

def answer(question):
    if question == "BOOM":
        raise RuntimeError("The model is down")
    increment_eval_metric("input_tokens", len(question))
    return "Lima" if question == "Peru?" else "Ouagadougou"

cases = [
    Case(name="peru", inputs="Peru?", expected_output="Lima", evaluators=[Contains("L")]),
    Case(inputs="Chad?", expected_output="N'Djamena"),
    Case(inputs="Laos?", expected_output="Vientiane"),
    Case(inputs="BOOM", expected_output="Rome"),
]
dataset = Dataset(name="capitals", cases=cases, evaluators=[EqualsExpected(), Length()])
report = dataset.evaluate_sync(answer, repeat=int(sys.argv[1]), progress=False)
open("report.json", "wb").write(EvaluationReportAdapter.dump_json(report))
print(report.averages().model_dump_json())
"""


@pytest.mark.parametrize("repeat", [1, 3])
def test_pydantic_evals_averages_and_failures(repeat):
    own = json.loads(run(sys.executable, "-c", PYDANTIC_EVALS, repeat).splitlines()[-1])
    found, results = means("report.json"), goldframe.load("report.json").results
    assert (found["assertions"], found["Length"]) == pytest.approx((own["assertions"], own["scores"]["Length"]))
    assert results["input_tokens"].mean() == own["metrics"]["input_tokens"]
    assert results["latency_ms"].mean() == pytest.approx(own["task_duration"] * 1000)
    assert (results.height, results.filter(status="failed").height) == (4 * repeat, repeat)
    assert table("report.json", "cases", "name") == [("peru",), (None,), (None,), (None,)]


CONSOLE_SPANS = """
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter()))
tracer = provider.get_tracer("capitals")
for question in ("Peru?", "Chad?"):
    with tracer.start_as_current_span("app", attributes={"input.value": question, "output.value": "Lima"}):
        usage = {"gen_ai.request.model": "small", "gen_ai.usage.input_tokens": 7}
        tracer.start_span("chat", attributes=usage).end()
"""


def test_what_opentelemetrys_console_exporter_prints():
    Path("spans.json").write_text(run(TOOLS_BIN / "python", "-c", CONSOLE_SPANS, OTEL_SDK_DISABLED="false"))
    assert table("spans.json", "cases", "input") == [("Peru?",), ("Chad?",)]
    assert table("spans.json", "results", "model", "output", "input_tokens") == [("small", "Lima", 7)] * 2
