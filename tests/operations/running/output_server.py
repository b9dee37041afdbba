"""A stand-in for the Output API on a loopback port.

With ../shared present, all traffic must fit Output's OpenAPI file, and tests/operations/workflows/test_recordings.py
holds the replies to those of a real server.
"""

import functools
import json
import re
import threading
import time
import uuid
from collections import defaultdict, deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote

import jsonschema
import pytest

from support import SHARED

RECORDINGS = SHARED / "samples/output/server"
ROUTES = {
    "/workflow/run": "run",
    "/workflow/runs": "runs",
    "/workflow/catalog": "catalog",
    "/workflow/catalog/{id}": "catalog",
    "/workflow/{id}/result": "result",
    "/workflow/{id}/trace-log": "trace",
    "/workflow/{id}/runs/{rid}/result": "result",
    "/workflow/{id}/runs/{rid}/trace-log": "trace",
}


@dataclass
class Reply:
    """A `body` of bytes is sent as it is. `cut` hangs up half way, and `drip` pauses before each byte."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)
    cut: bool = False
    delay: float = 0
    drip: float = 0


def error(status, message="Something went wrong", kind="ServerError", about=None, **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return Reply(status, {"error": kind, "message": message, **({"workflowId": about} if about else {})}, headers)


_STILL_OPEN = error(424, "Workflow execution is not complete.", "WorkflowNotCompletedError")


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: object


@dataclass
class StoredRun:
    workflow_id: str
    input: object = None
    output: object = None
    status: str = "completed"
    workflow: str = "blog"
    error: str | None = None
    trace: dict | None = None
    local_path: str | None = None
    is_uploading: bool = False
    run_id: str = field(default_factory=lambda: str(uuid.uuid4()))


class OutputServer(ThreadingHTTPServer):
    """`workflows` maps names to functions of the input; one that raises is a failed run under HTTP 200."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.workflows, self.catalog, self.runs, self.requests = {}, [], [], []
        self.token, self.latency = None, 0
        self.violations, self.is_checked = [], True
        self._queued = defaultdict(deque)

    def add_run(self, workflow_id, input=None, output=None, **fields):
        """Runs are listed in the order of adding, so add the newest first."""
        run = StoredRun(workflow_id, input, output, **fields)
        if run.trace and run.trace.get("id") == "run-1":
            run.trace = {**run.trace, "id": run.run_id}
        self.runs.append(run)
        return run

    def queue(self, fragment, *replies):
        """The next requests whose path holds `fragment` get these replies, in place of the usual ones."""
        self._queued[fragment].extend(replies)

    def replay(self, name, at=None):
        """Queues the reply that a real server gave, for the recorded path or for `at`. Gives the recording."""
        recording = json.loads((RECORDINGS / "http" / f"{name}.json").read_text(encoding="utf-8"))
        status, headers, body = recording["response"].values()
        body = body.encode() if isinstance(body, str) else body
        self.queue(at or recording["request"]["path"].partition("?")[0], Reply(status, body, headers))
        # Where a real server and the OpenAPI file differ, the server is right.
        self.is_checked = False
        return recording

    def answer(self, request):
        self.requests.append(request)
        time.sleep(self.latency)
        for template, name in ROUTES.items():
            if found := re.fullmatch(re.sub(r"\{\w+\}", "([^/]+)", template), request.path):
                reply = self._override(request) or getattr(self, f"_{name}")(request, *map(unquote, found.groups()))
                self.violations += _violations(template, request, reply) if self.is_checked else []
                return reply
        self.violations.append(f"No such route: {request.path}")
        return error(404)

    def _override(self, request):
        if self.token and request.headers.get("Authorization") != f"Basic {self.token}":
            return Reply(401, b"Unauthorized")
        for fragment, replies in self._queued.items():
            if fragment in request.path:
                with suppress(IndexError):
                    return replies.popleft()
        return None

    def _run(self, request):
        name, input = request.body["workflowName"], request.body["input"]
        if name not in self.workflows:
            return error(424, f"Workflow {name} is not supported in the task queue main.", "UnsupportedWorkflowError")
        run = StoredRun(f"run-{len(self.requests)}", input, workflow=name)
        try:
            run.output = self.workflows[name](input)
        except Exception as failure:
            run.status, run.error = "failed", str(failure)
        return _result_of(run)

    def _runs(self, request):
        runs = [run for run in self.runs if request.query.get("workflowType", run.workflow) == run.workflow]
        listed = [
            {
                "workflowId": run.workflow_id,
                "runId": run.run_id,
                "workflowType": run.workflow,
                "status": run.status,
                "startedAt": "2026-06-09T10:13:20.000Z",
                "completedAt": None if run.status == "running" else "2026-06-09T10:13:21.500Z",
            }
            for run in runs[: int(request.query.get("limit", 100))]
        ]
        return Reply(200, {"runs": listed, "count": len(listed)})

    def _catalog(self, request, catalog=None):
        return Reply(200, {"workflows": self.catalog or [{"name": name} for name in self.workflows]})

    def _find(self, workflow_id, run_id):
        return next((run for run in self.runs if run.workflow_id == workflow_id and run_id in (None, run.run_id)), None)

    def _result(self, request, workflow_id, run_id=None):
        if not (run := self._find(workflow_id, run_id)):
            return error(404, "No such run")
        return _STILL_OPEN if run.status == "running" else _result_of(run)

    def _trace(self, request, workflow_id, run_id=None):
        run = self._find(workflow_id, run_id)
        if run and run.status == "running":
            return _STILL_OPEN
        if run and run.is_uploading:
            return error(500, "S3 GetObject failure", "TraceFileDownloadError")
        if run and run.trace:
            return Reply(200, {"source": "remote", "runId": run.run_id, "data": run.trace})
        if run and run.local_path:
            return Reply(200, {"source": "local", "runId": run.run_id, "localPath": str(run.local_path)})
        message = f'No trace available for workflow "{workflow_id}".'
        return error(404, message, "TraceNotAvailableError", workflow_id)


def _result_of(run):
    failure = {"name": "Error", "message": run.error} if run.error else None
    ids = {"v": "2", "workflowId": run.workflow_id, "runId": run.run_id, "status": run.status}
    return Reply(200, {**ids, "input": run.input, "output": run.output, "trace": None, "error": failure})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        path, _, query = self.path.partition("?")
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, path, dict(parse_qsl(query)), dict(self.headers), sent and json.loads(sent))
        reply = self.server.answer(request)
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        time.sleep(reply.delay)
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if reply.cut:
            body, self.close_connection = body[: len(body) // 2], True
        for piece in [bytes([byte]) for byte in body] if reply.drip else [body]:
            time.sleep(reply.drip)
            self.wfile.write(piece)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@functools.cache
def _openapi():
    path = SHARED / "formats" / "output-openapi.json"
    return json.loads(path.read_text(encoding="utf-8"), object_hook=_allowing_null) if path.exists() else None


def _allowing_null(node):
    """OpenAPI 3.0 has `nullable` where JSON Schema has a type."""
    return {"anyOf": [node, {"type": "null"}]} if node.get("nullable") is True else node


def _violations(template, request, reply):
    if not (document := _openapi()):
        return []
    operation = document["paths"][template][request.method.lower()]
    messages = [(operation["requestBody"], request.body)] if request.body else []
    if not isinstance(reply.body, bytes):
        # The document lists no 413, 429 or gateway status. Their bodies are those of any other error.
        response = operation["responses"].get(str(reply.status), operation["responses"]["500"])
        if "$ref" in response:
            response = document["components"]["responses"][response["$ref"].rpartition("/")[2]]
        messages.append((response, reply.body))
    known = {parameter["name"] for parameter in operation.get("parameters", [])}
    found = [f"{template}: unknown parameter {name}" for name in request.query.keys() - known]
    for declared, body in messages:
        schema = {**declared["content"]["application/json"]["schema"], "components": document["components"]}
        found += [f"{template}: {fault.message}" for fault in jsonschema.Draft4Validator(schema).iter_errors(body)]
    return found


@contextmanager
def serving():
    with OutputServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
    assert not server.violations


@pytest.fixture(name="server")
def server_fixture(monkeypatch):
    """A running server that OUTPUT_API_URL points at, with the pauses between retries cut short."""
    monkeypatch.setattr("goldframe.operations.running.output_api.BACKOFF", (0.001, 0.001, 0.001))
    for name in ("OUTPUT_API_AUTH_TOKEN", "OUTPUT_API_HOST_PORT", "OUTPUT_CATALOG_ID", "OUTPUT_CLI_ENV"):
        monkeypatch.delenv(name, raising=False)
    with serving() as server:
        monkeypatch.setenv("OUTPUT_API_URL", server.url)
        yield server
