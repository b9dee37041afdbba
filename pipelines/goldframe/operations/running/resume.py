"""Decides which results of an interrupted bench still hold: those of the same code, model and case."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from goldframe.io import files
from goldframe.model.options import Reading
from goldframe.operations.running.journal import Journal, key_of, open_journal
from goldframe.operations.running.judgement import Judgement
from goldframe.operations.running.runner import Trial
from goldframe.operations.running.settings import BenchSettings
from goldframe.operations.running.targets import Run

_SCRIPT = re.compile(r"\.(py|[cm]?[jt]s|sh|rb|go|php|pl|jq|jar|ya?ml|toml|prompt)$")
_LIBRARIES = re.compile(r"[/\\](site|dist)-packages[/\\]")


@dataclass(frozen=True)
class Resume:
    """``journals`` has one for each model. ``target`` and ``evaluators`` are fingerprints of the code."""

    journals: Mapping[str, Journal]
    target: str
    evaluators: str

    def restore(self, trials: Iterable[Trial], evaluators: Sequence[str]) -> None:
        for trial in trials:
            journal = self.journals[trial.model]
            trial.run = journal.recall(self._run_key(trial), Run)
            for name in evaluators if trial.run else ():
                if judgement := journal.recall(self._judgement_key(trial, name), Judgement):
                    trial.judgements[name] = judgement

    def keep_run(self, trial: Trial) -> None:
        if trial.error is None:
            self.journals[trial.model].keep(self._run_key(trial), trial.run)

    def keep_judgement(self, trial: Trial, judgement: Judgement) -> None:
        if judgement.score is not None:
            self.journals[trial.model].keep(self._judgement_key(trial, judgement.name), judgement)

    def discard(self) -> None:
        for journal in self.journals.values():
            journal.discard()

    def _run_key(self, trial: Trial) -> str:
        return key_of(self.target, trial.model, trial.case.case_id, trial.case.input, trial.attempt)

    def _judgement_key(self, trial: Trial, name: str) -> str:
        case = trial.case
        seen = (trial.output, case.ground_truth, case.metadata, case.extra)
        return key_of(self.evaluators, name, self._run_key(trial), seen)


@contextmanager
def resuming(folder: Path, run: object, models: Iterable[str], target: str, evaluators: str) -> Iterator[Resume]:
    """``run`` tells this bench from others whose journals are in the folder."""
    with ExitStack() as stack:
        # Sorted, so that two runs never each hold a lock that the other waits for.
        paths = {model: folder / f"{key_of(run, model)}.jsonl" for model in sorted(models)}
        journals = {model: stack.enter_context(open_journal(path)) for model, path in paths.items()}
        files.write(folder / ".gitignore", b"*\n")
        yield Resume(journals, target, evaluators)


def target_fingerprint(settings: BenchSettings, reading: Reading) -> str:
    """Call this before the evaluators are loaded, so that a change to their modules costs no outputs."""
    if settings.command is not None:
        paths = _scripts_in(settings.command, settings.root)
    else:
        module = str(settings.target).rpartition(":")[0]
        paths = [Path(settings.root, module), *_imported_files(settings.root, module)]
    return _fingerprint(paths, list(reading.get("redact") or ()), bool(reading.get("no_redact")))


def evaluators_fingerprint(settings: BenchSettings) -> str:
    folders = {settings.root, *(str(path.parent) for path in settings.evaluators)}
    code = [path for path in settings.evaluators if path.suffix == ".py"]
    return _fingerprint([*code, *(file for folder in folders for file in _imported_files(folder))])


def _fingerprint(paths: Iterable[Path], *settings: object) -> str:
    real = sorted(set(map(os.path.realpath, filter(os.path.isfile, paths))))
    return key_of([files.content_hash(files.read_bytes(path)) for path in real], settings)


def _imported_files(folder: str, named: str = "") -> Iterator[Path]:
    """The files of the user's own modules in a folder that are loaded now, and of the named one wherever it is."""
    inside = os.path.realpath(folder) + os.sep
    for name, module in list(sys.modules.items()):
        if not issubclass(type(module), ModuleType):
            continue
        # The usual ways to ask would make a lazy module load.
        file = object.__getattribute__(module, "__dict__").get("__file__")
        if not isinstance(file, str) or name.startswith(("goldframe", "_goldframe_")):
            continue
        if name == named or (file.startswith(inside) and not _LIBRARIES.search(file)):
            yield Path(file)


def _scripts_in(command: str, root: str) -> list[Path]:
    """The program, and the scripts and settings that it names. Any other file may be one that it writes."""
    words = shlex.shlex(command, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    with suppress(ValueError):
        program, *rest = words
        return [Path(root, word) for word in (program, *filter(_SCRIPT.search, rest))]
    return []
