"""``workflow test``: evaluates a workflow's cases, on their cached outputs or on fresh ones."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from msgspec import UNSET

from goldframe.errors import SourceError, UsageError, suggest
from goldframe.formats.output.case_file import FIELDS, WorkflowCase, cached_output
from goldframe.formats.values import as_name, as_score, as_tags, text_of
from goldframe.io import dependencies, files, jsontext, redaction
from goldframe.io.paths import StrPath
from goldframe.model.case import Case
from goldframe.model.options import Destination
from goldframe.operations.running import calls, evaluators
from goldframe.operations.running.judgement import Scale
from goldframe.operations.running.report import build_report, check_name, common_scale
from goldframe.operations.running.runner import Trial, judge_trials, run_trials
from goldframe.operations.running.targets import Run, open_target, timestamp
from goldframe.operations.workflows import store
from goldframe.operations.workflows.evaluate_outcome import Evaluation, case_result
from goldframe.operations.workflows.project import Workflow, find_workflow
from goldframe.reports.write import check_destinations, write_reports

log = logging.getLogger(__name__)

_KNOWN_FIELDS = frozenset((*FIELDS, "metadata", "tags"))
_EVAL_WORKFLOWS = ("workflow.ts", "workflow.js")


def evaluate_workflow(
    workflow: str,
    *,
    cached: bool = False,
    save: bool = False,
    dataset: str | Sequence[str] | None = None,
    project: StrPath | None = None,
    target: str | None = None,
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

    ``dataset`` names the cases to take, as a list or with commas. ``save`` caches the outputs and the verdicts.
    """
    calls.check_limits(concurrency, timeout)
    if cached and (save or target is not None or command is not None):
        raise UsageError("--cached runs nothing, so it excludes --save, --target and --command. Leave one out.")
    uses_api = not cached and target is None and command is None
    found = find_workflow(workflow, project=project, ask_api=uses_api, catalog=catalog)
    cases = _chosen(found, dataset)
    if not cases:
        log.warning("%s holds no case. Make one with `goldframe workflow dataset generate`.", found.datasets)
    secrets = redaction.Secrets({"redact": redact, "no_redact": no_redact})
    trials = [Trial(_as_case(case), workflow, run=_cached_run(case) if cached else _refusal(case)) for case in cases]
    inputs = [*dict.fromkeys(case.file for case in cases), *map(str, evaluators.files_in(found.evals))]
    check_destinations(inputs, output=output, junit=junit, markdown=markdown, html=html)
    with ExitStack() as stack:
        if output is not None:
            check_name(output)
            stack.enter_context(files.locked(output))
            files.check_output(output, None, force=force)
        judge, scales = _judging(found, trials, secrets, concurrency, timeout, catalog, stack)
        try:
            if not cached:
                running = open_target(
                    target=target,
                    command=command,
                    redact=secrets.redact,
                    timeout=timeout,
                    workflow=workflow,
                    catalog=catalog,
                    root=str(project or "."),
                )
                run_trials(trials, stack.enter_context(running), concurrency)
            judge()
        finally:
            # The outputs that were paid for are saved even if the run was cut short.
            saved = _save(cases, trials) if save else 0
        if output is not None:
            report = build_report(trials, name=workflow, type="workflow", scale=common_scale(trials, scales, None))
            document = jsontext.pretty({"content_hash": files.SEAL, **report})
            files.write_output(output, files.sealed(document), force=force)
    secrets.announce()
    evaluation = Evaluation(workflow, list(map(case_result, trials)), saved, trials)
    write_reports(evaluation.as_report, inputs, junit=junit, markdown=markdown, html=html)
    return evaluation


def _chosen(workflow: Workflow, names: str | Sequence[str] | None) -> Sequence[WorkflowCase]:
    folder = store.read_folder(workflow)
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


def _as_case(case: WorkflowCase) -> Case:
    record = case.record
    metadata = record["metadata"] if isinstance(record.get("metadata"), dict) else None
    tags = as_tags(record["tags"]) if "tags" in record else None
    extra = {key: value for key, value in record.items() if key not in _KNOWN_FIELDS}
    truth = record.get("ground_truth")
    return Case(case.name, case.name, text_of(case.input), case.input, truth, metadata, tags, extra)


def _cached_run(case: WorkflowCase) -> Run:
    if not case.has_output:
        return Run(None, "It has no cached output. Run it with `workflow test --save`.")
    if case.is_output_stale:
        return Run(None, "Its input changed after the output was cached. Run it with `workflow test --save`.")
    last = case.last_output
    return Run(last["output"], None, as_name(last.get("date")), as_score(last.get("executionTimeMs")))


def _refusal(case: WorkflowCase) -> Run | None:
    if case.record.get("redacted") and (paths := redaction.unfilled(case.input)):
        return Run(None, f"It was not run, because its input was redacted. Fill in {', '.join(paths)} in {case.file}.")
    return None


def _judging(
    workflow: Workflow,
    trials: Sequence[Trial],
    secrets: redaction.Secrets,
    concurrency: int,
    timeout: float,
    catalog: str | None,
    stack: ExitStack,
) -> tuple[Callable[[], None], dict[str, Scale | None]]:
    """Readies the evaluators, so that a fault in them shows before any case runs."""
    dependencies.depends_on(workflow.evals)
    if not trials:
        return lambda: None, {}
    if paths := evaluators.files_in(workflow.evals):
        loaded = evaluators.load_evaluators(paths, str(workflow.project))
        _report_unmatched(trials, [each.name for each in loaded])
        scales = {each.name: each.scale for each in loaded}
        return lambda: judge_trials(trials, loaded, secrets, concurrency, timeout), scales
    if not any((workflow.evals / name).is_file() for name in _EVAL_WORKFLOWS):
        raise SourceError(
            f"{workflow.name} has no evaluators. Write evaluators.py or evaluators.yml in {workflow.evals}."
        )
    from goldframe.operations.workflows.evaluate_remote import eval_workflow

    remote = stack.enter_context(eval_workflow(workflow.name, catalog, timeout))

    def judge() -> None:
        remote.judge(trials, secrets)
        if names := {name for trial in trials for name, each in trial.judgements.items() if not each.raised}:
            _report_unmatched(trials, sorted(names))

    return judge, {}


def _report_unmatched(trials: Sequence[Trial], names: Sequence[str]) -> None:
    for remark in evaluators.unmatched_ground_truth((trial.case for trial in trials), names):
        log.warning("%s", remark)


def _save(cases: Sequence[WorkflowCase], trials: Sequence[Trial]) -> int:
    """A case whose run failed keeps its last good output, and the verdict on that output."""
    date = timestamp()
    changes: list[tuple[WorkflowCase, dict[str, Any]]] = []
    for case, trial in zip(cases, trials, strict=True):
        if trial.run and trial.error is None:
            verdict = {"output": case_result(trial), "date": date} if trial.is_judged else UNSET
            last_output = cached_output(case.input, trial.output, trial.run.latency_ms, date)
            changes.append((case, {"last_output": last_output, "last_eval": verdict}))
    store.save(changes)
    return len(changes)
