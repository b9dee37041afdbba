import shutil
import traceback
from pathlib import Path
from xml.etree import ElementTree

import pytest

import goldframe
from goldframe.io import yamltext
from operations.running.output_server import server_fixture  # noqa: F401
from operations.running.project import WORKFLOW, case, entries, evaluators, verdicts, write
from support import DATA, read_json, write_json

CACHED = "workflow test wf --cached --json"
ECHO = "@evaluator\ndef echo(output): return output"
KEY = "sk-proj-4fG7hJ9kL2mN5pQ8rS1tU3vW6xY0zA"


def stored(path):
    return yamltext.load(path.read_text(encoding="utf-8"), str(path))


def test_the_json_is_outputs(cli):
    evaluators("""
        @evaluator
        def depth(output):
            print("this must not reach stdout")
            return Verdict.partial(0.4, "Thin.", [{"issue": "No example"}]) if output == "thin" else True
        @evaluator(criticality="informational", interpret={"type": "number", "pass": 5})
        def length(output): return len(output)
    """)
    case("a", output="thin")
    ran = cli(CACHED)
    depth = {"verdict": "partial", "confidence": 0.4, "reasoning": "Thin.", "feedback": [{"issue": "No example"}]}
    results = [
        {"name": "depth", "criticality": "required", **depth},
        {"name": "length", "verdict": "fail", "criticality": "informational", "confidence": 1, "value": 4},
    ]
    assert ran.code == 0
    assert ran.json == {
        "cases": [{"datasetName": "a", "verdict": "partial", "evaluators": results}],
        "summary": {"total": 1, "passed": 0, "partial": 1, "failed": 0, "acceptableRate": 1},
    }
    assert [" ".join(line.replace(".", " ").split()) for line in cli("workflow test wf --cached").out.splitlines()] == [
        *("a PARTIAL", "depth PARTIAL", "Thin", "No example", "length (info) FAIL", ""),
        "1 partial (100% acceptable)",
    ]


def test_an_evaluator_that_raises_fails_that_case_and_no_other(cli):
    evaluators(ECHO + "\n@evaluator(criticality='informational')\ndef shaky(input): return input['key']")
    case("a", output=True)
    case("b", {"key": False}, output=True)
    ran = cli(CACHED)
    assert (ran.code, verdicts(ran), ran.json["summary"]["acceptableRate"]) == (1, {"a": "fail", "b": "pass"}, 0.5)
    reason = "shaky: KeyError: 'key' (evaluators.py, line 5)"
    assert list(entries(ran).values()) == [
        {"name": "_error", "verdict": "fail", "criticality": "required", "reasoning": reason}
    ]


def test_no_cases_is_no_pass(cli):
    evaluators(ECHO)
    ran = cli(CACHED, "-o", "report.json", "--html", "report.html")
    assert (ran.code, ran.json["summary"]["total"]) == (1, 0)
    assert "holds no case" in ran.err


def test_mistyped_names_are_reported(cli):
    evaluators(ECHO)
    case("alpha", output=True, ground_truth={"evals": {"ehco": {}}})
    case("beta", output=False)
    chosen = cli(CACHED, "--dataset", " alpha,")
    assert verdicts(chosen) == {"alpha": "pass"}
    assert "evals.ehco in case 'alpha' matches no evaluator. Did you mean 'echo'?" in chosen.err
    mistyped = cli(CACHED, "--dataset", "alpha,btea")
    assert (mistyped.code, "Did you mean 'beta'?" in mistyped.err) == (2, True)
    assert cli("workflow test fw --cached").code == 2


@pytest.mark.parametrize("flags", ["--save", "--target app:run", "--concurrency 0", "--timeout nan", "--dataset ,"])
def test_flags_that_make_no_sense_are_refused(cli, flags):
    evaluators(ECHO)
    case("a", output=True)
    ran = cli(f"{CACHED} {flags}")
    assert (ran.code, flags.split()[0] in ran.err) == (2, True)


def test_a_broken_file_stops_the_test(cli):
    evaluators(ECHO)
    case("a", output=True)
    write(WORKFLOW / "tests/datasets/b.yml", "name: b\ninput: [")
    ran = cli(CACHED)
    assert (ran.code, "b.yml" in ran.err) == (2, True)


def test_cached_needs_no_server_and_names_what_is_not_cached(cli, server):
    evaluators("@evaluator\ndef is_null(output): return output is None")
    case("a")
    case("b", output=None)
    ran = cli(CACHED)
    assert (verdicts(ran), server.requests) == ({"a": "fail", "b": "pass"}, [])
    assert "no cached output" in entries(ran)["_error"]["reasoning"]


def test_save_keeps_comments_and_a_failed_run_keeps_the_good_output(cli, server):
    server.workflows["wf"] = lambda input: {"share": 1 / input["n"]}
    evaluators(sql="share: {sql: (output->>'share')::double, interpret: {type: number, pass: 0.5}}")
    fresh = write(WORKFLOW / "tests/datasets/a.yml", "# Why this matters\nname: a\ninput: {n: 2}  # even\n")
    failing = case("b", {"n": 0}, output={"share": 1})
    before = fresh.read_text(), failing.read_text()

    assert verdicts(cli("workflow test wf --json")) == {"a": "pass", "b": "fail"}
    assert (fresh.read_text(), failing.read_text()) == before

    ran = cli("workflow test wf --save --json")
    assert entries(ran, 1)["_error"]["reasoning"] == "the run ended as failed: division by zero"
    assert failing.read_text() == before[1]
    assert fresh.read_text().startswith(before[0])
    saved = stored(fresh)
    assert (saved["last_output"]["output"], saved["last_eval"]["output"]) == ({"share": 0.5}, ran.json["cases"][0])
    assert saved["last_output"]["executionTimeMs"] >= 0
    assert goldframe.load(fresh).scores["score"].to_list() == [0.5]


def test_an_output_cached_for_another_input_is_not_judged(cli):
    evaluators("@evaluator\ndef any_output(): return True")
    path = case("a", {"topic": "tea"})
    assert cli("workflow test wf --save --command cat").code == cli(CACHED).code == 0
    path.write_text(path.read_text().replace("tea", "coffee", 1))
    assert "input changed after the output was cached" in entries(cli(CACHED))["_error"]["reasoning"]


def test_outputs_are_saved_when_the_run_is_cut_short(cli):
    evaluators(ECHO)
    first = case("a", {"go": 1}, output="old", last_eval={"output": {"verdict": "pass"}, "date": "2026"})
    case("b")
    ran = cli("workflow test wf --save --concurrency 1 --command", "grep go || no-such-program")
    assert ran.code == 2
    assert (stored(first)["last_output"]["output"], "last_eval" in stored(first)) == ({"go": 1}, False)


def test_secrets_are_redacted_in_files_and_reports_even_where_an_evaluator_quotes_them(cli):
    write("app.py", f"def run(input): return {{'clientSecret': 'hunter2', 'note': '{KEY}' if input else 1 / 0}}")
    evaluators(f"@evaluator\ndef quote(output): return Verdict.fail(output['clientSecret'] + ' {KEY}')")
    path = case("a", {"password": "typed by a person"})
    ran = cli("workflow test wf --save --target app:run -o r.json --html r.html")
    for text in (ran.out, path.read_text(), Path("r.json").read_text(), Path("r.html").read_text()):
        assert "[REDACTED] [REDACTED]" in text
        assert "hunter2" not in text
        assert KEY not in text
    assert "Redacted 2 values" in ran.err
    assert stored(path)["input"] == {"password": "typed by a person"}
    assert "hunter2" in cli("workflow test wf --target app:run --no-redact").out


def test_a_redacted_input_is_not_run_until_it_is_filled_in(cli):
    evaluators("@evaluator\ndef any_output(): return True")
    path = case("a", {"token": "[REDACTED]"}, redacted=["input.token"])
    ran = cli("workflow test wf --json --command", "tee ran")
    assert "Fill in input.token" in entries(ran)["_error"]["reasoning"]
    assert not Path("ran").exists()
    path.write_text(path.read_text().replace("[REDACTED]", "mine"))
    assert cli("workflow test wf --command cat").code == 0


def test_the_report_is_read_by_sql_and_check(cli):
    evaluators(ECHO)
    case("a", {"n": 1}, output="partial", ground_truth={"note": "x"})
    case("b", {"n": 2}, output="pass")
    cli(CACHED, "-o", "report.json")
    first = Path("report.json").read_bytes()
    assert cli(CACHED, "-o", "report.json").code == 0
    assert Path("report.json").read_bytes() == first
    query = "select case_id, input::text, dimension, score, verdict from cases natural join scores order by 1"
    assert goldframe.load("report.json").sql(query).rows() == [
        ("a", '{"n":1}', "echo", 0.5, "partial"),
        ("b", '{"n":2}', "echo", 1.0, "pass"),
    ]
    assert cli("dataset from-bench report.json -o golden.json").code == cli("check golden.json report.json").code == 0
    case("b", {"n": 2}, output="fail")
    cli(CACHED, "-o", "report.json")
    assert cli("check golden.json report.json").code == 1


@pytest.mark.parametrize(
    "destination", ["-o notes.json", "--html src", "--junit src/workflows/wf/tests/datasets/a.yml"]
)
def test_a_destination_that_would_be_refused_is_refused_before_the_run(cli, destination):
    evaluators(ECHO)
    case("a")
    write_json("notes.json", {"mine": 1})
    assert cli(f"workflow test wf {destination} --command", "touch ran").code == 2
    assert (Path("ran").exists(), read_json("notes.json")) == (False, {"mine": 1})


def test_junit_and_markdown_follow_the_verdicts(cli):
    evaluators(ECHO)
    for verdict in ("pass", "partial", "fail"):
        case(f"is_{verdict}", output=verdict)
    case("uncached")
    assert cli(CACHED, "--junit", "r.xml", "--markdown", "r.md").code == 1
    marks = {
        test.get("name").split()[0].strip(":"): {child.tag for child in test} & {"failure", "error"}
        for test in ElementTree.parse("r.xml").iter("testcase")
    }
    assert [marks[name] for name in ("is_pass", "is_partial", "is_fail", "uncached")] == [
        *(set(), set(), {"failure"}, {"error"})
    ]
    assert "1 passed, 1 partial, 2 failed" in Path("r.md").read_text()


def typescript_evaluators(input):
    def result(dataset):
        verdict = "pass" if dataset["last_output"]["output"] else "fail"
        entry = {"name": "filled", "verdict": verdict, "criticality": "required", "confidence": 1}
        return {"datasetName": dataset["name"], "verdict": verdict, "evaluators": [entry]}

    return {"cases": list(map(result, input["datasets"])), "summary": {}}


def test_typescript_evaluators_get_the_cases_in_batches_under_the_cap(cli, server):
    server.workflows["wf_eval"] = typescript_evaluators
    write(WORKFLOW / "tests/evals/workflow.ts", "export default {}")
    for name, size in {"a": 900_000, "b": 900_000, "c": 0, "d": 900_000, "e": 2_100_000}.items():
        case(name, output="x" * size, ground_truth={"evals": {"filed": {}}})
    ran = cli(CACHED)
    assert verdicts(ran) == {"a": "pass", "b": "pass", "c": "fail", "d": "pass", "e": "fail"}
    assert "accepts 2,000,000" in entries(ran, 4)["_error"]["reasoning"]
    assert "Did you mean 'filled'?" in ran.err
    batches = [request.body["input"]["datasets"] for request in server.requests if request.body]
    assert [[each["name"] for each in batch] for batch in batches] == [["a", "b", "c"], ["d"]]


def test_a_missing_eval_workflow_is_found_before_any_case_runs(cli, server):
    server.workflows["wf"] = lambda input: 1
    write(WORKFLOW / "tests/evals/workflow.ts", "")
    case("a")
    ran = cli("workflow test wf")
    assert (ran.code, "no workflow 'wf_eval'" in ran.err) == (2, True)
    assert [request.method for request in server.requests] == ["GET"]


@pytest.mark.parametrize(
    ("answer", "code", "message"),
    [
        (lambda input: 1 / 0, 2, "wf_eval: the run ended as failed"),
        (lambda input: {"title": "x"}, 2, "did not answer as an eval workflow does"),
        (lambda input: {"cases": []}, 1, "gave no verdict"),
    ],
)
def test_an_eval_workflow_that_gives_no_verdict_is_no_pass(cli, server, answer, code, message):
    server.workflows["wf_eval"] = answer
    write(WORKFLOW / "tests/evals/workflow.ts", "")
    case("a", output=1)
    ran = cli("workflow test wf --cached")
    assert (ran.code, message in ran.out + ran.err) == (code, True)


def test_the_blog_example_passes_cached_and_fresh():
    project = shutil.copytree(DATA / "blog", "elsewhere")
    cached = goldframe.evaluate_workflow("blog", project=project, cached=True)
    assert cached.passed
    assert len(cached.cases[0]["evaluators"]) == 5
    assert goldframe.evaluate_workflow("blog", project=project, target="blog:write").passed


LEAKS = "@evaluator\ndef keeps_secrets(output): return 'sk-proj' not in output"


def test_evaluators_see_the_raw_output_and_a_redacted_cache_is_no_pass(cli):
    write("app.py", f"def run(input): return 'Use {KEY}'")
    evaluators(LEAKS)
    path = case("a")
    assert entries(cli("workflow test wf --save --target app:run --json"))["keeps_secrets"]["verdict"] == "fail"
    assert stored(path)["last_output"]["output"] == "Use [REDACTED]"
    ran = cli(CACHED)
    assert (ran.code, "needs a fresh run" in entries(ran)["_error"]["reasoning"]) == (1, True)


def test_a_secret_that_another_tool_cached_is_judged_and_not_printed(cli):
    evaluators(LEAKS)
    case("a", output=f"Use {KEY}")
    assert cli(CACHED, "-o", "r.json").code == 1
    assert KEY not in Path("r.json").read_text()


def test_a_target_that_writes_the_mark_itself_is_judged_from_the_cache(cli):
    evaluators("@evaluator\ndef hides(output): return '[REDACTED]' in output['text']")
    case("a", {"text": "Call [REDACTED]"})
    assert cli("workflow test wf --save --command cat").code == cli(CACHED).code == 0


def test_an_eval_workflow_sees_the_secrets_of_its_own_server_and_no_others(cli, server):
    server.workflows |= {"wf": lambda input: input, "wf_eval": typescript_evaluators}
    write(WORKFLOW / "tests/evals/workflow.ts", "")
    case("a", {"text": KEY})
    assert cli("workflow test wf").code == 0
    assert server.requests[-1].body["input"]["datasets"][0]["last_output"]["output"] == {"text": KEY}
    assert "was not sent there" in entries(cli("workflow test wf --command cat --json"))["_error"]["reasoning"]


@pytest.mark.parametrize("file", ["app.py", WORKFLOW / "tests/evals/evaluators.py"])
def test_an_import_error_does_not_show_a_key(cli, file):
    write("app.py", "def run(input): ...")
    evaluators(ECHO)
    case("a")
    write(file, f"raise ValueError('bad key {KEY} for acme-42')")
    ran = cli("workflow test wf --target app:run --redact", r"acme-\d+")
    assert (ran.code, "bad key [REDACTED] for [REDACTED]" in ran.err) == (2, True)
    with pytest.raises(goldframe.TargetError) as raised:
        goldframe.evaluate_workflow("wf", target="app:run")
    assert KEY not in "".join(traceback.format_exception(raised.value))


def test_bench_and_workflow_test_give_an_evaluator_the_same_case(cli):
    write("qa.csv", "id,question,answer,topic\nperu,Capital of Peru?,Lima,geography\n")
    evaluators("@evaluator\ndef told(input, context): return Verdict.fail(repr([input, context]))")
    folder = WORKFLOW / "tests/datasets"
    cli("convert qa.csv --to output -o", folder / "qa.yml")
    tested = entries(cli("workflow test wf --command cat --json"))["told"]["reasoning"]
    cli("bench --command cat -o r.json --evaluators", WORKFLOW / "tests/evals/evaluators.py", "--dataset", folder)
    assert goldframe.load("r.json").scores["reason"].to_list() == [tested]
    assert "ground_truth='Lima'" in tested


def test_reports_show_feedback_and_labels_and_blame_a_required_evaluator(cli):
    evaluators("""
        @evaluator(criticality="informational")
        def aside(): return Verdict.fail("Only a remark")
        @evaluator(interpret={"type": "string", "pass": ["calm"]})
        def tone(): return Verdict("snappy", "Too curt", feedback=[{"issue": "No greeting", "suggestion": "Say hello"}])
    """)
    case("a", output="What?", ground_truth={"reference_answer": "Good morning"})
    ran = cli("workflow test wf --cached --html r.html --junit r.xml --markdown r.md")
    for text in (ran.out, Path("r.html").read_text()):
        assert all(part in text for part in ("snappy", "No greeting", "Say hello"))
    assert "Good morning" in Path("r.html").read_text()
    headline = list(ElementTree.parse("r.xml").iter("failure"))[-1].get("message")
    assert ("tone" in headline, "aside" in headline) == (True, False)
    summary = Path("r.md").read_text()
    assert ("Too curt" in summary, "Only a remark" in summary) == (True, False)


def test_an_evaluator_that_does_not_apply_decides_nothing_and_alone_is_no_pass(cli):
    evaluators("@evaluator\ndef cited(input): return input.get('cited')")
    path = case("a")
    ran = cli("workflow test wf --command cat --save")
    assert (ran.code, "no required evaluator applies" in ran.out) == (1, True)
    assert stored(path)["last_eval"]["output"]["evaluators"] == []
    case("b", {"cited": True}, output=1)
    ran = cli(CACHED)
    assert (ran.code, entries(ran)["cited"]["verdict"]) == (0, "not_applicable")


def test_a_project_brings_its_own_settings_wherever_the_command_runs(cli, server, monkeypatch):
    server.workflows["wf"] = lambda input: True
    evaluators(ECHO)
    case("a")
    write(".env", f"OUTPUT_API_URL={server.url}\nOUTPUT_CATALOG_ID=own")
    monkeypatch.delenv("OUTPUT_API_URL")
    monkeypatch.setenv("OUTPUT_API_HOST_PORT", str(server.server_port))
    monkeypatch.chdir(write("elsewhere/.env", "OUTPUT_CATALOG_ID=other").parent)
    assert cli("workflow test wf --project ..").code == 0
    assert server.requests[-1].body["catalog"] == "own"


def test_the_outcome_is_a_source_and_a_function_is_a_target():
    evaluators(ECHO)
    case("a", {"grade": "partial"})
    outcome = goldframe.evaluate_workflow("wf", target=lambda input: input["grade"])
    assert goldframe.load(outcome).scores.select("case_id", "dimension", "score").rows() == [("a", "echo", 0.5)]
