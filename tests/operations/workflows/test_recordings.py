"""goldframe against the replies and traces of a real Output server."""

import json
import shutil
from pathlib import Path

import httpx
import pytest

import goldframe
from operations.running.output_server import RECORDINGS, error, server_fixture  # noqa: F401
from operations.running.project import WORKFLOW, case, entries, evaluators, verdicts, write

pytestmark = pytest.mark.usefixtures("shared")

SLEEP = Path("src/workflows/simple_sleep")
DECLARATION = """
    import { workflow, z } from '@outputai/core';
    // Once: workflow( { name: 'nap' } )
    export default workflow( {
      description: 'Waits, name: "none"',
      inputSchema: z.object( { name: z.string().default( 'x' ) } ),
      name: 'sleep',
      aliases: [ 'sleep_v1', "doze" ],
      fn: async input => ( { name: 'result' } )
    } );
"""


def recorded(name):
    return json.loads((RECORDINGS / "http" / f"{name}.json").read_text(encoding="utf-8"))


def catalog_of(server):
    server.catalog, server.is_checked = recorded("catalog")["response"]["body"]["workflows"], False


def saved(workflow):
    cases = goldframe.load(f"src/workflows/{workflow}/tests/datasets").whole_cases()
    return [(each.input, each.output) for each in cases]


def passing(input):
    entry = {"name": "typed", "verdict": "pass", "criticality": "required"}
    return {
        "cases": [{"datasetName": each["name"], "verdict": "pass", "evaluators": [entry]} for each in input["datasets"]]
    }


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("trace-log-404-disabled", {}),
        ("trace-log-424-running", {"status": "running"}),
        ("trace-log-500-not-uploaded-yet", {"is_uploading": True}),
        ("trace-log-local", {"local_path": "/app/logs/runs/blog/2027-01-05-16-10-52-965Z_RWcDDkGb1t3Fn-j6CfYhx.json"}),
        ("run-424-unknown", {}),
    ],
)
def test_the_stand_in_answers_as_the_real_server_did(server, name, fields):
    request, response = recorded(name).values()
    _, _, workflow_id, *rest = request["path"].split("/")
    server.add_run(workflow_id, **fields, **({"run_id": rest[1]} if len(rest) > 1 else {}))
    reply = httpx.request(request["method"], server.url + request["path"], json=request["body"], trust_env=False)
    assert (reply.status_code, reply.json()) == (response["status"], response["body"])


def test_an_eval_workflows_own_rule_decides_and_it_gets_the_whole_case(cli, server):
    catalog_of(server)
    recording = server.replay("eval-custom-fn")
    write("src/workflows/custom/tests/evals/workflow.ts", "")
    datasets = recording["request"]["body"]["input"]["datasets"]
    datasets[0] |= {"owner": "web", "ground_truth": {"reference_answer": "x"}}
    for position, dataset in enumerate(datasets):
        write(f"src/workflows/custom/tests/datasets/{position}.yml", json.dumps(dataset))
    ran = cli("workflow test custom --cached --json")
    assert (ran.code, ran.json["cases"]) == (1, recording["response"]["body"]["output"]["cases"])
    assert server.requests[-1].body["input"] == {"datasets": datasets}
    server.replay("eval-custom-fn")
    assert "own rule gave the verdict fail" in cli("workflow test custom --cached").out


def test_typescript_and_local_evaluators_both_run(cli, server):
    server.workflows["wf_eval"] = passing
    write(WORKFLOW / "tests/evals/workflow.ts", "")
    evaluators(sql="typed: output::int > 1")
    case("high", output=2, ground_truth={"evals": {"typed": {}}})
    case("low", output=1)
    ran = cli("workflow test wf --cached --json")
    assert (verdicts(ran), ran.err) == ({"high": "pass", "low": "fail"}, "")
    assert {name: entry["verdict"] for name, entry in entries(ran, 1).items()} == {"typed": "fail", "typed#2": "pass"}


def test_a_child_workflow_is_saved_with_its_own_input_and_output(cli, server):
    child = recorded("child-result")["response"]["body"]
    server.add_run(child["workflowId"], run_id=child["runId"], workflow="child")
    server.replay("child-trace-log-gives-parent", at="/trace-log")
    server.replay("child-result", at="/result")
    assert cli("workflow dataset generate child --download").code == 0
    assert saved("child") == [({"index": 1}, {"value": "child-1"})]


def test_a_remote_trace_of_the_run_itself_is_used(cli, server):
    body = server.replay("trace-log-remote", at="/trace-log")["response"]["body"]
    server.add_run("p1", run_id=body["runId"])
    assert cli("workflow dataset generate blog --download").code == 0
    assert saved("blog") == [(body["data"]["input"], body["data"]["output"])]


@pytest.mark.parametrize("refusal", ["500-not-uploaded-yet", "500-no-keys", "404-disabled", "local"])
def test_without_a_trace_the_result_is_saved(cli, server, refusal):
    server.add_run("w")
    server.replay(f"trace-log-{refusal}", at="/trace-log")
    result = server.replay("result-completed", at="/result")["response"]["body"]
    assert cli("workflow dataset generate blog --download").code == 0
    assert saved("blog") == [(result["input"], result["output"])]


@pytest.mark.parametrize("declaration", [DECLARATION, "export default workflow( { name: NAME } )"])
@pytest.mark.parametrize("name", ["sleep", "simple_sleep"])
def test_a_workflow_answers_to_its_own_name_and_its_folders(cli, server, name, declaration):
    catalog_of(server)
    server.workflows |= {"sleep": lambda input: "fresh", "sleep_eval": passing}
    write(SLEEP / "workflow.ts", declaration)
    write(SLEEP / "tests/evals/workflow.ts", "")
    write(SLEEP / "tests/datasets/a.yml", "a: {input: {}, last_output: {output: 1, date: '2026'}}")
    assert [each["name"] for each in cli(f"workflow dataset list {name} --json").json] == ["a"]
    assert verdicts(cli(f"workflow test {name} --cached --json")) == {"a": "pass"}
    assert verdicts(cli(f"workflow test {name} --json --yes")) == {"a": "pass"}


@pytest.mark.parametrize("name", ["sleep", "simple_sleep", "doze"])
def test_traces_join_the_folder_that_declares_their_workflow_or_alias(cli, server, name):
    write(SLEEP / "workflow.ts", DECLARATION)
    for origin in ("sleep", "sleep_v1", "nap"):
        root = {"id": "1", "kind": "workflow", "name": origin, "startedAt": 1, "endedAt": 2}
        write(f"logs/{origin}.json", json.dumps(root | {"input": {"by": origin}, "output": 1}))
    assert cli(f"workflow dataset generate {name} --trace logs --yes").code == 0
    assert ([path.name for path in SLEEP.parent.iterdir()], server.requests) == (["simple_sleep"], [])
    assert saved("simple_sleep") == [({"by": "sleep"}, 1), ({"by": "sleep_v1"}, 1)]


def test_runs_under_an_alias_are_downloaded(cli, server):
    catalog_of(server)
    for name in ("blog", "blog_v1", "custom"):
        server.add_run(name, {"by": name}, 1, workflow=name)
    assert cli("workflow dataset generate blog --download").code == 0
    assert saved("blog") == [({"by": "blog"}, 1), ({"by": "blog_v1"}, 1)]


def test_a_field_with_a_default_may_be_left_out(cli, server):
    catalog_of(server)
    cases = "ok: {input: {topic: tea}}\nbad: {input: {words: 3}}\nodd: {input: {topic: tea, tone: dry}}"
    path = write("src/workflows/blog/tests/datasets/all.yml", cases)
    findings = goldframe.validate(path.parent, catalog_schema=True).findings
    assert sorted((each.location.split()[-1], each.severity) for each in findings) == [
        ("bad", "error"),
        ("odd", "warning"),
    ]


def test_a_failed_step_gives_its_own_message():
    errors = goldframe.load(RECORDINGS / "traces").results["error"].drop_nulls().to_list()
    assert sorted(each.removeprefix("the run failed: ")[:18] for each in errors if "continued" not in each) == [
        *("Foo", "Foo", "The writer refused", 'Workflow "blog" in', "Workflow cancelled")
    ]


@pytest.mark.parametrize("given", ["logs", "logs/2027-01-05-16-04-07-886Z_ttr87rS0G7jxXXYG7bxP0.json"])
def test_the_traces_of_a_continued_run_give_its_first_input(cli, given):
    shutil.copytree(RECORDINGS / "traces/continue_as_new", "logs")
    assert cli("workflow dataset generate continue_as_new --include-failed --trace", given).code == 0
    assert saved("continue_as_new") == [({"value": 0}, {"result": 3})]


@pytest.mark.parametrize("limit", [1, 2, 5])
def test_a_downloaded_continued_run_gives_its_first_input(cli, server, limit):
    for value, run in zip((2, 1, 0), recorded("runs-continued")["response"]["body"]["runs"], strict=True):
        fields = {"run_id": run["runId"], "status": run["status"], "workflow": run["workflowType"]}
        server.add_run(run["workflowId"], {"value": value}, {"result": 3} if value == 2 else None, **fields)
    assert cli(f"workflow dataset generate continue_as_new --download --limit {limit}").code == 0
    assert saved("continue_as_new") == [({"value": 0}, {"result": 3})]


def test_a_credential_reference_is_never_sent(cli, server):
    server.token = "the-real-token"
    write(".env", "OUTPUT_API_AUTH_TOKEN=credential:output.api_token")
    ran = cli("workflow dataset generate blog --download")
    assert (ran.code, "which goldframe does not resolve" in ran.err.splitlines()[-1]) == (2, True)
    assert {request.headers.get("Authorization") for request in server.requests} == {None}


@pytest.mark.parametrize(
    ("reply", "code", "message"),
    [
        ("run-408", 1, "workflow id xbSHhBikByc6CYrol8NLM"),
        ("run-failed-step", 1, "The writer refused"),
        ("run-failed-input", 1, "input validation failed"),
        ("run-424-unknown", 2, "not supported in the task queue"),
        ("run-503-catalog", 2, "Check that the worker is running"),
        ("401", 2, "Set OUTPUT_API_AUTH_TOKEN"),
        (error(409, "Conflict"), 2, "worker is down"),
    ],
)
def test_a_refusal_says_what_to_do(cli, server, reply, code, message):
    server.is_checked = False
    server.replay(reply, at="/workflow/run") if isinstance(reply, str) else server.queue("/workflow/run", reply)
    evaluators(sql="any: 'true'")
    case("a")
    ran = cli("workflow test wf")
    assert (ran.code, message in ran.out + ran.err) == (code, True)
