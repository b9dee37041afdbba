"""Scores the outputs that a report, a table or traces already hold."""

import logging
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import msgspec

from goldframe.errors import SourceError
from goldframe.formats.evaly.bench_report_writer import RunFacts
from goldframe.io import files
from goldframe.io.paths import StrPath, as_given
from goldframe.io.text import counted
from goldframe.loading import sources
from goldframe.model.options import Destination, Reading, Source, listed
from goldframe.model.projection import EVERYTHING
from goldframe.model.tables import Tables
from goldframe.operations.running import plan, report, stored
from goldframe.operations.running.bench_outcome import Bench, problems_of
from goldframe.operations.running.resume import STATE_FOLDER, Fingerprint
from goldframe.operations.running.session import Session, check_report_path, evaluators_key
from goldframe.operations.running.settings import Evaluators, ProjectSettings

log = logging.getLogger(__name__)

# The `source` of the tables where no report is saved.
UNSAVED_NAME = "scored"


def score(
    run: Source,
    *,
    output: Destination | None = None,
    evaluators: Evaluators = (),
    score: str | Sequence[str] = (),
    dimensions: str | Sequence[str] = (),
    judge: str | None = None,
    judge_url: str | None = None,
    where: str | None = None,
    limit: int | None = None,
    label: Mapping[str, str | int | float] | None = None,
    concurrency: int | None = None,
    timeout: float | None = None,
    retries: int | None = None,
    rpm: float | None = None,
    force: bool = False,
    yes: bool = False,
    confirm: Callable[[], bool] | None = None,
    project: StrPath | None = None,
    **reading: Unpack[Reading],
) -> Bench:
    """Scores the outputs that a run already holds, without calling any target.

    The result holds the new scores alone. An output that redaction changed is not judged, and counts as a problem.

    Args:
        run: A report, traces, or a table or frame with an output column.
        output: Where to save the report. Without it nothing is saved.
        evaluators: Functions, and Python or YAML files of them, that score an output.
        score: Built-in scorers, such as ``"exact_match"``, ``"faithfulness"`` or ``"rubric:tone.md"``.
        where: Scores only the cases that meet this SQL condition.
        limit: Scores only this many cases.
        **reading: How the run is read, and what is redacted. The other options are as for ``bench``.

    Returns:
        The mean scores, the outputs that could not be scored, and the ``tables`` of the new report.

    Raises:
        UsageError: An option makes no sense, or paid calls were not allowed.
        SourceError: The run cannot be read, or holds no output.
        TargetError: An evaluator cannot be loaded, or the judge refuses the key.
        OutputError: The report cannot be written, or would replace a file.
    """
    settings = ProjectSettings(project)
    scoring = settings.scoring(
        evaluators=evaluators, score=score, dimensions=dimensions, judge=judge, judge_url=judge_url
    )
    whole = sources.read(run, EVERYTHING, reading).holding("results", "traces")
    for line in whole.read_as:
        log.info("%s", line)
    tables = plan.chosen_cases(whole, where, limit)
    header, trials = tables.header, stored.stored_trials(tables)
    answered = [trial for trial in trials if trial.error is None]
    if not answered:
        raise SourceError(f"{header.source} holds no output to score. Make some with `goldframe bench`.")
    cases = list({id(trial.case): trial.case for trial in answered}.values())
    if lacking := len(trials) - len(answered) + tables.count() - len({id(trial.case) for trial in trials}):
        log.warning("%s has no output for %s, which cannot be scored.", header.source, counted(lacking, "result"))
    type = header.type or "text"
    if output is not None:
        check_report_path(
            output, [*tables.files, *(each for each in scoring.evaluators if isinstance(each, Path))], force=force
        )

    limits: dict[str, Any] = {"concurrency": concurrency, "timeout": timeout, "retries": retries, "rpm": rpm}
    with Session(settings, settings.code_folder(bool(evaluators)), tables, reading, **limits) as session:
        session.load_evaluators(scoring, cases, type)
        if output is not None:
            session.enter_context(files.locked(output))
            check_report_path(output, [], force=force)
        # A judge's scores are worth keeping through a crash. Otherwise nothing is left behind.
        is_kept = bool(session.services.judged)
        folder = (
            settings.folder / STATE_FOLDER if is_kept else Path(session.enter_context(tempfile.TemporaryDirectory()))
        )
        fingerprint = Fingerprint(session.results_key(None), evaluators_key(scoring), None, is_builtin=True)
        which = ("score", list(map(os.path.realpath, listed(run))), output and os.path.realpath(output))
        session.open_journal(folder, which, {trial.model for trial in answered}, fingerprint)
        session.journal.take_over(despite_changes=False)
        session.restore(answered)
        session.start(answered, extra=0, yes=yes, confirm=confirm)
        with session.spending():
            session.complete(answered)
            facts = _facts(tables, session.labels(label))
            document = report.report_document(
                trials, session.evaluators, name=header.name, type=type, facts=facts, dataset=header
            )
            draft = report.Draft(document, UNSAVED_NAME if output is None else as_given(output))
            if output is not None:
                files.write_output(output, draft.data, force=True)
        session.finish(answered, "run again")
    return Bench(
        None if output is None else os.fspath(output), draft.summary, list(problems_of(answered)), {}, draft.tables
    )


def _facts(run: Tables, labels: dict[str, str]) -> RunFacts:
    """The outputs are still those of the run's target, and it still lacks the cases that an early stop left out."""
    said = run.header.extra_keys
    kept = {
        key: said[key]
        for key in ("target", "target_version", "labels", "seed", "stopped_early", "unfinished")
        if key in said
    }
    try:
        facts = msgspec.convert(kept, RunFacts)
    except msgspec.ValidationError:  # Another tool uses one of these keys in its own way.
        facts = RunFacts()
    facts.labels |= labels
    return facts
