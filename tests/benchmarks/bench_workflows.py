"""Workflow cases: listing beside js-yaml, evaluating from the cache, downloading, `bench` and redacting."""

import json
import os
import random
import shutil
import sys
from pathlib import Path

import harness

sys.path.insert(0, str(Path(__file__).parents[1]))

from goldframe.formats.output.case_file import cached_output
from goldframe.io import yamltext
from operations.running.output_server import serving
from output_project import trace

CASES = int(os.environ.get("BENCH_CASES", "10000"))
DATASETS = "src/workflows/blog/tests/datasets"
WORDS = ["the", "tide", "turns", "twice", "a", "day", "and", "careful", "paddlers", "plan", "around", "it"]
EVALUATORS = """\
names_topic: contains(output->>'title', input->>'topic')
length: (output->>'words')::int between (ground_truth->>'min_words')::int and (ground_truth->>'max_words')::int
has_body: length(output->>'body') > 100
"""
SLOW_MODEL = "import time\n\ndef run(input):\n    time.sleep(0.05)\n    return input\n"
# As Output lists them: each file is awaited and parsed in turn.
JS_YAML = """
const yaml = require(process.argv[1]), fs = require('fs/promises'), folder = process.argv[2];
(async () => {
  const rows = [];
  for (const file of await fs.readdir(folder)) {
    const path = `${folder}/${file}`;
    for (const [name, entry] of Object.entries(yaml.load(await fs.readFile(path, 'utf8'))))
      rows.push({name, path, hasLastOutput: 'last_output' in entry, lastOutputDate: entry.last_output?.date});
  }
  console.log(JSON.stringify(rows, null, 2));
})();
"""
SYNCED_FILES = """
import os, sys
for number in range(int(sys.argv[1])):
    with open("temporary", "wb") as file:
        file.write(b"x" * 2000)
        file.flush()
        os.fsync(file.fileno())
    os.replace("temporary", f"{number}.yml")
"""
REDACT = """
import sys
from goldframe.io.redaction import redactor
line = "Plan the key steps with the author, then pass it on: https://example.com/a?b=c or ask-me@example.com. "
redactor({}).redact(line * (int(sys.argv[1]) // len(line)) + " password='x'")
"""


def write_project(root):
    chance = random.Random(1)
    (root / DATASETS).mkdir(parents=True)
    for number in range(CASES):
        input = {"topic": f"tides {number}", "audience": "sea kayakers", "words": 300}
        body = "\n\n".join(" ".join(chance.choices(WORDS, k=60)) for _ in range(5))
        output = {"title": f"A guide to tides {number}", "body": body, "words": 300}
        case = {
            "input": input,
            "ground_truth": {"min_words": 200, "max_words": 400, "evals": {"length": {"max_words": 350}}},
            "last_output": cached_output(input, output, 950, "2026-06-09T10:13:20.000Z", is_whole=True),
        }
        (root / DATASETS / f"case_{number}.yml").write_text(yamltext.dump({f"case_{number}": case}))
    evals = (root / DATASETS).with_name("evals")
    evals.mkdir()
    (evals / "evaluators.yml").write_text(EVALUATORS)


def downloads():
    """Times 200 downloads with the default concurrency, and one at a time."""
    project = harness.WORK / "downloads"

    def empty():
        shutil.rmtree(project, ignore_errors=True)
        (project / DATASETS).mkdir(parents=True)

    with serving() as server:
        # Checking each reply against the OpenAPI document would add to the latency.
        server.latency, server.is_checked = 0.05, False
        for number in range(200):
            server.add_run(f"run-{number}", trace=trace({"topic": number}, output={"body": " ".join(WORDS * 25)}))
        os.environ["OUTPUT_API_URL"] = server.url
        line = ["workflow", "dataset", "generate", "blog", "--download", "--limit", 200]
        return (
            harness.goldframe(*line, before=empty, cwd=project),
            harness.goldframe(*line, "--concurrency", 1, before=empty, cwd=project, repeats=1),
        )


def migration(project):
    """Times `migrate`, and a loop that only writes as many files safely."""
    copy = harness.WORK / "migrated"

    def restore():
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(project, copy)

    options = {"before": restore, "cwd": copy, "repeats": 1}
    migrated = harness.goldframe("workflow", "dataset", "migrate", "blog", "--shape", "single", **options)
    return migrated, harness.python(SYNCED_FILES, CASES, **options)


def slow_calls():
    """Times `bench` on 200 calls of 50 ms: 16 at a time, and one at a time."""
    dataset = harness.made("calls.json", lambda path: path.write_text(json.dumps([f"p{n}" for n in range(200)])))
    (harness.WORK / "slow_model.py").write_text(SLOW_MODEL)
    (harness.WORK / "echoed.yml").write_text("echoed: input = output\n")
    line = ["bench", "--dataset", dataset, "--target", "slow_model:run", "--evaluators", "echoed.yml", "-y"]
    line += ["-o", "calls-report.json", "--force", "--concurrency"]
    return harness.goldframe(*line, 16), harness.goldframe(*line, 1, repeats=1)


def main():
    project = harness.made(f"workflow-{CASES}", write_project)
    module = Path(__file__).parents[1] / "interop" / "node_modules" / "js-yaml"
    js_yaml = harness.measure("node", "-e", JS_YAML, module, DATASETS, cwd=project)
    row = harness.versus("Workflow cases")
    for form in (["--json"], []):
        listed = harness.goldframe("workflow", "dataset", "list", "blog", *form, cwd=project)
        row(f"`{' '.join(['list', *form])}`, {CASES:,} files", listed, "js-yaml 4.3.1", js_yaml, "2x")
    tested = harness.goldframe("workflow", "test", "blog", "--cached", "--json", cwd=project)
    loaded = harness.python(f"import goldframe; goldframe.load({DATASETS!r})", cwd=project)
    row("`test --cached`, 3 SQL evaluators", tested, "`goldframe.load`", loaded, "0.67x")
    migrated, synced = migration(project)
    row(f"`migrate`, {CASES:,} files", migrated, "writing and syncing as many", synced)
    together, in_turn = downloads()
    row("200 downloads at 50 ms", together, "one at a time", in_turn, "8x")
    together, in_turn = slow_calls()
    row("`bench`, 200 calls of 50 ms, 16 at a time", together, "one at a time", in_turn)
    row("Redacting 50 MB", harness.python(REDACT, 50_000_000), "5 MB", harness.python(REDACT, 5_000_000), "0.1x")


if __name__ == "__main__":
    main()
