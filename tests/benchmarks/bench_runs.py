"""Per-model means from a 10,000-sample Inspect log, beside Inspect's own `samples_df` (which needs pandas)."""

import json
import subprocess
import sys
from pathlib import Path

import harness

sys.path.append(str(Path(__file__).resolve().parents[1]))
from real_tools import environment, inspect

SAMPLES = 10_000
QUERY = "select model, avg(score) as mean from scores group by model"

# Running them all would take minutes, so Inspect runs a few and writes varied copies of those.
WRITE_LOG = """
import random, sys
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.scorer import includes

count, path = int(sys.argv[1]), sys.argv[2]
dataset = [Sample("What is the capital of Peru?", target=city) for city in ("Lima", "Cusco")]
(log,) = eval(Task(name="capitals", dataset=dataset, scorer=includes()), model=mock(), log_dir="inspect-seed")
log = read_eval_log(log.location)
chosen = random.Random(1).choices(log.samples, k=count)
log.samples = [
    sample.model_copy(update={"id": number, "uuid": f"sample-{number}", "input": f"{number}. {sample.input}"})
    for number, sample in enumerate(chosen, 1)
]
log.eval.dataset.samples, log.eval.dataset.sample_ids, log.reductions = count, list(range(1, count + 1)), None
write_eval_log(log, path)
"""

SAMPLES_DF = """
import sys
from inspect_ai.analysis import EvalModel, SampleSummary, samples_df
from inspect_ai.scorer import value_to_float

frame = samples_df(sys.argv[1], columns=EvalModel + SampleSummary, quiet=True)
print(frame["score_includes"].map(value_to_float()).groupby(frame["model"]).mean().to_json(double_precision=15))
"""


def main():
    log = harness.made(f"inspect-{SAMPLES}.eval", lambda path: inspect(WRITE_LOG, SAMPLES, path, folder=harness.WORK))
    ours = [harness.BIN / "goldframe", "sql", "--json", QUERY, log]
    variables = [f"{name}={value}" for name, value in environment(harness.WORK).items()]
    theirs = ["env", *variables, "PYTHONPATH=", sys.executable, "-c", SAMPLES_DF, log]
    (row,), means = (json.loads(subprocess.check_output(command, cwd=harness.WORK)) for command in (ours, theirs))
    assert abs(row["mean"] - means[row["model"]]) < 1e-12, (row, means)

    versus = harness.versus("Other tools' results")
    job = f"Per-model means, {SAMPLES:,}-sample Inspect log"
    versus(job, harness.measure(*ours), "samples_df", harness.measure(*theirs), "2x")


if __name__ == "__main__":
    main()
