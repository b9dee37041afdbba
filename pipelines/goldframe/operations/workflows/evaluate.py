"""Evaluates a workflow's cases, on their cached outputs or on fresh ones."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from msgspec import UNSET

from goldframe.errors import UsageError, suggest
from goldframe.formats.output.case_file import WorkflowCase, cached_output
from goldframe.formats.values import as_name, as_score
from goldframe.io import files, jsontext, redaction
from goldframe.io.paths import StrPath
from goldframe.model.options import Destination
from goldframe.operations.running import calls, evaluators
from goldframe.operations.running.report import check_name
from goldframe.operations.running.runner import NOT_WHOLE, Trial, run_trials
from goldframe.operations.running.targets import TargetResult, target_name, timestamp
from goldframe.operations.workflows import store
from goldframe.operations.workflows.eval_workflow import ServerVerdict
from goldframe.operations.workflows.evaluate_outcome import Evaluation, case_result, for_output
from goldframe.operations.workflows.judging import open_judges
from goldframe.operations.workflows.project import Project, Workflow, find_workflow
from goldframe.operations.workflows.target import TargetOptions, code_of, open_workflow_target
from goldframe.reports.write import check_destinations, write_reports

log = logging.getLogger(__name__)


def evaluate_workflow(
    workflow: str,
    *,
    cached: bool = False,
    save: bool = False,
    dataset: str | Sequence[str] | None = None,
    project: StrPath | None = None,
    target: str | Callable[..., Any] | None = None,
    command: str | None = None,
    catalog: str | None = None,
    concurrency: int = calls.CONCURRENCY,
    timeout: float = calls.TIMEOUT,
    output: Destination | None = None,
    force: bool = False,
    junit: Destination | None = None,
    markdown: Destination | None = None,
    html: Destination | None = None,
    redact: Sequence[str] | None = None,
    no_redact: bool = False,
) -> Evaluation:
    """Runs a workflow's cases, or takes their cached outputs, and applies the evaluators in its ``tests/evals``.

    Args:
        workflow: The workflow's name, an alias or its folder's name.
        cached: Evaluates the cached outputs, and runs nothing.
        save: Caches the new outputs and verdicts in the case files.
        dataset: The names of the cases to take, as a list or with commas. By default, all.
        project: The folder that holds ``src/workflows`` and ``.env``. By default, the working directory.
        target: A Python function, or its name as ``module:function``, to run in place of the Output API.
        command: A shell command to run instead, with JSON on stdin and stdout.
        catalog: The Output catalog.
        concurrency: How many calls run at once.
        timeout: How many seconds one call may take.
        output: Where to write a report that ``check`` and ``query`` read.
        force: Replaces an output that goldframe did not write, or that was edited.
        junit: Where to write the verdicts as JUnit XML.
        markdown: Where to write them as Markdown.
        html: Where to write them as a web page.
        redact: Regular expressions for more secrets.
        no_redact: Keeps the secrets in what is saved and printed.

    Returns:
        The verdict on each of the ``cases``, a ``summary``, and the outputs and scores as ``tables``.

    Raises:
        SourceError: The workflow, its cases or its evaluators cannot be found or read.
        TargetError: The target or an evaluator cannot be loaded, or the server cannot be reached.
        OutputError: A report or a case file cannot be written.
    """
    calls.check_limits(concurrency, timeout)
    options = TargetOptions(target, command, timeout)
    if cached and (save or not options.uses_api):
        raise UsageError("--cached runs nothing, so it excludes --save, --target and --command. Leave one out.")
    found = find_workflow(workflow, Project.at(project, catalog), ask_api=options.uses_api and not cached)
    cases = _chosen(found, dataset)
    if not cases:
        log.warning("%s holds no case. Make one with `goldframe workflow dataset generate`.", found.datasets)
    secrets = redaction.Secrets({"redact": redact, "no_redact": no_redact})
    secrets.know(found.project.settings.get("OUTPUT_API_AUTH_TOKEN"))
    trials = [_cached(case, workflow, secrets) if cached else _fresh(case, workflow) for case in cases]
    inputs = [*dict.fromkeys(case.file for case in cases), *map(str, evaluators.files_in(found.evals))]
    check_destinations(inputs, output=output, junit=junit, markdown=markdown, html=html, force=force)
    with ExitStack() as stack:
        if output is not None:
            check_name(output)
            stack.enter_context(files.locked(output))
            files.check_output(output, None, force=force)
        code = stack.enter_context(code_of(found))
        runner = None if cached else stack.enter_context(open_workflow_target(found, options, code, secrets.redact))
        judges = stack.enter_context(open_judges(found, trials, code, timeout, is_run_elsewhere=not options.uses_api))
        verdicts: Mapping[str, ServerVerdict] | None = None
        try:
            if runner:
                run_trials(trials, runner, concurrency)
            verdicts = judges.judge(cases, trials, secrets, concurrency)
        finally:
            # The outputs that were paid for are saved even if the run was cut short.
            saved = _save(cases, trials, verdicts) if save else 0
        results = [case_result(trial, verdicts.get(trial.case.case_id)) for trial in trials]
        ran_by = command if target is None else target_name(target)
        evaluation = Evaluation(workflow, results, saved, trials, judges.local, ran_by and secrets.redact(ran_by))
        if output is not None:
            document = jsontext.pretty({"content_hash": files.SEAL, **evaluation.document()})
            files.write_output(output, files.sealed(document), force=force)
    secrets.announce()
    write_reports(evaluation.as_report, inputs, junit=junit, markdown=markdown, html=html, force=force)
    return evaluation


def _chosen(workflow: Workflow, names: str | Sequence[str] | None) -> Sequence[WorkflowCase]:
    folder = store.read_folder(workflow.datasets)
    folder.refuse_problems()
    if names is None:
        return folder.cases
    known = dict.fromkeys(case.name for case in folder.cases)
    wanted = set()
    for given in [names] if isinstance(names, str) else names:
        wanted |= {given} if given in known else {name.strip() for name in given.split(",")} - {""}
    if not wanted:
        raise UsageError("--dataset names no case. Leave it out to take them all.")
    if unknown := sorted(wanted - known.keys()):
        raise UsageError(f"{workflow.name} has no case named '{unknown[0]}'. {suggest(unknown[0], known)}")
    return [case for case in folder.cases if case.name in wanted]


def _cached(case: WorkflowCase, workflow: str, secrets: redaction.Secrets) -> Trial:
    """The trial of a case's cached output. Another tool may have cached it with its secrets."""
    if not case.has_output:
        return _refused(case, workflow, "It has no cached output. Run it with `workflow test --save`.")
    if case.is_output_stale:
        why = "Its input changed after the output was cached. Run it with `workflow test --save`."
        return _refused(case, workflow, why)
    if case.is_output_redacted:
        return _refused(case, workflow, NOT_WHOLE)
    last = case.last_output
    latency_ms = as_score(last.get("executionTimeMs"))
    run = TargetResult(secrets.redact(last["output"]), None, as_name(last.get("date")), latency_ms)
    return Trial(case.as_case(), workflow, run=run, raw_output=last["output"])


def _fresh(case: WorkflowCase, workflow: str) -> Trial:
    if case.record.get("redacted") and (paths := redaction.unfilled(case.input)):
        why = f"It was not run, because its input was redacted. Fill in {', '.join(paths)} in {case.file}."
        return _refused(case, workflow, why)
    return Trial(case.as_case(), workflow)


def _refused(case: WorkflowCase, workflow: str, why: str) -> Trial:
    return Trial(case.as_case(), workflow, run=TargetResult(None, why))


def _save(cases: Sequence[WorkflowCase], trials: Sequence[Trial], verdicts: Mapping[str, ServerVerdict] | None) -> int:
    """Caches the outputs, and the verdicts if judging ended. A case whose run failed keeps what it had."""
    date = timestamp()
    changes: list[tuple[WorkflowCase, dict[str, Any]]] = []
    for case, trial in zip(cases, trials, strict=True):
        if trial.run and trial.error is None:
            is_whole = trial.output == trial.whole_output
            last_output = cached_output(case.input, trial.output, trial.run.latency_ms, date, is_whole=is_whole)
            last_eval: Any = UNSET
            if verdicts is not None:
                last_eval = {"output": for_output(case_result(trial, verdicts.get(case.name))), "date": date}
            changes.append((case, {"last_output": last_output, "last_eval": last_eval}))
    if changes:
        with store.locked(Path(cases[0].file).parent):
            store.save(changes)
    return len(changes)
