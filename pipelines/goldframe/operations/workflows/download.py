"""Cases from a workflow's recent runs, fetched through the Output API."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import UNSET

from goldframe.errors import SourceError
from goldframe.formats.output import trace as traces
from goldframe.formats.output.case_file import date_of, moment
from goldframe.formats.output.trace import Trace
from goldframe.io import files, progress, redaction
from goldframe.model.options import Reading
from goldframe.operations.running.calls import concurrently
from goldframe.operations.running.output_api import ApiError, ListedRun, OutputApi
from goldframe.operations.running.settings import environment
from goldframe.operations.workflows.candidate import Candidate, Entry, in_input
from goldframe.operations.workflows.project import Workflow

_NO_TRACE_TO_BE_HAD = (404, 413)


def from_api(
    workflow: Workflow, limit: int, catalog: str | None, concurrency: int, include_failed: bool, reading: Reading
) -> list[Candidate | Entry]:
    """One item for each listed run, newest first."""
    redactor = redaction.redactor(reading)
    logs = Path(os.path.realpath(environment().get("OUTPUT_TRACE_HOST_PATH") or workflow.project / "logs"))

    def fetch(run: ListedRun) -> Trace | Entry:
        if run.status == "running":
            return Entry(str(run.workflow_id), "skipped", reason="the run has not finished.")
        if _failure(run) and not include_failed:
            return _trace_of(run, None, UNSET, None)
        try:
            return _from_trace(api, run, logs) or _from_result(api, run)
        except ApiError as error:
            return Entry(str(run.workflow_id), "failed", reason=str(error))

    with OutputApi.from_environment(catalog) as api:
        runs = _one_per_workflow_id(api.runs(workflow.name, limit))
        fetched = {}
        with progress.track("Downloading runs", len(runs)) as advance:
            for run, item in concurrently(fetch, runs, concurrency):
                fetched[run] = item
                advance(1)
    count = sum(item.redact(redactor) for item in fetched.values() if isinstance(item, Trace))
    redaction.announce("the downloaded runs", count)
    return [item if isinstance(item := fetched[run], Entry) else _candidate(run, item) for run in runs]


def _failure(run: ListedRun) -> str | None:
    return None if run.status in ("completed", None) else f"the run ended as {run.status}"


def _candidate(run: ListedRun, trace: Trace) -> Candidate:
    failure = trace.error or _failure(run)
    date = date_of(trace.started_ms and trace.started_ms + (trace.latency_ms or 0))
    output = UNSET if failure else trace.output
    return Candidate(
        str(run.workflow_id), trace.input, output, trace.latency_ms, date, failure, in_input(trace.redacted)
    )


def _one_per_workflow_id(runs: Iterable[ListedRun]) -> list[ListedRun]:
    """The newest that completed, else the newest."""
    chosen: dict[str, ListedRun] = {}
    for run in runs:
        kept = chosen.setdefault(run.workflow_id or "", run)
        if run.status == "completed" and kept.status != "completed":
            chosen[run.workflow_id or ""] = run
    return [run for name, run in chosen.items() if name.strip()]


def _from_trace(api: OutputApi, run: ListedRun, logs: Path) -> Trace | None:
    name = str(run.workflow_id)
    try:
        log = api.trace(name, run.run_id)
    except ApiError as error:
        if error.status in _NO_TRACE_TO_BE_HAD:
            return None
        raise
    with suppress(SourceError):
        if not log.local_path:
            return traces.parse(memoryview(log.data), name)
        trace = traces.parse(_local(log.local_path, logs), name)
        # A local file is also written while a run goes on, and may have stayed so, or be another run's.
        if trace.ending != "unfinished" and trace.run_id in (run.run_id, name):
            return trace
    return None


def _local(named: str, logs: Path) -> files.Buffer:
    """The server chooses the path, so only a file inside the project's logs is opened."""
    with suppress(ValueError, OSError):
        path = Path(os.path.realpath(named))
        if path.is_relative_to(logs) and path.is_file():
            return files.read_bytes(path)
    raise SourceError(f"The trace is not in {logs}.")


def _from_result(api: OutputApi, run: ListedRun) -> Trace:
    result = api.result(str(run.workflow_id), run.run_id)
    return _trace_of(run, result.input, result.output, result.failure)


def _trace_of(run: ListedRun, input: Any, output: Any, error: str | None) -> Trace:
    start, end = (when.timestamp() * 1000 if when else None for when in map(moment, (run.started_at, run.completed_at)))
    latency = end - start if start and end else None
    return Trace(run.run_id, run.workflow_type, run.status or "completed", input, output, error, start, latency)
