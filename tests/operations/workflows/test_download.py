import threading
import time
from pathlib import Path

import pytest

from operations.running.output_server import error, server_fixture  # noqa: F401
from output_project import case_in, folder_text, trace, write_cases, write_trace
from support import write_json


@pytest.fixture
def download(cli, server):
    write_cases()
    return lambda line="": cli(f"workflow dataset generate blog --download {line}")


def statuses(ran):
    return {entry["name"]: entry["status"] for entry in ran.json["cases"]}


def output_of(stem):
    return case_in(stem)["last_output"]["output"]


def test_runs_come_from_a_remote_trace_a_local_one_or_the_result(download, server):
    server.add_run("remote", trace=trace({"n": 1}, output={"is": "remote"}))
    local = server.add_run("local")
    local.local_path = write_trace("local", trace({"n": 2}, id=local.run_id, output="local")).absolute()
    server.add_run("a/b c?", {"n": 3}, "result")
    assert download().code == 0
    assert [output_of(stem) for stem in ("remote", "local", "a_b_c_")] == [{"is": "remote"}, "local", "result"]
    assert case_in("a_b_c_")["last_output"]["executionTimeMs"] == 1500
    before = folder_text()
    assert set(statuses(download("--json")).values()) == {"unchanged"}
    assert folder_text() == before


def test_five_runs_are_asked_for_unless_a_limit_is_given(download, server):
    ran = download()
    assert (ran.code, ran.out) == (1, "Nothing was saved: the server lists no runs of blog.\n")
    download("-l 7")
    download("-l 0")
    assert [request.query["limit"] for request in server.requests if request.query] == ["5", "7", "100"]


def test_the_listed_run_is_fetched_not_the_latest(download, server):
    server.add_run("wf", {"n": 2}, status="failed")
    server.add_run("wf", {"n": 1}, "good")
    assert download().code == 0
    assert output_of("wf") == "good"


def test_runs_without_a_result_are_never_cached(download, server):
    for status in ("failed", "running", "continued_as_new", "timed_out"):
        server.add_run(status, {"n": 1}, status=status)
    server.add_run("terminated", status="terminated", trace=trace({"n": 1}, output={}))
    ran = download("--json")
    assert (ran.code, set(statuses(ran).values()), folder_text()) == (1, {"skipped"}, {})
    assert download("--include-failed").code == 0
    assert [text.split("\n", 1)[1] for text in folder_text().values()] == ["input:\n  'n': 1\n"] * 4


@pytest.mark.parametrize("named", ["outside.json", "logs/../outside.json", "logs/link.json", "logs/absent.json"])
def test_a_file_outside_the_logs_is_not_opened(download, server, named):
    run = server.add_run("wf", {}, "from the result", local_path=Path(named).absolute())
    write_json("outside.json", trace({}, id=run.run_id, output="private"))
    Path("logs").mkdir()
    Path("logs/link.json").symlink_to("../outside.json")
    download()
    assert output_of("wf") == "from the result"


@pytest.mark.parametrize("fields", [{"endedAt": None}, {"id": "another run", "output": "other"}])
def test_a_local_file_that_is_not_the_finished_run_is_passed_over(download, server, fields):
    run = server.add_run("wf", {}, "from the result")
    run.local_path = write_trace("wf", trace({}, **{"id": run.run_id, **fields})).absolute()
    download()
    assert output_of("wf") == "from the result"


def test_a_run_that_cannot_be_fetched_is_listed_and_the_rest_saved(download, server):
    for name in ("broken", "busy", "huge"):
        server.add_run(name, {}, name)
    server.queue("/broken/", error(500, "Temporal is down"))
    server.queue("/busy/", error(503, Retry_After=0))
    server.queue("/huge/", error(413))
    ran = download("--json")
    assert (ran.code, statuses(ran)) == (1, {"broken": "failed", "busy": "created", "huge": "created"})
    assert "Temporal is down" in ran.out


def test_the_token_comes_from_dotenv_and_is_never_printed(download, server):
    server.token = "right-token"
    server.add_run("wf", {"apiKey": "s3cret"}, {"token": "s3cret"})
    Path(".env").write_text("OUTPUT_API_AUTH_TOKEN=wrong-token\n")
    ran = download()
    assert ran.code == 2
    assert "401" in ran.err
    assert "wrong-token" not in ran.err
    Path(".env").write_text("OUTPUT_API_AUTH_TOKEN=right-token\n")
    assert "Redacted 2 values" in download().err
    assert "s3cret" not in folder_text()["wf.yml"]
    assert case_in("wf")["redacted"] == ["input.apiKey"]


def test_concurrency_is_bounded(download, server, monkeypatch):
    for n in range(12):
        server.add_run(f"wf{n}", trace=trace({}, output={"n": n}))
    answer, places, refused = server.answer, threading.Semaphore(3), []

    def counting(request):
        if not places.acquire(blocking=False):
            refused.append(request)
        time.sleep(0.01)
        places.release()
        return answer(request)

    monkeypatch.setattr(server, "answer", counting)
    assert (download("-l 12 --concurrency 3").code, len(folder_text()), refused) == (0, 12, [])
