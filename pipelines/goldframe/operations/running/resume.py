"""Decides which results of an interrupted run still hold: those of the same target, model and case."""

import os
import secrets
import threading
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from goldframe.io import files
from goldframe.operations.running.evaluators import Evaluator, PythonEvaluator
from goldframe.operations.running.journal import Journal, key_of, open_journal
from goldframe.operations.running.judgement import Judgement
from goldframe.operations.running.project_files import MAX_FILES, ProjectFiles, Signatures
from goldframe.operations.running.runner import Trial
from goldframe.operations.running.targets import TargetResult

STATE_FOLDER = Path(".goldframe", "bench")

_STATE_KEY = "state"
# The first call, and the judgement or call after it, show which files the run itself writes.
_TELLING_EVENTS = 2


class _State(msgspec.Struct):
    """``outputs`` and ``judgements`` are part of every key, so a new value drops what the user's code gave so far."""

    files: Signatures | None
    outputs: str
    judgements: str
    seed: int = 0


@dataclass(frozen=True)
class Fingerprint:
    """What the results depend on. ``files`` is None where that is out of sight, as for a function in memory.

    ``target`` and ``evaluators`` hash what is known for sure. ``is_builtin`` says that no code of the user's makes the
    outputs.
    """

    target: str
    evaluators: str
    files: ProjectFiles | None
    is_builtin: bool


class Resume:
    """The journals of one run, one for each model. Threads may share it."""

    def __init__(self, journals: Mapping[str, Journal], fingerprint: Fingerprint, judges: Sequence[Evaluator]) -> None:
        self._journals, self._fingerprint = journals, fingerprint
        self._functions = {each.name: each for each in judges if isinstance(each, PythonEvaluator)}
        self._states = {model: _State(None, _fresh(), _fresh()) for model in journals}
        self._lock, self._events = threading.Lock(), 0
        self.seed = secrets.randbits(32)  # Kept, so that a resumed run takes its cases in the same order.

    @property
    def has_results(self) -> bool:
        return any(len(journal) > 1 for journal in self._journals.values())

    def take_over(self, *, despite_changes: bool) -> str | None:
        """Adopts what an earlier run left. Gives the reason, if its outputs cannot be trusted and are passed over."""
        reason = None
        for model, journal in self._journals.items():
            if not (earlier := journal.recall(_STATE_KEY, _State)):
                reason = reason or ("it was made by an older goldframe" if len(journal) else None)
                continue
            doubt, state = self._doubt(earlier), self._states[model]
            if not doubt:
                state.judgements = earlier.judgements
            if not doubt or despite_changes or self._fingerprint.is_builtin:
                state.outputs, self.seed = earlier.outputs, earlier.seed
            elif len(journal) > 1:
                reason = doubt
        return reason

    def restore(self, trials: Iterable[Trial]) -> None:
        """Fills in the results that the journals hold."""
        for trial in trials if self.has_results else ():
            journal = self._journals[trial.model]
            trial.run = trial.run or journal.recall(self._run_key(trial), TargetResult)
            for name in self._functions.keys() - trial.judgements.keys() if trial.run else ():
                if judgement := journal.recall(self._judgement_key(trial, name), Judgement):
                    trial.judgements[name] = judgement

    def begin(self) -> None:
        """Records the state of the files, which is what a later run will compare its own with."""
        watched = self._fingerprint.files
        for model, journal in self._journals.items():
            state = self._states[model]
            state.files, state.seed = watched.signatures if watched else None, self.seed
            journal.keep(_STATE_KEY, state)

    def keep_run(self, trial: Trial) -> None:
        self._watch()
        if trial.error is None:
            self._journals[trial.model].keep(self._run_key(trial), trial.run)

    def keep_judgement(self, trial: Trial, judgement: Judgement) -> None:
        self._watch()
        if not judgement.is_unscored:
            self._journals[trial.model].keep(self._judgement_key(trial, judgement.name), judgement)

    def discard(self) -> None:
        for journal in self._journals.values():
            journal.discard()

    def _watch(self) -> None:
        if watched := self._fingerprint.files:
            with self._lock:
                self._events += 1
                has_writes = self._events <= _TELLING_EVENTS and watched.forget_own_writes()
                if watched.add_new_imports() or has_writes:
                    self.begin()

    def _doubt(self, earlier: _State) -> str | None:
        watched = self._fingerprint.files
        if watched is None:
            return "a function in memory may have changed"
        if watched.signatures is None or earlier.files is None:
            return f"the project has more than {MAX_FILES:,} files, too many to watch for a change"
        changed = watched.changed_since(earlier.files)
        return f"{os.path.relpath(changed[0])} has changed" if changed else None

    def _run_key(self, trial: Trial) -> str:
        epoch, case = self._states[trial.model].outputs, trial.case
        return key_of(epoch, self._fingerprint.target, trial.model, case.case_id, case.input, trial.attempt)

    def _judgement_key(self, trial: Trial, name: str) -> str:
        function, case = self._functions[name], trial.case
        code = None if function.is_builtin else (self._states[trial.model].judgements, self._fingerprint.evaluators)
        seen = (trial.output, trial.run and trial.run.started_at, case.ground_truth, case.metadata, case.extra)
        return key_of(code, name, function.version, self._run_key(trial), seen)


@contextmanager
def resuming(
    folder: Path, run: object, models: Iterable[str], fingerprint: Fingerprint, judges: Sequence[Evaluator]
) -> Iterator[Resume]:
    """Opens the journals of a run. ``run`` tells it from others whose journals are in the folder."""
    with ExitStack() as stack:
        # Sorted, so that two runs never each hold a lock that the other waits for.
        paths = {model: folder / f"{key_of(run, model)}.jsonl" for model in sorted(models)}
        journals = {model: stack.enter_context(open_journal(path)) for model, path in paths.items()}
        if not (folder / ".gitignore").exists():
            files.write(folder / ".gitignore", b"*\n")
        yield Resume(journals, fingerprint, judges)


def _fresh() -> str:
    return uuid.uuid4().hex
