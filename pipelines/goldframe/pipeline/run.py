"""Runs the steps of a pipeline, and keeps its record."""

import glob
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import goldframe
from goldframe.errors import GoldframeError
from goldframe.io import dependencies, files, jsontext
from goldframe.io.dependencies import Dependencies
from goldframe.io.paths import StrPath
from goldframe.pipeline import plan, record
from goldframe.pipeline.file import Pipeline, Step
from goldframe.pipeline.folder import BaseFolder, covers
from goldframe.pipeline.outcome import PipelineRun, StepResult
from goldframe.pipeline.record import Record, StepRecord
from goldframe.pipeline.steps import function_of

log = logging.getLogger(__name__)


def run_pipeline(
    path: StrPath,
    *,
    set: Mapping[str, Any] | None = None,
    force: bool = False,
    dry_run: bool = False,
    check: bool = False,
) -> PipelineRun:
    """Runs the steps of a pipeline whose inputs, options or outputs have changed, up to the first that fails.

    Args:
        path: The pipeline's YAML file. Paths in it are relative to its folder.
        set: Values that override the file's ``vars``.
        force: Run every step. An output that a person edited is still not replaced.
        dry_run: Only say which steps would run, and why.
        check: Run nothing, and fail if an output is stale.

    Returns:
        The result of each step. An error in a step is part of its result, and is not raised.

    Raises:
        SourceError: The file, or its record, cannot be read or has a fault.
        UsageError: ``set`` names a variable that the file does not have.
    """
    settings = {name: os.fspath(each) if isinstance(each, os.PathLike) else each for name, each in (set or {}).items()}
    pipeline = Pipeline(os.fspath(path), settings)
    past = record.load(pipeline.record_path)
    for step in pipeline.steps:
        # What ran as it stands has been checked, and checking it again would import its libraries.
        if step.name not in past.steps or not past.steps[step.name].is_for(step):
            pipeline.arguments(step)
    if check:
        return PipelineRun(list(plan.find_stale(pipeline, past)))
    planned = list(plan.preview(pipeline, past, force))
    if dry_run or all(step.status == "skipped" for step in planned):
        return PipelineRun(planned)
    with files.locked(pipeline.record_path):
        due = [step for step, result in zip(pipeline.steps, planned, strict=True) if result.status != "skipped"]
        done = list(_execute(pipeline, due, force))
    return PipelineRun(done, len(pipeline.steps) - len(done))


def _execute(pipeline: Pipeline, due: Sequence[Step], force: bool) -> Iterator[StepResult]:
    from goldframe.loading.sources import remembering

    # Another run may have finished while this one waited for the lock.
    past = record.load(pipeline.record_path)
    # Gathered over the run, because a step that was put in before another takes its name, and so its entry.
    vouched: dict[str, str] = {}
    uses = [name for step in due for name in pipeline.declared(step, "input")]
    with remembering({os.path.realpath(pipeline.folder.locate(name)) for name in uses if uses.count(name) > 1}):
        for step in pipeline.steps:
            reason = plan.reason_to_run(pipeline, step, past, force)
            if reason is None:
                yield StepResult(step.name, "skipped", "up to date")
                continue
            vouched |= past.vouched(pipeline.folder)
            result = _run_step(pipeline, step, reason, past, Dependencies(vouched, pipeline.folder.path))
            kept = {each.name: past.steps[each.name] for each in pipeline.steps if each.name in past.steps}
            files.write(pipeline.record_path, jsontext.pretty(Record(steps=kept)))
            yield result
            if result.status == "failed":
                return


def _run_step(pipeline: Pipeline, step: Step, reason: str, past: Record, seen: Dependencies) -> StepResult:
    """Runs a step, and enters it in the record."""
    folder = pipeline.folder
    # Hashed first, so that an input which changes during the step makes it run again.
    inputs = {name: folder.fingerprint(name) for name in pipeline.declared(step, "input")}
    outcome, error = None, None
    try:
        with dependencies.keeping(seen):
            outcome = function_of(step.command)(**pipeline.arguments(step))
    except GoldframeError as raised:
        log.error("%s: %s", step.name, raised.message.replace("pass --force", "give the step `force: true`"))
        error = raised
    succeeded = outcome is not None and outcome.passed
    outputs = _outputs(folder, pipeline.declared(step, "output") if succeeded else [], seen)
    inputs = {name: digest for name, digest in inputs.items() if name not in outputs}
    inputs |= _other_inputs(folder, seen, [*inputs, *outputs])
    for earlier in pipeline.steps[: step.index]:
        # A later step's edit of an earlier one's output is no edit by hand.
        shared = past.steps[earlier.name].outputs
        shared |= {name: outputs[name] for name in shared.keys() & outputs.keys()}
    if step.name in past.steps and not succeeded:
        outputs = past.steps[step.name].outputs | outputs
    is_repeatable = seen.is_repeatable and not any("://" in name for name in (*inputs, *outputs))
    past.steps[step.name] = StepRecord(
        step.command, step.recorded_options, goldframe.__version__, succeeded, is_repeatable, inputs, outputs
    )
    return StepResult(step.name, "ran" if succeeded else "failed", reason, outcome, error)


def _outputs(folder: BaseFolder, declared: list[str], seen: Dependencies) -> dict[str, str | None]:
    """The content hashes of the outputs that a step's options name, and of any other file that it wrote."""
    written = (name for name in map(folder.name_of, seen.outputs) if not any(covers(each, name) for each in declared))
    return {name: folder.fingerprint(name) for name in sorted({*declared, *written})}


def _other_inputs(folder: BaseFolder, seen: Dependencies, known: list[str]) -> dict[str, str | None]:
    """What a step looked at besides the paths in its options, such as a schema beside a folder of cases."""
    others = {}
    for name, was_there in sorted((folder.name_of(path), was_there) for path, was_there in seen.inputs.items()):
        is_temporary = was_there and not os.path.lexists(folder.locate(name))
        is_glob_root = any(glob.has_magic(each) and covers(name, each) for each in known)
        if not (is_temporary or is_glob_root or any(covers(each, name) for each in known)):
            others[name] = folder.fingerprint(name)
    return others
