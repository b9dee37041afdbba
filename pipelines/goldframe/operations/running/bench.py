"""Runs a dataset through a model or a target, scores the outputs and saves a report."""

import logging
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

from goldframe.errors import SourceError, TargetError, UsageError
from goldframe.formats.evaly.bench_report_writer import RunFacts
from goldframe.formats.values import DEFAULT_MODEL
from goldframe.io import files
from goldframe.io.paths import RelativePath, StrPath, as_given
from goldframe.io.text import counted
from goldframe.loading import sources
from goldframe.model.case import Case
from goldframe.model.options import Destination, InputFile, Reading, Source, listed
from goldframe.model.projection import EVERYTHING, Projection
from goldframe.model.tables import Tables
from goldframe.operations.running import plan, stored
from goldframe.operations.running.bench_outcome import Bench, problems_of
from goldframe.operations.running.bench_run import BenchRun
from goldframe.operations.running.builtin.models import BuiltinModels
from goldframe.operations.running.project_files import ProjectFiles, folders_named_in
from goldframe.operations.running.resume import STATE_FOLDER, Fingerprint
from goldframe.operations.running.runner import Trial
from goldframe.operations.running.session import Session, check_report_path, evaluators_key
from goldframe.operations.running.settings import Evaluators, ProjectSettings, ScoringSettings, TargetSettings
from goldframe.operations.running.targets import Target, open_target, target_name, timestamp
from goldframe.operations.verdicts.policy import ALPHA, Policy, Rule

log = logging.getLogger(__name__)


def bench(
    dataset: Source,
    *,
    model: str | Sequence[str] = (),
    output: Destination | None = None,
    target: str | Callable[..., Any] | None = None,
    command: str | None = None,
    model_url: str | None = None,
    prompt_template: InputFile | None = None,
    model_param: Mapping[str, Any] | None = None,
    price: str | Sequence[str] = (),
    evaluators: Evaluators = (),
    score: str | Sequence[str] = (),
    dimensions: str | Sequence[str] = (),
    judge: str | None = None,
    judge_url: str | None = None,
    where: str | None = None,
    limit: int | None = None,
    label: Mapping[str, str | int | float] | None = None,
    repeat: int | None = None,
    concurrency: int | None = None,
    timeout: float | None = None,
    retries: int | None = None,
    rpm: float | None = None,
    retry_failed: Source | None = None,
    check_expected: bool = False,
    no_confirm: bool = False,
    stop_early: bool = False,
    seed: int | None = None,
    rule: Rule | None = None,
    tolerance: float = 0.0,
    alpha: float = ALPHA,
    allow_missing: bool = False,
    max_missing: float = 0.0,
    allow_changed: bool = False,
    dimension: str | Sequence[str] | None = None,
    by: str | Sequence[str] | None = None,
    must_pass: str | None = None,
    max_increase: str | Sequence[str] | None = None,
    restart: bool = False,
    resume: bool = False,
    force: bool = False,
    yes: bool = False,
    confirm: Callable[[], bool] | None = None,
    project: StrPath | None = None,
    **reading: Unpack[Reading],
) -> Bench:
    """Runs each case through a model or a target of your own, scores the outputs, and saves them as a report.

    Options that are left out come from ``[tool.goldframe.bench]`` in the nearest ``pyproject.toml``. Everything is
    checked before the first call. After a crash, the same call goes on where it stopped.

    Args:
        dataset: The cases: a path, a frame, a list of dicts, or tables.
        model: Built-in models, such as ``"openai/gpt-4o-mini"`` or ``"flux-schnell"``. With a target, names that are
            handed to it.
        output: Where the report is saved. By default it goes into ``.goldframe/bench``.
        target: A function of the input, or its name as ``"module:function"``.
        command: A shell command that reads the input as JSON, and prints the output as JSON.
        model_url: The address of an OpenAI-compatible server for the built-in models.
        prompt_template: A Jinja file that makes a built-in model's prompt from the input.
        model_param: Settings for each request to a built-in model, such as ``{"temperature": 0}``.
        price: Dollars for a million tokens in and out, as ``"0.15,0.60"``, or for an image.
        evaluators: Functions, and Python or YAML files of them, that score an output.
        score: Built-in scorers, such as ``"exact_match"``, ``"faithfulness"`` or ``"rubric:tone.md"``.
        dimensions: Dimensions for the judge of images, such as ``"visual_quality"``.
        judge: The model behind the scorers that need one, as ``"PROVIDER/MODEL"``.
        judge_url: The address of an OpenAI-compatible server for the judge.
        where: Runs and checks only the cases that meet this SQL condition.
        limit: Runs and checks only this many cases.
        label: Facts to record in the report, such as ``{"commit": "4f2a"}``.
        repeat: The attempts at each case by each model. The default is 1.
        concurrency: How many calls run at once. The default is 4.
        timeout: The seconds that one call may take. The default is 600.
        retries: How often a failed call is tried again. The default is 5 for built-in models, and else 0.
        rpm: The most calls a minute to the target and the judge together.
        retry_failed: An earlier run. Its results are taken over, and only the calls that gave none are made.
        check_expected: Checks each model against the dataset's expected scores. ``rule``, ``tolerance``, ``alpha``,
            ``allow_missing``, ``max_missing``, ``allow_changed``, ``dimension``, ``by``, ``must_pass`` and
            ``max_increase`` are then as for ``check``.
        no_confirm: Makes no further calls to confirm that a case fell, or to measure noise.
        stop_early: Takes the cases in random order, and stops once the verdict can be predicted.
        seed: Fixes that order.
        restart: Drops the results of an interrupted run.
        resume: Takes over earlier outputs even though the target may have changed since.
        force: Replaces an existing report.
        yes: Allows calls to built-in models and judges that cost money.
        confirm: Asked instead of ``yes``, once the number of calls is logged. False cancels the run.
        project: The folder of the target's code, ``.env`` and ``pyproject.toml``. The default is the working one.
        **reading: How the dataset is read, and what is redacted.

    Returns:
        The mean scores, the calls that failed, the verdict on each model, and the report's ``tables``.

    Raises:
        UsageError: An option makes no sense, or paid calls were not allowed.
        SourceError: The dataset cannot be read or run.
        TargetError: The target or an evaluator cannot be loaded, or a service refuses the key.
        OutputError: The report cannot be written, or would replace a file.
    """
    policy = Policy(
        rule=rule,
        tolerance=tolerance,
        alpha=alpha,
        allow_missing=allow_missing,
        max_missing=max_missing,
        allow_changed=allow_changed,
        dimension=dimension or None,
        by=by or None,
        must_pass=must_pass,
        max_increase=max_increase or None,
    )
    if not check_expected and (stop_early or policy != Policy()):
        raise UsageError("--stop-early and the options of `check` need --check-expected. Add that, or leave them out.")
    if restart and resume:
        raise UsageError("--restart and --resume exclude each other. Keep one.")
    settings = ProjectSettings(project)
    making = settings.target(
        target=target,
        command=command,
        model=model,
        model_url=model_url,
        prompt_template=prompt_template,
        model_param=model_param,
        price=price,
    )
    scoring = settings.scoring(
        evaluators=evaluators, score=score, dimensions=dimensions, judge=judge, judge_url=judge_url
    )
    tables = plan.chosen_cases(
        _read(dataset, reading, is_whole=where is not None or must_pass is not None), where, limit
    )
    earlier = None if retry_failed is None else _read_earlier(retry_failed, reading)
    source, cases = tables.header.source, tables.whole_cases()
    named = plan.model_names(making, tables, earlier)
    models = named or [DEFAULT_MODEL]
    trials = plan.planned_trials(cases, models, _attempts(repeat, earlier), source)
    path = _spare_path(tables.header.name, project) if output is None else output
    inputs: list[StrPath] = [*tables.files, *(each for each in scoring.evaluators if isinstance(each, Path))]
    check_report_path(path, [*inputs, *filter(None, [making.prompt_template])], force=force)

    limits: dict[str, Any] = {"concurrency": concurrency, "timeout": timeout, "retries": retries, "rpm": rpm}
    with Session(settings, making.root, tables, reading, **limits) as session:
        type, builtin_version = _open_target(session, making, named, cases, tables)
        own_code = session.code.files()
        session.load_evaluators(scoring, cases, type)
        unwatched = [*(each for each in inputs if Path(each).resolve() not in own_code), path]
        watched = _watch(session, making, scoring, [*unwatched, *(earlier.files if earlier else ())])
        facts = RunFacts(
            target=session.secrets.redactor.text(_described(making)),
            target_version=builtin_version or (watched.version if watched else None),
            labels=session.labels(label),
        )
        run = BenchRun(session, tables, trials, type, facts, as_given(path))
        checked = None
        if check_expected:
            from goldframe.operations.running.checked_run import CheckedRun

            plan.check_expectations(cases, [each.name for each in session.evaluators], policy, source)
            checked = CheckedRun(run, policy, confirms=not no_confirm)

        # Taking the lock shows that the folder can be written. Another run may have held it, and made the file.
        session.enter_context(files.locked(path))
        check_report_path(path, [], force=force)
        folder = Path(path).parent / ("." if output is None else STATE_FOLDER)
        which = (list(map(os.path.realpath, listed(dataset))), output and Path(path).name, _described(making))
        key = session.results_key(builtin_version)
        session.open_journal(
            folder, which, models, Fingerprint(key, evaluators_key(scoring), watched, making.is_builtin)
        )
        _take_over(session, trials, earlier, facts, restart=restart, resume=resume)
        session.start(trials, extra=checked.most_reruns if checked else 0, yes=yes, confirm=confirm)
        if restart:
            session.journal.discard()
        with session.spending():
            if checked and stop_early:
                checked.run_until_plain(session.journal.seed if seed is None else seed)
            else:
                session.complete(trials)
            if checked:
                # A check that cannot be made says so below, once the report that was paid for is safe.
                with suppress(UsageError, SourceError):
                    checked.confirm()
            if watched and not (resume or making.is_builtin):
                _refuse_mixture(watched.edited_meanwhile(), making)
            files.write_output(path, run.draft.data, force=True)
        session.finish(run.done, "run again" if output is None else "run again with --force")
    problems = list(problems_of(run.done))
    if problems:
        log.info("To make only the calls that failed, run again with --retry-failed %s.", os.fspath(path))
    checks = {name: checked.check(name) for name in models} if checked else {}
    return Bench(os.fspath(path), run.draft.summary, problems, checks, run.draft.tables)


def _read(dataset: Source, reading: Reading, *, is_whole: bool) -> Tables:
    tables = sources.read(dataset, EVERYTHING if is_whole else Projection.of("sources", "cases", "expected"), reading)
    for line in tables.read_as:
        log.info("%s", line)
    return tables.holding("cases")


def _read_earlier(run: Source, reading: Reading) -> Tables:
    """The other options of ``reading`` are about the dataset."""
    redaction: Reading = {"redact": reading.get("redact"), "no_redact": reading.get("no_redact", False)}
    tables = sources.read(run, EVERYTHING, redaction).holding("results")
    if tables.header.holds != "results":
        raise SourceError(f"{tables.header.source} is no report, so --retry-failed finds no results in it.")
    return tables


def _attempts(repeat: int | None, earlier: Tables | None) -> int:
    if repeat is not None:
        return repeat
    return max(earlier.frame("results")["attempt"], default=1) if earlier else 1


def _spare_path(name: str, project: StrPath | None) -> StrPath:
    """A report is saved even when none was asked for, since it was paid for."""
    stem = re.sub(r"\W+", "-", name, flags=re.ASCII)[:60]
    path = str(STATE_FOLDER / f"{stem}-{re.sub('[:.]', '-', timestamp())}.json")
    return path if project is None else RelativePath(os.fspath(project), path)


def _described(making: TargetSettings) -> str:
    """The target as a report names it."""
    if making.function is not None:
        return target_name(making.function)
    return making.command if making.command is not None else "built-in"


def _open_target(
    session: Session, making: TargetSettings, models: Sequence[str], cases: Sequence[Case], dataset: Tables
) -> tuple[str, str | None]:
    """Readies the session's target. Gives the type of the report, and the version of a built-in target."""
    type = dataset.header.type or "text"
    if not making.is_builtin:
        opening = open_target(
            target=making.function,
            command=making.command,
            code=session.code,
            redact=session.secrets.redact,
            timeout=session.timeout,
            models=models,
            pacer=session.pacer,
        )
        session.target = session.enter_context(opening)
        return type, None
    builtin = BuiltinModels(making, session.services)
    plan.check_inputs(cases, dataset.header.source, builtin.check)
    session.target = Target(builtin, session.secrets.redact, session.pacer, is_builtin=True)
    return builtin.image_type(cases) or type, builtin.version


def _watch(
    session: Session, making: TargetSettings, scoring: ScoringSettings, ignoring: list[StrPath]
) -> ProjectFiles | None:
    """The files around the user's code. None where a function was given, whose state no file shows."""
    if callable(making.function) or (
        making.is_builtin and not all(isinstance(each, Path) for each in scoring.evaluators)
    ):
        return None
    folders = [] if making.is_builtin else [making.root, *folders_named_in(making.command or "", making.root)]
    if (file := str(making.function).rpartition(":")[0]).endswith(".py"):
        folders.append((making.root / file).parent)
    return ProjectFiles(folders, session.code, ignoring=ignoring)


def _refuse_mixture(edited: Sequence[str], making: TargetSettings) -> None:
    """A function's modules are loaded once, but a command's are read for each call, as any prompt may be."""
    for path in edited:
        if making.command is not None or not path.endswith(".py"):
            raise TargetError(
                f"{os.path.relpath(path)} changed during the run, so the outputs may come from two versions of the "
                "target. Run again to start afresh, or pass --resume to keep them."
            )


def _take_over(
    session: Session, trials: Sequence[Trial], earlier: Tables | None, facts: RunFacts, *, restart: bool, resume: bool
) -> None:
    """Fills in the results of a report and of the journal, as far as they are surely this target's."""
    if earlier:
        said = stored.facts_of(earlier)
        now = {"target": facts.target, "target_version": facts.target_version}
        if not resume and any(said.get(key) not in (None, value) for key, value in now.items()):
            raise UsageError(
                f"The target, its code or its prompts have changed since {earlier.header.source} was made, so the new "
                "report would mix two versions. Run without --retry-failed, or pass --resume if the outputs still hold."
            )
        stored.reuse(earlier, trials, session.evaluators)
    if not restart and (doubt := session.journal.take_over(despite_changes=resume)):
        log.warning("An interrupted run left outputs, but %s, so this starts again. --resume would keep them.", doubt)
    session.restore(trials)
    if kept := sum(trial.run is not None for trial in trials):
        advice = "" if earlier else "; --restart drops them"
        log.info("Resuming with %s from an earlier run%s.", counted(kept, "output"), advice)
