"""`workflow test` beside loading its cases, and `bench` beside one call at a time."""

import json
import os
import random

from harness import WORK, goldframe, made, versus

CASES = int(os.environ.get("BENCH_CASES", "10000"))
CALLS = 200

CASE = """\
name: post_{number}
input:
  topic: {topic}
ground_truth:
  min_words: 100
  evals:
    length:
      max_words: 400
last_output:
  output:
    title: A guide to {topic}
    body: |
      {body}
    words: 280
  executionTimeMs: 950
  date: '2026-06-09T10:13:20.000Z'
"""
SQL = """\
names_topic: contains(output->>'title', input->>'topic')
length: (output->>'words')::int between (ground_truth->>'min_words')::int and (ground_truth->>'max_words')::int
no_filler: not contains(lower(output->>'body'), 'lorem ipsum')
"""
PYTHON = """\
from goldframe import Verdict, evaluator

@evaluator
def length(output, ground_truth):
    return Verdict.in_range(output["words"], ground_truth["min_words"], ground_truth["max_words"])
"""
SLOW_MODEL = "import time\n\ndef run(input):\n    time.sleep(0.05)\n    return input\n"


def make_project(project):
    """Two workflows with the same cases of about 2 kB each: one with SQL evaluators, one with Python."""
    rng = random.Random(1)
    words = ["".join(rng.choices("etaoinshrdlucm", k=rng.randint(3, 8))) for _ in range(5000)]
    for workflow, name, source in (("sql", "evaluators.yml", SQL), ("python", "evaluators.py", PYTHON)):
        (evals := project / "workflows" / workflow / "tests" / "evals").mkdir(parents=True)
        (evals / name).write_text(source)
    (datasets := project / "workflows/sql/tests/datasets").mkdir()
    (project / "workflows/python/tests/datasets").symlink_to("../../sql/tests/datasets")
    for number in range(CASES):
        body = "\n      ".join(" ".join(rng.choices(words, k=40)) for _ in range(7))
        (datasets / f"post_{number}.yml").write_text(
            CASE.format(number=number, topic=f"the {rng.choice(words)}", body=body)
        )


def cached_cases():
    project = made(f"cached-{CASES}", make_project)
    row = versus(f"`workflow test --cached` on {CASES:,} case files")
    load = goldframe("sql", "select count(*) from cases", "workflows/sql/tests/datasets", cwd=project)
    listing = goldframe("workflow", "dataset", "list", "sql", "--json", cwd=project)
    in_sql = goldframe("workflow", "test", "sql", "--cached", cwd=project)
    in_python = goldframe("workflow", "test", "python", "--cached", cwd=project)
    row("Three SQL evaluators", in_sql, "loading them into the tables", load, "0.67x")
    row("Three SQL evaluators", in_sql, "`workflow dataset list --json`", listing)
    row("One Python evaluator", in_python, "loading them into the tables", load)


def slow_calls():
    dataset = made(f"calls-{CALLS}.json", lambda path: path.write_text(json.dumps([f"p{n}" for n in range(CALLS)])))
    (WORK / "slow_model.py").write_text(SLOW_MODEL)
    (WORK / "echoed.yml").write_text("echoed: input = output\n")
    bench = ("bench", "--dataset", dataset, "--target", "slow_model:run", "--evaluators", "echoed.yml", "-y")
    bench += ("-o", "calls-report.json", "--force", "--concurrency")
    row = versus(f"`bench` on {CALLS} calls of 50 ms, each result synced to disk")
    row("`--concurrency 16`", goldframe(*bench, 16), "one at a time", goldframe(*bench, 1, repeats=1))


def main():
    cached_cases()
    slow_calls()


if __name__ == "__main__":
    main()
