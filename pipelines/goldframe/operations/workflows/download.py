"""Cases from a workflow's recent runs, fetched through the Output API."""

import dataclasses
import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import dropwhile, islice, takewhile
from pathlib import Path
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from goldframe.errors import SourceError
from goldframe.formats.output import trace as traces
from goldframe.formats.output.case_file import date_of, moment
from goldframe.formats.output.trace import Trace
from goldframe.io import files, progress, redaction
from goldframe.model.options import Reading
from goldframe.operations.running.calls import concurrently
from goldframe.operations.running.output_api import MAX_RUNS, ApiError, ListedRun, OutputApi
from goldframe.operations.workflows.candidate import Candidate, Placement
from goldframe.operations.workflows.project import Workflow

_NO_TRACE_TO_BE_HAD = (404, 413)
_CONTINUED = ("continued_as_new", "continued")


def from_api(
    workflow: Workflow, limit: int, concurrency: int, include_failed: bool, reading: Reading
) -> list[Candidate | Placement]:
    """One item for each listed run, newest first."""
    project = workflow.project
    named = project.settings.get("OUTPUT_TRACE_HOST_PATH")
    logs = Path(os.path.realpath(project.home / named if named else project.base / "logs"))

    def read(run: ListedRun) -> Trace:
        return _from_trace(api, run, logs) or _from_result(api, run)

    def fetch(run: ListedRun) -> Trace | Placement:
        if run.status == "running":
            return Placement(str(run.workflow_id), "skipped", reason="the run has not finished.")
        if _failure(run) and not include_failed:
            return _trace_of(run, None, UNSET, None)
        try:
            first = _first_of_chain(run, history.get(run.workflow_id, []))
            return read(run) if first == run else _joined(read(first), read(run))
        except ApiError as error:
            return Placement(str(run.workflow_id), "failed", reason=error.message)

    with project.api() as api:
        names = workflow.server_names(ask_api=True)
        recent = _recent(api, names, limit)
        runs = _one_per_workflow_id(recent[:limit])
        history: dict[str | None, list[ListedRun]] = {}
        # A run does not say that it continues another, and the start of its chain may lie beyond the limit.
        for run in _recent(api, names, MAX_RUNS) if MAX_RUNS > limit <= len(recent) else recent:
            history.setdefault(run.workflow_id, []).append(run)
        fetched = {}
        with progress.track("Downloading runs", len(runs)) as advance:
            for run, item in concurrently(fetch, runs, concurrency):
                fetched[run] = item
                advance(1)
    redactor = redaction.redactor(reading).knowing(project.settings.get("OUTPUT_API_AUTH_TOKEN", ""))
    count = sum(item.redact(redactor) for item in fetched.values() if isinstance(item, Trace))
    redaction.announce("the downloaded runs", count)
    return [item if isinstance(item := fetched[run], Placement) else _candidate(run, item) for run in runs]


def _recent(api: OutputApi, names: Sequence[str], limit: int) -> list[ListedRun]:
    """Lists runs, newest first. The server lists a run under the name or alias by which it was started."""
    runs = list(dict.fromkeys(run for name in names for run in api.runs(name, limit)))
    return sorted(runs, key=lambda run: run.started_at or "", reverse=True) if names[1:] else runs


def _first_of_chain(run: ListedRun, same_id: Sequence[ListedRun]) -> ListedRun:
    """The run that got the workflow's input, where that continued as new ones up to this."""
    older = dropwhile(lambda each: each.run_id != run.run_id, same_id)
    return [run, *takewhile(lambda each: each.status in _CONTINUED, islice(older, 1, None))][-1]


def _joined(first: Trace, last: Trace) -> Trace:
    """A chain of runs as one: the first one's input and the last one's result."""
    before = last.started_ms - first.started_ms if first.started_ms and last.started_ms else 0
    latency = None if last.latency_ms is None else before + last.latency_ms
    return replace(last, input=first.input, started_ms=last.started_ms and last.started_ms - before, latency_ms=latency)


def _failure(run: ListedRun) -> str | None:
    return None if run.status in ("completed", None) else f"the run ended as {run.status}"


def _candidate(run: ListedRun, trace: Trace) -> Candidate:
    failure = trace.error or _failure(run)
    date = date_of(trace.started_ms and trace.started_ms + (trace.latency_ms or 0))
    output = UNSET if failure else trace.output
    candidate = Candidate(str(run.workflow_id), trace.input, output, trace.latency_ms, date, failure, trace.redacted)
    return dataclasses.replace(candidate, is_whole=not trace.redacted)


def _one_per_workflow_id(runs: Sequence[ListedRun]) -> list[ListedRun]:
    """Keeps one run of each workflow id: the newest that completed, else the newest."""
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
        if error.status in _NO_TRACE_TO_BE_HAD or error.kind == "TraceFileDownloadError":
            return None
        raise
    with suppress(SourceError):
        trace = traces.parse(_local(log.local_path, logs) if log.local_path else memoryview(log.data), name)
        # A file is also written while a run goes on, and may have stayed so. A child workflow gets its parent's.
        if trace.ending != "unfinished" and trace.run_id in (run.run_id, name):
            return trace
    return None


def _local(named: str, logs: Path) -> files.Buffer:
    """Reads a local trace. The server chooses the path, so only a file inside the project's logs is opened."""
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
