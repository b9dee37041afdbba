"""A planted secret reaches no output of any command, whichever format or failure brings it.

EVERY_FORMAT=1 runs every command on every format, and not only on a few.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import goldframe
from faults.planted import PLANTED, QUESTIONS, SAID, SECRET, leaks
from goldframe.formats.registry import FORMATS
from operations.running.providers import completion, failure, provider_fixture  # noqa: F401
from operations.snapshot.samples import TABLES, write
from support import DATA, GOLDFRAME, commands, write_json

REPORTS = "--markdown out/a.md --html out/a.html --junit out/a.xml"
BLOG = "blog --project blog"
# What each command is asked of a planted SOURCE. `golden.json` expects top marks on the same questions.
LINES = {
    "sql": ["'from results' SOURCE", "'select error::int, output::int from results' SOURCE"],
    "formats": [""],
    "bench": ["--dataset SOURCE -m m --command cat --score valid_json -o out/bench.json -y"],
    "score": ["SOURCE --evaluators echo.py -o out/scored.json -y"],
    "check": [f"golden.json SOURCE {REPORTS} --json", "golden.json SOURCE"],
    "compare": [f"SOURCE SOURCE {REPORTS}", f"--baseline before.json --candidate SOURCE {REPORTS} --json"],
    "gate": [f"--report SOURCE --threshold 5 {REPORTS}"],
    "history": ["before.json SOURCE --html out/history.html --json"],
    "review": ["SOURCE -o out/review.html"],
    "agreement": ["SOURCE --labels labels.csv"],
    "convert": [f"SOURCE -o out/c.{suffix} --allow-loss" for suffix in ("jsonl", "xlsx", "yml --to output")],
    "snapshot": ["SOURCE -o out/snap"],
    "run": ["pipeline.yaml --set source=SOURCE --set note=SECRET"],
    "dataset show": ["SOURCE --all", "SOURCE --json"],
    "dataset validate": ["SOURCE --json"],
    "dataset stats": ["SOURCE --json"],
    "dataset from-bench": ["SOURCE -o out/golden.json"],
    "dataset create": ["-n made -o out/made.json"],
    "dataset add": ["mine.json --prompt new"],
    "dataset set": ["mine.json --where true --tag seen"],
    "dataset remove": ["mine.json --where 'position = 3'"],
    "dataset apply": ["mine.json labels.csv"],
    "dataset diff": ["golden.json SOURCE --markdown out/diff.md --json"],
    "dataset dedupe": ["SOURCE -o out/unique.jsonl --allow-loss --json"],
    "dataset overlap": ["golden.json SOURCE --json"],
    "dataset split": ["SOURCE -o out/parts --ratio a=60,b=40 --to jsonl --allow-loss"],
    "dataset sample": ["SOURCE -n 2 -o out/sample.parquet --allow-loss"],
    "workflow dataset generate": [f"{BLOG} -t SOURCE --include-failed"],
    "workflow dataset list": [f"{BLOG} --json"],
    "workflow test": [f"{BLOG} --cached -o out/test.json {REPORTS}"],
    "workflow dataset migrate": [f"{BLOG} --shape keyed"],
}
RICHEST = ("evaly-report", "promptfoo-results", "output-trace")
ECHO = """
from goldframe import Verdict, evaluator

@evaluator
def echo(output):
    return Verdict.fail(f"It said {output}")
"""


@pytest.fixture(autouse=True)
def _project(monkeypatch):
    monkeypatch.setenv("PLANTED", SAID)
    monkeypatch.setenv("COLUMNS", "2000")
    shutil.copytree(DATA / "blog", "blog", ignore=shutil.ignore_patterns("__pycache__"))
    write("echo.py", ECHO)
    items = [{"prompt": question, "expected": {"q": 5, "overall": 5}} for question in QUESTIONS]
    for name in ("golden.json", "mine.json"):
        write_json(name, {"name": "golden", "items": items})


def test_every_command_and_every_format_of_results_is_covered():
    assert LINES.keys() >= dict(commands()).keys()
    assert PLANTED.keys() >= {format.name for format in FORMATS if format.holds != "cases" and not format.companion}


@pytest.mark.parametrize("format", PLANTED)
def test_no_table_or_snapshot_holds_the_secret(cli, format):
    source = PLANTED[format]()
    tables = goldframe.load(source)
    assert tables.header.format == format
    assert "The key is [REDACTED]" in tables.results.write_ndjson()
    assert SECRET in goldframe.load(source, no_redact=True).results.write_ndjson()
    ran = [cli("snapshot -o snap", source), *(cli(f"sql 'from {table}' --json", source) for table in TABLES[:2])]
    assert (
        leaks(*(tables.frame(table).write_ndjson() for table in TABLES), *(each.out + each.err for each in ran)) == []
    )


@pytest.mark.parametrize("format", PLANTED if os.environ.get("EVERY_FORMAT") else RICHEST)
def test_no_command_prints_or_writes_the_secret(cli, format):
    source = PLANTED[format]()
    shutil.copytree("in", "in/.before")
    first = goldframe.load(source).cases["case_id"][0]
    write("labels.csv", f"id,human.q\n{first},1\n")
    steps = [{"dataset stats": {"source": "${source}"}}, {"sql": {"query": "select '${note}'::int"}}]
    write_json("pipeline.yaml", {"vars": {"source": "", "note": ""}, "steps": steps})
    found, codes = {}, {}
    for name in [name for name in LINES if name in dict(commands())]:
        for line in LINES[name]:
            line = line.replace("before.json", str(source).replace("in", "in/.before", 1))
            ran = cli(f"{name} {line}".replace("SOURCE", str(source)).replace("SECRET", SECRET))
            assert "Usage:" not in ran.err
            found[f"{name} {line}"] = leaks(ran.out, ran.err)
            codes[name] = min(ran.code, codes.get(name, 2))
            shutil.rmtree("out", ignore_errors=True)
    assert {line: places for line, places in found.items() if places} == {}
    if format == "evaly-report":
        assert [name for name, code in codes.items() if code == 2] == ["run", "workflow dataset generate"]


@pytest.mark.parametrize("format", ["otlp", "langfuse", "lm-eval", "output-trace", "csv"])
@pytest.mark.parametrize("command", ["sql 'from cases'", "snapshot -o snap", "dataset validate"])
def test_a_record_that_was_cut_short_is_set_aside_without_the_secret(cli, format, command):
    source = PLANTED[format]()
    file = source / "leaky.json" if source.is_dir() else source
    text = file.read_text()
    cut = text[: text.rindex(SECRET) + len(SECRET)].splitlines()[-1]
    file.write_text(cut if source.is_dir() else text + cut + (",1,2,3,4,5" if format == "csv" else ""))
    refused, passed = cli(command, source), cli(f"{command} --rejects rejects.jsonl", source)
    assert refused.code != 0
    assert leaks(refused.out, refused.err, passed.out, passed.err) == []


def python(body):
    return f"import os\nSAID = os.environ['PLANTED']\n{body}\n"


def shell(body):
    return f"--command {shlex.quote(shlex.join([sys.executable, '-S', '-c', python(body)]))}"


TARGET = "--target app.py:run"
# The options, the code of app.py, and what the evaluator does.
FAILURES = {
    "output": (TARGET, "def run(input): return {'body': SAID}", ""),
    "output as a key": (TARGET, "def run(input): return {'body': '', SAID: 1}", ""),
    "image": (TARGET, "def run(input): return {'image_url': 'https://a.test/a.png?key=' + SAID[11:]}", ""),
    "exception": (TARGET, "def run(input): raise RuntimeError(SAID)", ""),
    "exit": (TARGET, "def run(input): raise SystemExit(SAID)", ""),
    "no JSON": (TARGET, "class Odd:\n def __repr__(self): return SAID\ndef run(input): return Odd()", ""),
    "import error": (TARGET, "raise RuntimeError(SAID)", ""),
    "stdout": (shell("import json; print(json.dumps(SAID))"), "", ""),
    "stderr": (shell("raise SystemExit(SAID)"), "", ""),
    "timeout": (shell("import time; os.write(2, SAID.encode()); time.sleep(9)") + " --timeout 0.5", "", ""),
    "evaluator raises": (
        TARGET,
        "def run(input): return SAID",
        "@evaluator\ndef bad(output): raise ValueError(output)",
    ),
    "evaluator's label": (TARGET, "def run(input): return SAID", "@evaluator\ndef bad(output): return output"),
    "evaluator's import": (TARGET, "def run(input): return 1", "raise ValueError(SAID)"),
}


@pytest.mark.parametrize("kind", FAILURES)
def test_no_failure_of_a_target_or_an_evaluator_lets_the_secret_out(cli, kind):
    options, app, evaluator = FAILURES[kind]
    for folder in (".", "blog"):
        write(f"{folder}/app.py", python(app))
    for path in ("echo.py", "blog/src/workflows/blog/tests/evals/evaluators.py"):
        write(path, python(ECHO + evaluator))
    printed = []
    for line in (
        f"bench --dataset golden.json -m m --evaluators echo.py --limit 1 --retries 0 -o run.json -y {options}",
        f"workflow test {BLOG} -d backups --save -o test.json {REPORTS} {options}",
        f"""workflow dataset generate {BLOG} -i '{{"topic": "tea"}}' -n tea --include-failed --json {options}""",
    ):
        ran = cli(line)
        assert "Usage:" not in ran.err
        printed += [ran.out, ran.err]
    written = [path.read_text() for path in Path().glob("*.json")]
    assert leaks(*printed) == []
    assert kind in ("timeout", "no JSON") or "[REDACTED]" in "".join([*printed, *written])


def test_the_journal_of_an_interrupted_run_holds_no_secret(cli):
    write("app.py", python("calls = []\ndef run(input):\n calls.append(1)\n if calls[1:]: os._exit(9)\n return SAID"))
    command = f"bench --dataset golden.json {TARGET} --evaluators echo.py --concurrency 1 -o run.json -y"
    assert subprocess.run([*GOLDFRAME, *command.split()], check=False).returncode == 9
    assert any(b"[REDACTED]" in path.read_bytes() for path in Path(".goldframe").rglob("*") if path.is_file())
    assert leaks() == []


@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_a_model_that_quotes_the_secret_passes_it_to_no_judge_or_file(cli, provider, status):
    provider.replies += [completion(SAID) if status == 200 else failure(status, SAID)] * 9
    provider.verdicts += [failure(400, SAID)]
    line = "bench --dataset golden.json -m openai/m -j openai/j -d answer_relevancy --retries 0 -o run.json -y"
    ran = cli(line)
    assert provider.requests, ran.err
    assert leaks(ran.out, ran.err, *(json.dumps(request.body) for request in provider.requests)) == []
