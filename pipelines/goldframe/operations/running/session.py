"""What ``bench`` and ``score`` share: the evaluators, the leave to spend, the journal and the report."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import TypeVar

from goldframe.errors import OutputError, UsageError
from goldframe.io import dependencies, files
from goldframe.io.paths import StrPath
from goldframe.io.redaction import Secrets
from goldframe.io.text import counted
from goldframe.model.case import Case
from goldframe.model.options import Reading
from goldframe.model.tables import Tables
from goldframe.operations.running import calls
from goldframe.operations.running.builtin.context import Services
from goldframe.operations.running.builtin.evaluators import builtin_evaluators
from goldframe.operations.running.builtin.pictures import Pictures
from goldframe.operations.running.builtin.rubrics import default_dimensions
from goldframe.operations.running.evaluators import Evaluator, PythonEvaluator, load_evaluators, unmatched_ground_truth
from goldframe.operations.running.journal import key_of
from goldframe.operations.running.pacing import Pacer
from goldframe.operations.running.report import check_name
from goldframe.operations.running.resume import Fingerprint, Resume, resuming
from goldframe.operations.running.runner import Scoring, Trial, run_trials
from goldframe.operations.running.settings import ProjectSettings, ScoringSettings
from goldframe.operations.running.targets import Target
from goldframe.operations.running.user_code import ProjectCode

log = logging.getLogger(__name__)

IMAGE_TYPES = ("text2img", "img2img")

Number = TypeVar("Number", int, float)


class Session(ExitStack):
    """One run, from its checks to its last call. Leaving it closes the clients, the journal and the user's code.

    Use it in this order: set ``target`` if there is one, ``load_evaluators``, ``open_journal``, ``start``, and then
    ``complete`` as often as needed.
    """

    def __init__(
        self,
        project: ProjectSettings,
        root: Path,
        source: Tables,
        reading: Reading,
        *,
        concurrency: int | None,
        timeout: float | None,
        retries: int | None,
        rpm: float | None,
    ) -> None:
        super().__init__()
        table = project.table
        self.concurrency = _first_given(concurrency, table.concurrency, calls.CONCURRENCY)
        self.timeout = _first_given(timeout, table.timeout, calls.TIMEOUT)
        calls.check_limits(self.concurrency, self.timeout)
        self.pacer = Pacer(table.retries if retries is None else retries, table.rpm if rpm is None else rpm)
        self.secrets = Secrets(reading)
        self.code = self.enter_context(ProjectCode(root))
        folders = [*dict.fromkeys(Path(file).parent for file in source.files[:1]), project.folder]
        pictures = self.enter_context(closing(Pictures(folders, self.timeout)))
        self.services = Services(project.variables, self.secrets, self.pacer, pictures, self.timeout, self)
        self.target: Target | None = None
        self.evaluators: list[Evaluator] = []
        self.journal: Resume
        self._redaction = (list(reading.get("redact") or ()), bool(reading.get("no_redact")))
        self._has_called = False
        dependencies.unrepeatable()

    def load_evaluators(self, settings: ScoringSettings, cases: Sequence[Case], type: str) -> None:
        """Readies the user's evaluators and the built-in ones. An image dataset with neither gets evaly's judge."""
        names = settings.names
        if not (names or settings.evaluators):
            if type not in IMAGE_TYPES:
                raise UsageError(
                    "Nothing would score the outputs. Pass --score exact_match, or --evaluators FILE, or add to "
                    'pyproject.toml:\n\n[tool.goldframe.bench]\nevaluators = "evaluators.py"'
                )
            names = default_dimensions(cases, are_edits=type == "img2img")
        builtin = builtin_evaluators(
            names,
            cases,
            judge=settings.judge,
            judge_url=settings.judge_url,
            are_images=type in IMAGE_TYPES,
            services=self.services,
        )
        self.evaluators = load_evaluators([*builtin, *settings.evaluators], self.code)
        for remark in unmatched_ground_truth(cases, [each.name for each in self.evaluators]):
            log.warning("%s", remark)

    def open_journal(self, folder: Path, run: object, models: Iterable[str], fingerprint: Fingerprint) -> None:
        """Waits for any other process that makes the same run."""
        self.journal = self.enter_context(resuming(folder, run, models, fingerprint, self.evaluators))

    def results_key(self, target_version: str | None) -> str:
        """What stored outputs depend on for certain."""
        return key_of(target_version, self._redaction)

    def labels(self, given: Mapping[str, object] | None) -> dict[str, str]:
        """The user's labels as a report may hold them."""
        labels: dict[str, str] = self.secrets.redactor.value({key: str(value) for key, value in (given or {}).items()})
        return labels

    def restore(self, trials: Sequence[Trial]) -> None:
        """Takes over kept results. An output that redaction changed is of use only if nothing is left to judge it."""
        self.journal.restore(trials)
        for trial in trials if self.target else ():
            if trial.run and len(trial.judgements) < len(self.evaluators) and not trial.is_whole:
                trial.run, trial.judgements = None, {}

    def start(self, trials: Sequence[Trial], *, extra: int, yes: bool, confirm: Callable[[], bool] | None) -> None:
        """Says how many calls there will be, and gets leave to make them. ``extra`` counts possible reruns."""
        runs = sum(trial.run is None for trial in trials)
        judged = [trial for trial in trials if trial.run is None or trial.error is None]
        functions = [each for each in self.evaluators if isinstance(each, PythonEvaluator)]
        left = Counter(each.name for trial in judged for each in functions if each.name not in trial.judgements)
        own = sum(left[each.name] for each in functions if not each.is_builtin)
        by_judge = sum(left[name] for name in self.services.judged)
        planned = [
            (runs, "the target", self.target),
            (own, "Python evaluators", own),
            (by_judge, "the judge", by_judge),
        ]
        if parts := [(count, callee) for count, callee, is_shown in planned if is_shown]:
            first, *rest = parts
            clauses = [f"{counted(first[0], 'call')} to {first[1]}", *(f"{n:,} to {callee}" for n, callee in rest)]
            log.info("This makes %s.", " and ".join(clauses))
        if extra:
            more = f"Confirming a fall may take up to {counted(extra, 'more call')} to the target, each scored as well"
            log.info("%s; --no-confirm makes none.", more)
        if not yes and confirm and not confirm():
            raise UsageError("Cancelled. No call was made.")
        if not yes and not confirm and self.services.paid and (runs or by_judge or extra):
            paid = " and ".join(dict.fromkeys(self.services.paid))
            raise UsageError(f"Calls to {paid} cost money, and none was made. Pass --yes to make them.")

    def complete(self, trials: Sequence[Trial]) -> None:
        """Makes the calls that these trials still lack."""
        builtin = {each.name for each in self.evaluators if isinstance(each, PythonEvaluator) and each.is_builtin}
        instant = builtin - set(self.services.judged)
        scoring = Scoring(self.evaluators, self.secrets, self.timeout, self.pacer, self.journal.keep_judgement, instant)

        def keep_and_judge(trial: Trial) -> None:
            self.journal.keep_run(trial)
            scoring.judge_fresh(trial)

        # The first case goes alone, so that a refused key costs one call, and the judge's shows before the rest.
        unfinished = (
            trial for trial in trials if trial.run is None or {*self.services.judged} - trial.judgements.keys()
        )
        first = list(islice(unfinished, 1)) if self.services.is_used and not self._has_called else []
        self._has_called |= bool(first)
        for batch, concurrency in ((first, 1), (trials, self.concurrency)):
            if self.target:
                run_trials(batch, self.target, concurrency, keep_and_judge)
            scoring.judge_all(batch, concurrency)

    @contextmanager
    def spending(self) -> Iterator[None]:
        """Covers the calls and the writing of the report. Whatever stops it, the finished results are kept."""
        self.journal.begin()
        try:
            yield
        except BaseException:
            if self.journal.has_results:
                log.info("Finished results are kept. Run the same command again to go on from there.")
            raise
        finally:
            self.pacer.close()

    def finish(self, trials: Sequence[Trial], again: str) -> None:
        """Removes the journal, unless an evaluator scored nothing: it can then be fixed without paying twice."""
        answered = [trial for trial in trials if trial.error is None]
        for each in self.evaluators if answered else ():
            if not any(trial.judgements[each.name].applies for trial in answered):
                reason = answered[0].judgements[each.name].reasoning or ""
                log.warning("%s", f"'{each.name}' applied to no output. {reason}".strip())
        names = [each.name for each in self.evaluators if self.target and answered]
        broken = next((name for name in names if all(trial.judgements[name].is_unscored for trial in answered)), None)
        if broken:
            log.warning("'%s' scored nothing. The outputs are kept: fix it and %s to score them.", broken, again)
        else:
            self.journal.discard()
        self.secrets.announce()


def evaluators_key(settings: ScoringSettings) -> str:
    """A hash of the evaluators' files."""
    return key_of([files.file_hash(each) for each in settings.evaluators if isinstance(each, Path)])


def check_report_path(path: StrPath, inputs: Iterable[StrPath], *, force: bool) -> None:
    """A finished report was paid for. Only --force replaces it, or the pipeline that wrote it."""
    check_name(path)
    files.check_output(path, force=True, inputs=inputs)
    old = Path(path)
    if old.exists() and not old.is_file():
        raise OutputError(f"Cannot write {path}: it is a device. Name a file.")
    if old.exists() and old.stat().st_size and not force and files.file_hash(old) != dependencies.vouched(path):
        raise OutputError(f"{path} already exists. Choose another output, or pass --force to replace it.")


def _first_given(*values: Number | None) -> Number:
    return next(value for value in values if value is not None)
