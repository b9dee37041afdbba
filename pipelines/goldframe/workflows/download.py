"""Cases from a workflow's recent runs, fetched through the Output API."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from msgspec import UNSET

from goldframe import files, jsontext, progress, redaction
from goldframe.errors import SourceError
from goldframe.formats.output import trace as traces
from goldframe.formats.output.case_file import date_of, moment
from goldframe.options import Reading
from goldframe.running.calls import concurrently
from goldframe.running.output_api import ApiError, ListedRun, OutputApi
from goldframe.running.settings import environment
from goldframe.workflows.candidate import Candidate, Entry, in_input
from goldframe.workflows.project import base

_NO_TRACE_TO_BE_HAD = (404, 413)


def from_api(
    workflow: str, limit: int, catalog: str | None, concurrency: int, include_failed: bool, reading: Reading
) -> list[Candidate | Entry]:
    """One item for each listed run, newest first."""
    redactor = redaction.redactor(reading)
    logs = Path(os.path.realpath(environment().get("OUTPUT_TRACE_HOST_PATH") or base() / "logs"))

    def fetch(run: ListedRun) -> Candidate | Entry:
        name = str(run.workflow_id)
        if run.status == "running":
            return Entry(name, "skipped", reason="the run has not finished.")
        failure = None if run.status in ("completed", None) else f"the run ended as {run.status}"
        if failure and not include_failed:
            return Candidate(name, None, failure=failure)
        try:
            candidate = _from_trace(api, run, logs) or _from_result(api, run)
        except ApiError as error:
            return Entry(name, "failed", reason=str(error))
        return replace(candidate, output=UNSET, failure=candidate.failure or failure) if failure else candidate

    with OutputApi.from_environment(catalog) as api:
        runs = _one_per_workflow_id(api.runs(workflow, limit))
        fetched = {}
        with progress.track("Downloading runs", len(runs)) as advance:
            for run, item in concurrently(fetch, runs, concurrency):
                fetched[run] = item
                advance(1)
    cleaned = [_redacted(fetched[run], redactor) for run in runs]
    redaction.announce("the downloaded runs", sum(count for _, count in cleaned))
    return [item for item, _ in cleaned]


def _one_per_workflow_id(runs: Iterable[ListedRun]) -> list[ListedRun]:
    """The newest that completed, else the newest."""
    chosen: dict[str, ListedRun] = {}
    for run in runs:
        kept = chosen.setdefault(run.workflow_id or "", run)
        if run.status == "completed" and kept.status != "completed":
            chosen[run.workflow_id or ""] = run
    return [run for name, run in chosen.items() if name.strip()]


def _from_trace(api: OutputApi, run: ListedRun, logs: Path) -> Candidate | None:
    name = str(run.workflow_id)
    try:
        log = api.trace(name, run.run_id)
    except ApiError as error:
        if error.status in _NO_TRACE_TO_BE_HAD:
            return None
        raise
    with suppress(SourceError):
        data = jsontext.encode(log.data) if log.data else _local(log.local_path, logs)
        trace = traces.parse(data, name)
        # A local file is also written while a run goes on, and may have stayed so, or be another run's.
        if log.data or (trace.ending != "unfinished" and trace.run_id in (run.run_id, name)):
            ended = trace.started_ms and trace.started_ms + (trace.latency_ms or 0)
            return Candidate(name, trace.input, trace.output, trace.latency_ms, date_of(ended), trace.error)
    return None


def _local(named: str | None, logs: Path) -> files.Buffer:
    """The server chooses the path, so only a file inside the project's logs is opened."""
    with suppress(ValueError, OSError):
        path = Path(os.path.realpath(named or "."))
        if path.is_relative_to(logs) and path.is_file():
            return files.read_bytes(path)
    raise SourceError(f"The trace is not in {logs}.")


def _from_result(api: OutputApi, run: ListedRun) -> Candidate:
    name = str(run.workflow_id)
    result = api.result(name, run.run_id)
    start, end = moment(run.started_at), moment(run.completed_at)
    latency = (end - start).total_seconds() * 1000 if start and end else None
    date = date_of(end.timestamp() * 1000 if end else None)
    return Candidate(name, result.input, UNSET if result.failure else result.output, latency, date, result.failure)


def _redacted(item: Candidate | Entry, redactor: redaction.Redactor) -> tuple[Candidate | Entry, int]:
    if isinstance(item, Entry):
        return item, 0
    has_output = item.output is not UNSET
    (input, output, failure), paths = redactor.redact_each(
        input=item.input, output=item.output if has_output else None, error=item.failure
    )
    output = output if has_output else UNSET
    return replace(item, input=input, output=output, failure=failure, redacted=in_input(paths)), len(paths)
