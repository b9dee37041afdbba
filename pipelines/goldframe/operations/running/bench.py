"""``goldframe bench``: runs a dataset through a target, scores the outputs and saves a report."""

import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Unpack

from goldframe.errors import OutputError, SourceError, UsageError, suggest
from goldframe.io import files, jsontext, redaction
from goldframe.io.text import counted
from goldframe.loading import sources
from goldframe.model.case import Case
from goldframe.model.options import Destination, Reading, Source, Sources, listed
from goldframe.model.outcome import Outcome
from goldframe.model.projection import Projection
from goldframe.model.tables import Header, Tables
from goldframe.operations.running import calls, resume
from goldframe.operations.running.bench_outcome import Bench, Problem, problems_of
from goldframe.operations.running.evaluators import Evaluator, PythonEvaluator, load_evaluators, unmatched_ground_truth
from goldframe.operations.running.report import check_name, common_scale, report_document
from goldframe.operations.running.runner import Scoring, Trial, run_trials
from goldframe.operations.running.settings import bench_settings
from goldframe.operations.running.targets import open_target, timestamp

log = logging.getLogger(__name__)

STATE = Path(".goldframe", "bench")
UNNAMED_MODEL = "default"
MAX_CALLS = 1_000_000


def bench(
    dataset: Source,
    *,
    model: Sequence[str] = (),
    output: Destination | None = None,
    target: str | None = None,
    command: str | None = None,
    evaluators: Sources = (),
    repeat: int = 1,
    concurrency: int = calls.CONCURRENCY,
    timeout: float = calls.TIMEOUT,
    check_expected: bool = False,
    restart: bool = False,
    force: bool = False,
    confirm: Callable[[], bool] | None = None,
    **reading: Unpack[Reading],
) -> Bench:
    """Runs every case ``repeat`` times through each model, and saves the scored outputs as a report.

    ``confirm`` is asked once everything has been checked and the number of calls logged. After a crash, the same
    call goes on where it stopped, unless ``restart`` is set.
    """
    calls.check_limits(concurrency, timeout)
    settings = bench_settings(target, command, listed(evaluators))
    tables = sources.read(dataset, Projection.of("sources", "cases", "expected"), reading)
    header, cases = tables.header, tables.whole_cases()
    named = _models(model, header)
    models = named or [UNNAMED_MODEL]
    trials = _trials(cases, models, repeat, header)
    secrets = redaction.Secrets(reading)
    path = _spare_path(header) if output is None else os.fspath(output)
    _check_output(path, [header.source, *settings.evaluators], force)
    with ExitStack() as stack:
        running = open_target(
            target=settings.target,
            command=settings.command,
            redact=secrets.redact,
            timeout=timeout,
            models=named,
            root=settings.root,
        )
        runner = stack.enter_context(running)
        target_code = resume.target_fingerprint(settings, reading)
        judges = load_evaluators(settings.evaluators, settings.root)
        _check_names(cases, [judge.name for judge in judges], header, check_expected)

        # Taking the lock shows that the folder can be written. Another run may have held it, and made the file.
        stack.enter_context(files.locked(path))
        _check_output(path, [], force)
        folder = STATE if output is None else Path(path).parent / STATE
        run = (os.path.realpath(dataset), output and Path(path).name, settings.target, settings.command)
        kept = stack.enter_context(
            resume.resuming(folder, run, models, target_code, resume.evaluators_fingerprint(settings))
        )
        _prepare(trials, judges, kept, restart, confirm)
        with _resumable():
            run_trials(trials, runner, concurrency, kept.keep_run)
            Scoring(judges, secrets, timeout, keep=kept.keep_judgement).judge_all(trials, concurrency)
            report = _report(trials, judges, header)
            files.write(path, jsontext.pretty(report))
        problems = list(problems_of(trials))
        if broken := _broken_evaluator(trials, problems):
            again = "run again" if output is None else "run again with --force"
            log.warning("'%s' scored nothing. The outputs are kept: fix it and %s to score them.", broken, again)
        else:
            kept.discard()
    secrets.announce()
    return Bench(path, report["summary"], problems, _checks(tables, path, models) if check_expected else {})


def _checks(golden: Tables, report: str, models: Sequence[str]) -> dict[str, Outcome]:
    from goldframe.operations.verdicts.check import check_against

    return {name: check_against(golden, report, model=name) for name in models}


def _models(asked: Sequence[str], header: Header) -> list[str]:
    models = list(dict.fromkeys([asked] if isinstance(asked, str) else asked))
    if not all(name.strip() and name.isprintable() for name in models):
        raise UsageError("A model's name is blank, or holds a control character.")
    usual = (header.extra or {}).get("source_model")
    return models or ([usual] if isinstance(usual, str) and usual not in ("", UNNAMED_MODEL) else [])


def _trials(cases: Sequence[Case], models: Sequence[str], repeat: int, header: Header) -> list[Trial]:
    if not cases:
        raise SourceError(f"{header.source} has no cases to run. Add one with `goldframe dataset add`.")
    if not 1 <= len(cases) * len(models) * repeat <= MAX_CALLS:
        raise UsageError(f"--repeat must be at least 1, and one bench makes at most {MAX_CALLS:,} calls.")
    for case in cases:
        fault = "the input is empty" if _is_blank(case.input) else None
        if redaction.unfilled(case.input):
            fault = "the input holds a redacted value"
        if fault:
            place = f"case {case.name}" if case.name else f"item {case.position}"
            raise SourceError(f"{header.source}, {place}: {fault}. Fill it in, or remove the case.")
    return [Trial(case, name, attempt) for case in cases for name in models for attempt in range(1, repeat + 1)]


def _is_blank(input: Any) -> bool:
    """A workflow may take ``{}``, but no case means to send an empty prompt."""
    values = input.values() if isinstance(input, dict) and input else [input]
    return all(value is None or (isinstance(value, str) and not value.strip()) for value in values)


def _spare_path(header: Header) -> str:
    """A report is saved even when none was asked for, since it was paid for."""
    stem = re.sub(r"\W+", "-", header.name, flags=re.ASCII)[:60]
    return str(STATE / f"{stem}-{re.sub('[:.]', '-', timestamp())}.json")


def _check_output(path: str, inputs: Sequence[str | Path], force: bool) -> None:
    check_name(path)
    files.refuse_input(path, inputs)
    if Path(path).exists() and not Path(path).is_file():
        raise OutputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    if Path(path).exists() and not force:
        raise OutputError(f"{path} already exists. Choose another output, or pass --force to replace it.")


def _check_names(cases: Sequence[Case], names: Sequence[str], header: Header, check_expected: bool) -> None:
    for remark in unmatched_ground_truth(cases, names):
        log.warning("%s", remark)
    if not check_expected:
        return
    expected = dict.fromkeys(name for case in cases for name in case.expected or ())
    if not expected:
        raise SourceError(f"{header.source} has no expected scores, so --check-expected would check nothing.")
    for name in expected:
        if name not in (*names, "overall"):
            raise SourceError(f"{header.source} expects '{name}', which no evaluator scores. {suggest(name, names)}")


def _prepare(
    trials: Sequence[Trial],
    judges: Sequence[Evaluator],
    kept: resume.Resume,
    restart: bool,
    confirm: Callable[[], bool] | None,
) -> None:
    """Takes over earlier results, says how many calls are left, and asks whether to make them."""
    paid = [judge.name for judge in judges if isinstance(judge, PythonEvaluator)]
    if not restart:
        kept.restore(trials, paid)
    runs = sum(trial.run is None for trial in trials)
    if runs < len(trials):
        log.info("Resuming with %s from an earlier run; --restart drops them.", counted(len(trials) - runs, "output"))
    judgements = len(trials) * len(paid) - sum(len(trial.judgements) for trial in trials)
    log.info("This makes %s to the target and %s to Python evaluators.", counted(runs, "call"), judgements)
    if confirm and not confirm():
        raise UsageError("Cancelled. No call was made.")
    if restart:
        kept.discard()


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except BaseException:
        log.info("Finished results are kept. Run the same command again to go on from there.")
        raise


def _report(trials: Sequence[Trial], judges: Sequence[Evaluator], header: Header) -> dict[str, Any]:
    usual = None if header.scale_min is None or header.scale_max is None else (header.scale_min, header.scale_max)
    scale = common_scale(trials, {judge.name: judge.scale for judge in judges}, usual)
    if scale is None:
        log.info(
            "There is no `overall`, since the dimensions share no known scale. An evaluator can state its `scale`."
        )
    return report_document(trials, judges, name=header.name, type=header.type or "text", usual_scale=usual)


def _broken_evaluator(trials: Sequence[Trial], problems: Sequence[Problem]) -> str | None:
    answered = sum(trial.error is None for trial in trials)
    failures = Counter(problem.evaluator for problem in problems if problem.evaluator)
    return next((name for name, count in failures.items() if count == answered), None)
