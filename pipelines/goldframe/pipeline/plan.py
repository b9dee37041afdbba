"""Decides which steps of a pipeline must run, by comparing the files with its record."""

from collections.abc import Iterator

from goldframe.pipeline.commands import RUN_USERS_CODE, WRITE_BY_DEFAULT
from goldframe.pipeline.file import Pipeline, Step
from goldframe.pipeline.folder import covers
from goldframe.pipeline.outcome import StepResult
from goldframe.pipeline.record import Record, StepRecord, staleness


def reason_to_run(pipeline: Pipeline, step: Step, past: Record, force: bool) -> str | None:
    """Why a step must run, given the files as they are now. None if it can be skipped."""
    entry = past.steps.get(step.name)
    if force:
        return "--force was given"
    if entry and not entry.repeatable:
        return "it depends on more than its files"
    return _change(pipeline, step, past)


def preview(pipeline: Pipeline, past: Record, force: bool) -> Iterator[StepResult]:
    """What would become of each step, counting the files that earlier steps may change."""
    pending: list[str] = []
    for step in pipeline.steps:
        entry = past.steps.get(step.name)
        reason = reason_to_run(pipeline, step, past, force)
        if entry and not reason:
            used = (*entry.inputs, *entry.outputs)
            touched = (made for made in pending for each in used if covers(each, made) or covers(made, each))
            reason = next((f"an earlier step may change {made}" for made in touched), None)
        if reason:
            pending += [*pipeline.declared(step, "output"), *(entry.outputs if entry else ())]
        yield StepResult(step.name, "would-run" if reason else "skipped", reason or "up to date")


def find_stale(pipeline: Pipeline, past: Record) -> Iterator[StepResult]:
    """Says of each step whether its outputs are stale, for ``--check``."""
    for step in pipeline.steps:
        entry = past.steps.get(step.name)
        reason = _change(pipeline, step, past)
        # A target's answers are what they were on the day. Any other step's outputs should follow from its inputs.
        if entry and not (reason or entry.repeatable or step.command in RUN_USERS_CODE):
            reason = "it depends on more than its files, so only running it can tell"
        if reason and _has_outputs(pipeline, step, entry):
            yield StepResult(step.name, "stale", reason)
        else:
            yield StepResult(step.name, "skipped", "it writes nothing" if reason else "up to date")


def _has_outputs(pipeline: Pipeline, step: Step, entry: StepRecord | None) -> bool:
    """Whether a step wrote a file last time or, if it has no successful run, is meant to."""
    if entry and entry.succeeded:
        return bool(entry.outputs)
    return step.command in WRITE_BY_DEFAULT or bool(pipeline.declared(step, "output"))


def _change(pipeline: Pipeline, step: Step, past: Record) -> str | None:
    return staleness(step, past.steps.get(step.name), pipeline.folder) or _outdated_edit(pipeline, step, past)


def _outdated_edit(pipeline: Pipeline, step: Step, past: Record) -> str | None:
    """Names a later edit of the step's output that has changed or gone. Only making the file afresh takes it back."""
    own, steps = past.steps[step.name], {each.name: each for each in pipeline.steps}
    for name, entry in past.steps.items():
        is_its_edit = entry.edits and not own.edits and entry.outputs.keys() & own.outputs.keys()
        if is_its_edit and (name not in steps or staleness(steps[name], entry, pipeline.folder)):
            return f"the edit of its output by '{name}' is out of date"
    return None
