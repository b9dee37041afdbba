"""``run``."""

import glob
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path, PurePath
from typing import Any, Literal

import goldframe
from goldframe.errors import GoldframeError
from goldframe.io import dependencies, files, jsontext
from goldframe.io.paths import StrPath
from goldframe.io.text import counted
from goldframe.model.options import listed
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.pipeline import record
from goldframe.pipeline.file import Pipeline, Step
from goldframe.pipeline.record import Entry, Record, fingerprint, relative, staleness
from goldframe.pipeline.steps import function_of, options_of

log = logging.getLogger(__name__)

Status = Literal["ran", "skipped", "failed", "would-run", "stale"]


@dataclass(frozen=True)
class StepResult:
    """``outcome`` is what the step's function returned, and ``error`` what it raised."""

    name: str
    status: Status
    reason: str
    outcome: Outcome | None = None
    error: GoldframeError | None = None

    def describe(self) -> Iterator[Block]:
        is_bad = self.status in ("failed", "stale")
        tone: Any = "bad" if is_bad else "dim" if self.status == "skipped" else "title"
        yield Line(f"[{self.status}] {self.name}: {self.reason}", tone)
        if self.outcome:
            yield from self.outcome.describe()


@dataclass(frozen=True)
class PipelineRun(Outcome):
    steps: Sequence[StepResult]
    not_reached: int = 0

    @property
    def passed(self) -> bool:
        return all(step.status not in ("failed", "stale") for step in self.steps)

    @property
    def exit_code(self) -> int:
        last = self.steps[-1]
        if last.status == "failed":
            return last.outcome.exit_code if last.outcome else 2
        return super().exit_code

    def to_json(self) -> Any:
        steps = [
            {"name": step.name, "status": step.status, "reason": step.reason}
            | ({"result": step.outcome.to_json()} if step.outcome else {})
            | ({"error": str(step.error)} if step.error else {})
            for step in self.steps
        ]
        return {"passed": self.passed, "steps": steps}

    def describe(self) -> Iterator[Block]:
        for step in self.steps:
            yield from step.describe()
        statuses = [step.status for step in self.steps] + ["not reached"] * self.not_reached
        tally = ", ".join(f"{statuses.count(status)} {status}" for status in dict.fromkeys(statuses))
        yield Line(f"{counted(len(statuses), 'step')}: {tally}.", "good" if self.passed else "bad")


def run_pipeline(
    path: StrPath,
    *,
    set: Mapping[str, Any] | None = None,
    force: bool = False,
    dry_run: bool = False,
    check: bool = False,
) -> PipelineRun:
    """Runs the steps whose inputs, options or outputs have changed, and stops at the first that fails.

    ``dry_run`` only says what would run, and ``check`` fails where an output is stale. The working directory is
    the pipeline's folder until this returns.
    """
    pipeline = Pipeline(os.fspath(path), set or {})
    with chdir(Path(path).parent):
        record_path = record.path_of(pipeline.path)
        past = record.load(record_path)
        for step in pipeline.steps:
            # What ran as it stands has been checked, and checking it again would import its libraries.
            if step.name not in past.steps or not past.steps[step.name].is_for(step):
                pipeline.arguments(step)
        if check:
            return PipelineRun(list(_stale(pipeline, past)))
        plan = list(_plan(pipeline, past, force))
        if dry_run or all(step.status == "skipped" for step in plan):
            return PipelineRun(plan)
        with files.locked(record_path):
            due = [step for step, planned in zip(pipeline.steps, plan, strict=True) if planned.status != "skipped"]
            done = list(_execute(pipeline, due, record_path, force))
    return PipelineRun(done, len(pipeline.steps) - len(done))


def _reason(pipeline: Pipeline, step: Step, past: Record, force: bool) -> str | None:
    entry = past.steps.get(step.name)
    if force:
        return "--force was given"
    if entry and not entry.repeatable:
        return "it depends on more than its files"
    return staleness(step, entry) or _outdated_edit(pipeline, step, past)


def _outdated_edit(pipeline: Pipeline, step: Step, past: Record) -> str | None:
    """An edit cannot be taken back, so where one has changed or gone, the step that made the file starts it afresh."""
    own, steps = past.steps[step.name], {each.name: each for each in pipeline.steps}
    for name, entry in past.steps.items():
        is_its_edit = entry.edits and not own.edits and entry.outputs.keys() & own.outputs.keys()
        if is_its_edit and (name not in steps or staleness(steps[name], entry)):
            return f"the edit of its output by '{name}' is out of date"
    return None


def _plan(pipeline: Pipeline, past: Record, force: bool) -> Iterator[StepResult]:
    pending: list[str] = []
    for step in pipeline.steps:
        entry = past.steps.get(step.name)
        reason = _reason(pipeline, step, past, force)
        if entry and not reason:
            touched = (
                made
                for made in pending
                for used in (*entry.inputs, *entry.outputs)
                if _covers(used, made) or _covers(made, used)
            )
            reason = next((f"an earlier step may change {made}" for made in touched), None)
        if reason:
            pending += [*_declared(pipeline, step, "output"), *(entry.outputs if entry else ())]
        yield StepResult(step.name, "would-run" if reason else "skipped", reason or "up to date")


def _stale(pipeline: Pipeline, past: Record) -> Iterator[StepResult]:
    for step in pipeline.steps:
        entry = past.steps.get(step.name)
        reason = staleness(step, entry) or _outdated_edit(pipeline, step, past)
        if reason and (entry.outputs if entry and entry.succeeded else _may_write(pipeline, step)):
            yield StepResult(step.name, "stale", reason)
        else:
            yield StepResult(step.name, "skipped", "it writes nothing" if reason else "up to date")


def _may_write(pipeline: Pipeline, step: Step) -> bool:
    by_default = ("dataset create", "dataset split", "workflow dataset generate", "workflow dataset migrate")
    return step.command in by_default or bool(_declared(pipeline, step, "output"))


def _execute(pipeline: Pipeline, due: Sequence[Step], record_path: str, force: bool) -> Iterator[StepResult]:
    from goldframe.loading.sources import remembering

    # Another run may have finished while this one waited for the lock.
    past = record.load(record_path)
    # Gathered over the run, because a step that was put in before another takes its name, and so its entry.
    vouched: dict[str, str] = {}
    uses = [path for step in due for path in _declared(pipeline, step, "input")]
    with remembering({os.path.realpath(path) for path in uses if uses.count(path) > 1}):
        for step in pipeline.steps:
            reason = _reason(pipeline, step, past, force)
            if reason is None:
                yield StepResult(step.name, "skipped", "up to date")
                continue
            vouched |= past.vouched()
            result = _run_step(pipeline, step, reason, past, dependencies.Dependencies(vouched))
            names = [each.name for each in pipeline.steps]
            kept = {name: past.steps[name] for name in names if name in past.steps}
            files.write(record_path, jsontext.pretty(Record(steps=kept)))
            yield result
            if result.status == "failed":
                return


def _run_step(pipeline: Pipeline, step: Step, reason: str, past: Record, seen: dependencies.Dependencies) -> StepResult:
    """Runs a step, and enters it in the record."""
    # Hashed first, so that an input which changes during the step makes it run again.
    inputs = {path: fingerprint(path) for path in _declared(pipeline, step, "input")}
    outcome, error = None, None
    try:
        with dependencies.keeping(seen):
            outcome = function_of(step.command)(**pipeline.arguments(step))
    except GoldframeError as raised:
        log.error("%s: %s", step.name, raised.message.replace("pass --force", "give the step `force: true`"))
        error = raised
    succeeded = outcome is not None and outcome.passed
    outputs = _outputs(_declared(pipeline, step, "output") if succeeded else [], seen)
    inputs = {path: digest for path, digest in inputs.items() if path not in outputs}
    inputs |= _other_inputs(seen, [*inputs, *outputs])
    for earlier in pipeline.steps[: step.index]:
        # A later step's edit of an earlier one's output is no edit by hand.
        shared = past.steps[earlier.name].outputs
        shared |= {path: outputs[path] for path in shared.keys() & outputs.keys()}
    if step.name in past.steps and not succeeded:
        outputs = past.steps[step.name].outputs | outputs
    is_repeatable = seen.is_repeatable and not any("://" in path for path in (*inputs, *outputs))
    past.steps[step.name] = Entry(
        step.command, step.options, goldframe.__version__, succeeded, is_repeatable, inputs, outputs
    )
    return StepResult(step.name, "ran" if succeeded else "failed", reason, outcome, error)


def _outputs(declared: list[str], seen: dependencies.Dependencies) -> dict[str, str | None]:
    written = (path for path in map(relative, seen.outputs) if not any(_covers(outer, path) for outer in declared))
    return {path: fingerprint(path) for path in sorted({*declared, *written})}


def _other_inputs(seen: dependencies.Dependencies, known: list[str]) -> dict[str, str | None]:
    """What a step looked at besides the paths in its options, such as a schema beside a folder of cases."""
    others = {}
    for path, was_there in sorted((relative(path), was_there) for path, was_there in seen.inputs.items()):
        is_temporary = was_there and not os.path.lexists(path)
        is_glob_root = any(glob.has_magic(each) and _covers(path, each) for each in known)
        if not (is_temporary or is_glob_root or any(_covers(each, path) for each in known)):
            others[path] = fingerprint(path)
    return others


def _declared(pipeline: Pipeline, step: Step, role: str) -> list[str]:
    arguments = pipeline.arguments(step)
    keywords = [option.keyword for option in options_of(step.command).values() if option.role == role]
    return [relative(path) for keyword in keywords for path in listed(arguments.get(keyword) or ())]


def _covers(outer: str, path: str) -> bool:
    """Whether a file, folder or glob takes in a path."""
    return PurePath(path).is_relative_to(outer) or fnmatch(path, outer)
