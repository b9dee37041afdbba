import email.utils
import gzip
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from goldframe import SourceError, UsageError
from goldframe.operations.running import output_api
from goldframe.operations.running.calls import concurrently
from goldframe.operations.running.output_api import ApiError, ApiUnreachableError, OutputApi
from goldframe.operations.workflows.project import Project
from operations.running.output_server import Reply, error, server_fixture, serving  # noqa: F401

TOKEN = "s3cret-t0ken"


@pytest.fixture
def api(server):
    server.token = TOKEN
    with OutputApi(server.url, TOKEN) as client:
        yield client


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(
        output_api, "time", SimpleNamespace(sleep=taken.append, monotonic=time.monotonic, time=time.time)
    )
    return taken


def test_every_endpoint_answers(server, api):
    run = server.add_run("w1", {"topic": "tea"}, {"title": "Tea"}, trace={"kind": "workflow"})
    server.add_run("w2", local_path="/logs/w2.json")
    server.workflows["blog"] = lambda input: {"echo": input}

    assert [(listed.workflow_id, listed.run_id) for listed in api.runs("blog", 1)] == [("w1", run.run_id)]
    assert bytes(api.trace("w1", run.run_id).data) == b'{"kind": "workflow"}'
    assert api.trace("w2", None).local_path == "/logs/w2.json"
    assert api.result("w1", run.run_id).output == {"title": "Tea"}
    assert [entry.name for entry in api.catalog()] == ["blog"]
    assert api.run("blog", {"n": 2**53 + 1}).output == {"echo": {"n": 2**53 + 1}}


def test_settings_come_from_dot_env_and_the_process_wins(server, monkeypatch):
    server.token = "a$b#c"
    monkeypatch.delenv("OUTPUT_API_URL")
    monkeypatch.setenv("OUTPUT_CATALOG_ID", "from-process")
    lines = [f"OUTPUT_API_URL={server.url}/", "export OUTPUT_API_AUTH_TOKEN='a$b#c'", "OUTPUT_CATALOG_ID=from-file"]
    Path(".env").write_bytes(("\ufeff" + "\r\n".join(lines)).encode())
    with Project.at(None).api() as api:
        assert api.address == server.url
        api.runs("blog", 5)
    assert server.requests[0].query == {"workflowType": "blog", "limit": "5", "catalog": "from-process"}


def test_a_named_env_file_is_used_and_must_exist(server, monkeypatch):
    monkeypatch.delenv("OUTPUT_API_URL")
    monkeypatch.setenv("OUTPUT_CLI_ENV", "staging.env")
    with pytest.raises(SourceError, match=r"staging\.env"):
        Project.at(None).api()
    Path("staging.env").write_text(f"OUTPUT_API_HOST_PORT={server.server_port}")
    with Project.at(None).api() as api:
        assert api.address == f"http://localhost:{server.server_port}"


@pytest.mark.parametrize("url", ["localhost:3001", "ftp://127.0.0.1", "http://", "http://localhost:port"])
def test_a_bad_address_is_named(url):
    with pytest.raises(UsageError, match="OUTPUT_API_URL"):
        OutputApi(url)


@pytest.mark.parametrize("workflow_id", ["a/b", "a b?c#d", "..", "100%", "提灯"])
def test_ids_stay_one_path_segment(server, api, workflow_id):
    run = server.add_run(workflow_id, output="found")
    assert api.result(workflow_id, run.run_id).output == "found"


def test_the_listed_run_is_fetched_and_not_the_latest(server, api):
    server.add_run("same", output="latest")
    older = server.add_run("same", output="older")
    assert api.result("same", older.run_id).output == "older"


def test_401_says_which_variable_to_set(server):
    server.token = TOKEN
    with OutputApi(server.url) as api, pytest.raises(ApiError, match=r"401: Unauthorized\. Set OUTPUT_API_AUTH_TOKEN"):
        api.catalog()
    assert [request.headers.get("Authorization") for request in server.requests] == [None]


@pytest.mark.parametrize(("status", "requests"), [(404, 1), (413, 1), (424, 1), (500, 1), (408, 4), (429, 4), (503, 4)])
def test_only_passing_faults_are_retried(server, api, status, requests):
    server.queue("result", *[error(status, "the server's reason")] * 9)
    with pytest.raises(ApiError, match=f"answered {status}: the server's reason") as caught:
        api.result("w1", None)
    assert (caught.value.status, len(server.requests)) == (status, requests)


def test_retries_back_off_and_honour_retry_after(server, api, pauses, monkeypatch):
    monkeypatch.setattr(output_api, "BACKOFF", (0.3, 0.6, 1.2))
    later = email.utils.formatdate(time.time() + 50)
    server.queue("catalog", error(503, Retry_After=3), error(502, Retry_After="soon"), error(429, Retry_After=later))
    assert api.catalog() == []
    assert pauses == [3, pytest.approx(0.6, rel=0.26), pytest.approx(40, abs=10)]


def test_a_long_retry_after_is_not_waited_for(server, api, pauses):
    server.queue("catalog", error(503, Retry_After=3600))
    with pytest.raises(ApiError, match="503"):
        api.catalog()
    assert pauses == []


@pytest.mark.parametrize("reply", [error(408), error(503, Retry_After=0), Reply(200, b'{"status": "c"}', cut=True)])
def test_a_run_is_never_sent_twice(server, api, reply):
    server.queue("run", reply)
    with pytest.raises(ApiError):
        api.run("blog", {})
    assert len(server.requests) == 1


def test_a_failed_run_under_200_has_a_failure(server, api):
    server.workflows["blog"] = lambda input: 1 / 0
    assert api.run("blog", {}).failure == "the run ended as failed: division by zero"


def test_the_older_form_of_a_result_is_read(server, api):
    old = {"workflowId": "w", "runId": None, "status": "failed", "input": {}, "output": None, "trace": None}
    server.queue("result", Reply(200, {**old, "error": "no credit", "errorDetails": None}))
    assert api.result("w", None).failure == "the run ended as failed: no credit"


def test_a_cut_connection_is_retried(server, api):
    server.queue("catalog", Reply(200, {"workflows": [{"name": "lost"}]}, cut=True))
    server.catalog = [{"name": "blog"}]
    assert [entry.name for entry in api.catalog()] == ["blog"]


@pytest.mark.parametrize("slowness", [{"delay": 2}, {"drip": 0.05}])
def test_a_slow_reply_times_out(server, api, monkeypatch, slowness):
    monkeypatch.setattr(output_api, "GET_TIMEOUT", 0.2)
    server.queue("catalog", Reply(200, {"workflows": []}, **slowness))
    with pytest.raises(ApiError, match=r"no whole reply came within 0\.2 s"):
        api.catalog()


def test_the_cap_applies_to_the_unpacked_reply(server, api, monkeypatch):
    monkeypatch.setattr(output_api, "MAX_REPLY_BYTES", 1 << 20)
    server.queue("catalog", Reply(200, gzip.compress(b" " * (2 << 20)), {"Content-Encoding": "gzip"}))
    with pytest.raises(ApiError, match="larger than the limit of 1 MiB"):
        api.catalog()


def test_an_input_over_the_servers_cap_is_not_sent(server, api):
    with pytest.raises(ApiError, match="accepts 2,000,000"):
        api.run("blog", {"text": "x" * 2_000_000})
    assert server.requests == []


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b"", b"[]", b'{"runs": [7]}', b"\xff\xfe"])
def test_a_reply_from_something_else_is_named(server, api, body):
    server.queue("runs", Reply(200, body))
    with pytest.raises(ApiError, match="not a reply of the Output API"):
        api.runs("blog", 5)


def test_the_token_goes_to_no_redirect_and_no_proxy(server, monkeypatch):
    with serving() as other:
        monkeypatch.setenv("http_proxy", other.url)
        monkeypatch.setenv("no_proxy", "")
        server.queue("catalog", Reply(302, b"", {"Location": f"{other.url}/workflow/catalog"}))
        with OutputApi(server.url, TOKEN) as api, pytest.raises(ApiError, match="final address"):
            api.catalog()
        assert other.requests == []


def test_credentials_are_never_printed(server):
    server.queue("catalog", error(500, f"bad header: Basic {TOKEN}"))
    with OutputApi(server.url.replace("//", "//me:hunter2@"), TOKEN) as api, pytest.raises(ApiError) as caught:
        api.catalog()
    assert str(caught.value) == f"GET {server.url}/workflow/catalog answered 500: bad header: Basic [token]."
    with pytest.raises(UsageError) as refused:
        OutputApi(server.url, f"{TOKEN}\nX-Other: 1")
    assert TOKEN not in str(refused.value)


def test_a_stopped_server_is_unreachable(server, api):
    server.shutdown()
    server.server_close()
    with pytest.raises(ApiUnreachableError, match="Start it, set OUTPUT_API_URL"):
        api.catalog()


def test_threads_share_one_client(server, api):
    runs = [server.add_run(f"w{number}", output=number) for number in range(30)]
    fetched = concurrently(lambda run: api.result(run.workflow_id, run.run_id).output, runs, 8)
    assert {run.workflow_id: output for run, output in fetched} == {run.workflow_id: run.output for run in runs}


def test_the_stand_in_notices_a_reply_that_breaks_the_openapi_document(shared, server, api):
    server.queue("result", Reply(200, {"status": "completed"}))
    api.result("w", None)
    assert "is not valid" in server.violations.pop()
