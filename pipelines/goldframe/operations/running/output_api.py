"""A client of the Output framework's HTTP API."""

import random
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self
from urllib.parse import quote

import httpx
import msgspec

from goldframe.errors import SourceError, TargetError, UsageError
from goldframe.io import dependencies, jsontext
from goldframe.io.text import shortened
from goldframe.operations.running.pacing import retry_after_seconds

MAX_REPLY_BYTES = 256 << 20
MAX_REQUEST_BYTES = 2_000_000
MAX_RUNS = 1000
GET_TIMEOUT = 30.0
RUN_TIMEOUT = 600.0
BACKOFF = (0.3, 0.6, 1.2)
MAX_RETRY_AFTER = 60.0

_TRANSIENT = frozenset({408, 429, 502, 503, 504})
REFERENCE_PREFIX = "credential:"
_UNRESOLVED = "is a `credential:` reference, which goldframe does not resolve"
UNRESOLVED_TOKEN = f"OUTPUT_API_AUTH_TOKEN {_UNRESOLVED}, so no token is sent. Set it to the token itself."
_ADVICE = {
    401: "Set OUTPUT_API_AUTH_TOKEN to the server's token.",
    408: "The run may still be going; a longer --timeout waits for it.",
    409: "The server answers so when its worker is down. Check that the worker is running.",
    503: "Check that the worker is running.",
}


class ApiError(TargetError):
    """A request failed.

    ``status`` is the HTTP status, or None where no whole reply came. ``kind`` is the server's name for the error.
    """

    def __init__(
        self, message: str, status: int | None = None, *, kind: str = "", transient: bool = False, wait: float = 0
    ) -> None:
        super().__init__(message)
        self.status = status
        self.kind = kind
        self.transient = transient
        self.wait = wait


class ApiUnreachableError(ApiError):
    """No connection could be made, so the server has seen nothing."""


class ListedRun(msgspec.Struct, rename="camel", frozen=True):
    workflow_id: str | None = None
    run_id: str | None = None
    workflow_type: str | None = None
    status: str | None = None
    started_at: str | None = None
    completed_at: str | None = None


class TraceLog(msgspec.Struct, rename="camel", frozen=True):
    """Either the JSON of the trace's root node, or the path of its file as the server names it."""

    data: msgspec.Raw = msgspec.Raw(b"null")
    local_path: str | None = None


class RunResult(msgspec.Struct, rename="camel", frozen=True):
    status: str
    workflow_id: str | None = None
    run_id: str | None = None
    input: Any = None
    output: Any = None
    error: dict[str, Any] | str | None = None

    @property
    def failure(self) -> str | None:
        """Why ``output`` is not to be used. The server answers 200 for a failed run too."""
        if self.status == "completed":
            return None
        cause = self.error.get("message") or self.error.get("name") if isinstance(self.error, dict) else self.error
        return f"the run ended as {self.status}" + (f": {cause}" if cause else "")


class CatalogEntry(msgspec.Struct, rename="camel", frozen=True):
    name: str
    path: str | None = None
    input_schema: dict[str, Any] | None = None
    aliases: list[str] = []

    @property
    def names(self) -> list[str]:
        return [self.name, *self.aliases]


class _Refusal(msgspec.Struct, rename="camel"):
    error: Any = ""
    message: Any = None
    workflow_id: Any = None


class _Runs(msgspec.Struct):
    runs: list[ListedRun]


class _Catalog(msgspec.Struct):
    workflows: list[CatalogEntry]


class OutputApi:
    """One server and one catalog. Threads may share an instance; close it, or use it in ``with``."""

    def __init__(self, url: str, token: str | None = None, catalog: str | None = None) -> None:
        dependencies.unrepeatable()
        base = _base_url(url)
        self.address = str(base.copy_with(userinfo=b"", query=None)).rstrip("/")
        self.catalog_id = catalog
        self._token = (token or "").strip()
        self._advice = _ADVICE
        if self._token.startswith(REFERENCE_PREFIX):
            self._token, self._advice = "", _ADVICE | {401: UNRESOLVED_TOKEN}
        if not (self._token.isascii() and self._token.isprintable()):
            raise UsageError("OUTPUT_API_AUTH_TOKEN holds a line break or a character outside ASCII. Copy it again.")
        is_secure = base.scheme == "https"
        self._client = httpx.Client(
            base_url=base,
            headers={"Authorization": f"Basic {self._token}"} if self._token else {},
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
            # A redirect may lead to another host, and a proxy can read plain HTTP. Neither is to see the token.
            follow_redirects=False,
            trust_env=is_secure,
            # Plain HTTP never leads to TLS here, and loading the certificates takes as long as a request.
            verify=is_secure,
        )

    @classmethod
    def from_settings(cls, settings: Mapping[str, str], catalog: str | None = None) -> Self:
        """The server that the variables ``OUTPUT_API_URL``, ``OUTPUT_API_AUTH_TOKEN`` and their like describe."""
        for name in ("OUTPUT_API_URL", "OUTPUT_API_HOST_PORT", *(() if catalog else ("OUTPUT_CATALOG_ID",))):
            if settings.get(name, "").startswith(REFERENCE_PREFIX):
                raise UsageError(f"{name} {_UNRESOLVED}. Set it to the value itself.")
        url = settings.get("OUTPUT_API_URL") or f"http://localhost:{settings.get('OUTPUT_API_HOST_PORT') or 3001}"
        return cls(url, settings.get("OUTPUT_API_AUTH_TOKEN"), catalog or settings.get("OUTPUT_CATALOG_ID") or None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._client.close()

    def runs(self, workflow: str, limit: int) -> list[ListedRun]:
        """The most recent runs, of any status, newest first."""
        if not 1 <= limit <= MAX_RUNS:
            raise UsageError(f"--limit is {limit}, and the Output API lists from 1 to {MAX_RUNS} runs.")
        query = {"workflowType": workflow, "limit": str(limit), **self._catalog_field()}
        listing: _Runs = self._get("/workflow/runs", _Runs, query)
        return listing.runs

    def trace(self, workflow_id: str, run_id: str | None) -> TraceLog:
        trace: TraceLog = self._get(f"{_run_path(workflow_id, run_id)}/trace-log", TraceLog)
        return trace

    def result(self, workflow_id: str, run_id: str | None) -> RunResult:
        result: RunResult = self._get(f"{_run_path(workflow_id, run_id)}/result", RunResult)
        return result

    def catalog(self) -> list[CatalogEntry]:
        path = "/workflow/catalog" + (f"/{_segment(self.catalog_id)}" if self.catalog_id else "")
        catalog: _Catalog = self._get(path, _Catalog)
        return catalog.workflows

    def run(self, workflow: str, input: Any, timeout: float = RUN_TIMEOUT) -> RunResult:
        """Runs a workflow and waits for its end. Never retried, since a second request would be a second run."""
        wait_ms = max(250, round(timeout * 1000))
        body = jsontext.encode({"workflowName": workflow, "input": input, "timeout": wait_ms, **self._catalog_field()})
        if len(body) > MAX_REQUEST_BYTES:
            raise ApiError(
                f"The input takes {len(body):,} bytes, and the Output API accepts {MAX_REQUEST_BYTES:,}.", 413
            )
        # The margin lets the server's own 408, which names the run, arrive first.
        patience = timeout + min(timeout, 5)
        result: RunResult = self._request("POST", "/workflow/run", RunResult, patience, body=body)
        return result

    def _catalog_field(self) -> dict[str, str]:
        return {"catalog": self.catalog_id} if self.catalog_id else {}

    def _get(self, path: str, shape: type, query: Mapping[str, str] | None = None) -> Any:
        for pause in BACKOFF:
            try:
                return self._request("GET", path, shape, GET_TIMEOUT, query)
            except ApiError as error:
                if not error.transient or error.wait > MAX_RETRY_AFTER:
                    raise
                time.sleep(max(error.wait, pause * random.uniform(0.75, 1.25)))
        return self._request("GET", path, shape, GET_TIMEOUT, query)

    def _request(
        self,
        method: str,
        path: str,
        shape: type,
        timeout: float,
        query: Mapping[str, str] | None = None,
        body: bytes | None = None,
    ) -> Any:
        place = f"{method} {self.address}{path}"
        headers = {"Content-Type": "application/json"} if body else {}
        deadline = time.monotonic() + timeout
        try:
            with self._client.stream(
                method, path, params=query, content=body, headers=headers, timeout=timeout
            ) as reply:
                content = _read(reply, deadline, place)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise ApiUnreachableError(
                f"Cannot reach the Output API at {self.address}: {error}. "
                "Start it, set OUTPUT_API_URL, or run the workflow with --target or --command.",
                transient=True,
            ) from None
        except httpx.TimeoutException:
            raise ApiError(f"{place}: no whole reply came within {timeout:g} s.") from None
        except httpx.HTTPError as error:
            raise ApiError(self._masked(f"{place}: the connection broke: {error}"), transient=True) from None
        if not reply.is_success:
            raise self._refusal(place, reply, content)
        try:
            return jsontext.decode(content, "its body", shape)
        except SourceError as error:
            problem = f"{place}: this is not a reply of the Output API: {error.message} Check OUTPUT_API_URL."
            raise ApiError(self._masked(problem), reply.status_code) from None

    def _refusal(self, place: str, reply: httpx.Response, content: memoryview) -> ApiError:
        status = reply.status_code
        refusal = _Refusal()
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            refusal = msgspec.json.decode(content, type=_Refusal)
        said = str(refusal.message or str(content[:10_000], errors="replace"))
        said = shortened(" ".join(self._masked(said).split()), 300).rstrip(".") or reply.reason_phrase
        if status == 408 and refusal.workflow_id:
            said += f" (workflow id {shortened(str(refusal.workflow_id))})"
        advice = "Set OUTPUT_API_URL to the final address." if reply.is_redirect else self._advice.get(status, "")
        return ApiError(
            self._masked(f"{place} answered {status}: {said}. {advice}").rstrip(),
            status,
            kind=str(refusal.error),
            transient=status in _TRANSIENT,
            wait=retry_after_seconds(reply.headers.get("Retry-After")) or 0,
        )

    def _masked(self, text: str) -> str:
        return text.replace(self._token, "[token]") if self._token else text


def _base_url(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        parsed = httpx.URL(url.strip())
        if parsed.scheme in {"http", "https"} and parsed.host and (parsed.port or 0) < 1 << 16:
            return parsed
    raise UsageError("OUTPUT_API_URL or OUTPUT_API_HOST_PORT does not give an address such as http://localhost:3001.")


def _segment(name: str) -> str:
    # Left as they are, "." and ".." would be resolved as steps in the path.
    return quote(name, safe="") if name.strip(".") else name.replace(".", "%2E")


def _run_path(workflow_id: str, run_id: str | None) -> str:
    """Without a run id, the server takes the latest run of that workflow id."""
    return f"/workflow/{_segment(workflow_id)}" + (f"/runs/{_segment(run_id)}" if run_id else "")


def _read(reply: httpx.Response, deadline: float, place: str) -> memoryview:
    content = bytearray()
    for chunk in reply.iter_bytes():
        content += chunk
        if len(content) > MAX_REPLY_BYTES:
            raise ApiError(f"{place}: the reply is larger than the limit of {MAX_REPLY_BYTES >> 20} MiB.", 413)
        # The client's own timeout starts anew with each chunk.
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("The reply is too slow.")
    return memoryview(content)
