"""Reads logs that the real Inspect has just written with its mock model."""

import json
import zipfile

import pytest

import goldframe
from formats.runs.builders import means
from real_tools import inspect

RUN = """
import json, sys
from inspect_ai import Task, eval
from inspect_ai._util import zipfile as zip_patches
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import includes
from inspect_ai.solver import solver

@solver
def unreliable():
    async def solve(state, generate):
        if state.input_text == "Break":
            raise RuntimeError("The tool is down")
        return await generate(state)
    return solve

zip_patches._MAX_INPUT_PER_FRAME = 1000  # So that a small member has several frames, as one over 200 MB has.
task = Task(name="words", dataset=json_dataset("samples.jsonl"), solver=unreliable(), scorer=includes())
(log,) = eval(task, model=mock(), epochs=2, fail_on_error=False, log_dir="logs", log_format=sys.argv[1])
print(json.dumps({"path": log.location, "accuracy": log.results.scores[0].metrics["accuracy"].value}))
"""
SAMPLES = [
    {"input": "Capital of Peru? " + "Think. " * 500, "target": "Lima", "metadata": {"level": 1}},
    {"input": [{"role": "user", "content": "Столица Чада?"}], "target": ["Нджамена", "N'Djamena"]},
    {"input": "Pick a city", "choices": ["Lima", "Oslo"], "target": "lima"},
    {"input": "Break", "target": "Lima"},
]


@pytest.mark.parametrize(("log_format", "ids"), [("eval", None), ("json", "abcd")])
def test_a_fresh_log_has_inspects_own_accuracy_and_the_ids_of_its_dataset(tmp_path, cli, log_format, ids):
    samples = [{"id": id, **sample} for id, sample in zip(ids, SAMPLES, strict=True)] if ids else SAMPLES
    (tmp_path / "samples.jsonl").write_text("\n".join(map(json.dumps, samples)))
    written = json.loads(inspect(RUN, log_format).splitlines()[-1])
    if log_format == "eval":
        with zipfile.ZipFile(written["path"]) as archive:
            assert {member.compress_type for member in archive.infolist()} == {93}

    run, dataset = goldframe.load("logs"), goldframe.load("samples.jsonl")
    assert run.cases["case_id"].to_list() == dataset.cases["case_id"].to_list()
    assert run.cases["input_hash"].to_list() == dataset.cases["input_hash"].to_list()
    assert run.results["status"].to_list() == ["success"] * 6 + ["failed"] * 2
    assert run.results["attempt"].to_list() == [1, 2] * 4
    assert run.results["input_tokens"].to_list()[:6] == [7] * 6
    (mean,) = cli("sql --json 'select model, avg(score) as accuracy from scores group by model' logs").json
    assert mean == {"model": "mockllm/model", "accuracy": pytest.approx(written["accuracy"])}
    assert written["accuracy"] == pytest.approx(2 / 3)


REDUCED = """
import json, sys
from inspect_ai import Epochs, Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, accuracy, scorer

@scorer(metrics=[accuracy()])
def lucky():
    async def score(state, target):
        if (state.sample_id, state.epoch) == (3, 4):
            raise RuntimeError("The grader is down")
        return Score(value="C" if state.epoch < state.sample_id else "I")
    return score

samples = [Sample(input=f"Question {number}", target="Lima") for number in range(4)]
task = Task(name="luck", dataset=samples, scorer=lucky(), epochs=Epochs(4, sys.argv[2:]))
(log,) = eval(task, model=mock(), fail_on_error=False, log_dir="logs", log_format=sys.argv[1])
accuracies = {each.reducer: each.metrics["accuracy"].value for each in log.results.scores}
print(json.dumps([accuracies, log.stats.model_usage["mockllm/model"].input_tokens]))
"""


@pytest.mark.parametrize(
    ("log_format", "dimensions"),
    [
        ("json", {"max": "lucky"}),
        ("eval", {"mean": "lucky", "pass_at_2": "lucky/pass_at_2", "at_least_3": "lucky/at_least_3"}),
    ],
)
def test_epochs_are_reduced_as_the_log_reduced_them(log_format, dimensions):
    accuracies, tokens = json.loads(inspect(REDUCED, log_format, *dimensions).splitlines()[-1])
    assert means("logs") == pytest.approx({dimensions[reducer]: value for reducer, value in accuracies.items()})
    results = goldframe.load("logs").results
    assert (results["input_tokens"].sum(), results.filter(status="failed").height) == (tokens, 1)
