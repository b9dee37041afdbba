"""Watches the files that a user's target may depend on, to tell whether it is still the same target.

Nothing says which files a function or a command reads, so every file in its folders counts, but for those that the run
is known to read as data or to write.
"""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import filterfalse, islice
from pathlib import Path

from goldframe.io import files
from goldframe.io.paths import StrPath
from goldframe.operations.running.journal import key_of
from goldframe.operations.running.user_code import ProjectCode

MAX_FILES = 20_000

# Code, settings and prompts. Any other file may be one that the target writes.
_SOURCE = re.compile(
    r"\.(py|[cm]?[jt]sx?|sh|bash|rb|go|rs|java|kt|php|pl|r|lua|jq|sql|ya?ml|toml|j2|jinja2?|tmpl)$"
    r"|(prompt|template|system|instruction)[^/]*(/[^/]+)?(?<!\.json)(?<!\.jsonl)(?<!\.csv)$",
    re.IGNORECASE,
)
_NEVER_READ = re.compile(r"\.(log|pyc|out)$|~$")
_LIBRARY_FOLDERS = ("node_modules", "__pycache__", "site-packages")

Signatures = dict[str, str]


class ProjectFiles:
    """The state of the files when the run began. ``signatures`` is None where there are too many to watch."""

    def __init__(self, folders: Iterable[Path], code: ProjectCode, *, ignoring: Iterable[StrPath]) -> None:
        self._code, self._module_count = code, 0
        self._ignored = set(map(os.path.realpath, ignoring))
        self._written: set[str] = set()
        real = sorted(set(map(os.path.realpath, folders)))
        self._folders = [each for each in real if not any(each.startswith(other + os.sep) for other in real)]
        found = list(islice((path for folder in self._folders for path in _files_in(folder)), MAX_FILES + 1))
        self.signatures = None if len(found) > MAX_FILES else self._signed(found)
        self.add_new_imports()

    @property
    def version(self) -> str | None:
        """A hash of the code and the prompts, which is the same wherever they lie."""
        if self.signatures is None:
            return None
        return key_of(sorted(value for path, value in self.signatures.items() if self._is_source(path, inside=True)))

    def changed_since(self, earlier: Mapping[str, str]) -> list[str]:
        """The files that differ from an earlier run's, and any new code or prompt."""
        now = self.signatures or {}
        changed = [path for path, old in earlier.items() if path not in self._ignored and old != self._signature(path)]
        return changed + [path for path in now if path not in earlier and self._is_source(path, inside=True)]

    def forget_own_writes(self) -> bool:
        """Stops watching the data files that have changed since the run began. Says whether there were any."""
        now = self.signatures or {}
        changed = [path for path, old in now.items() if old != self._signature(path)]
        self._written.update(changed)
        for path in filterfalse(self._is_source, changed):
            del now[path]
        return bool(changed)

    def edited_meanwhile(self) -> list[str]:
        """The code and prompts that have changed since the run began, other than by its first call."""
        watched = {path: old for path, old in (self.signatures or {}).items() if path not in self._written}
        return [path for path, old in watched.items() if self._is_source(path) and old != self._signature(path)]

    def add_new_imports(self) -> bool:
        """Watches the user's modules wherever they lie, since a function may import more when it is called."""
        if self.signatures is None or self._module_count == len(sys.modules):
            return False
        self._module_count = len(sys.modules)
        new = self._signed(set(map(os.path.realpath, self._code.files())) - self.signatures.keys())
        self.signatures |= new
        return bool(new)

    def _signed(self, paths: Iterable[str]) -> Signatures:
        return {path: self._signature(path) for path in paths if path not in self._ignored}

    def _is_source(self, path: str, *, inside: bool = False) -> bool:
        folder = next((each for each in self._folders if path.startswith(os.path.join(each, ""))), "")  # noqa: PTH118
        return bool(folder or not inside) and bool(_SOURCE.search(path[len(folder) :]))

    def _signature(self, path: str) -> str:
        try:
            if self._is_source(path):
                return files.file_hash(Path(path))
            state = Path(path).stat()
        except OSError:
            return ""
        return f"{state.st_size}:{state.st_mtime_ns}"


def folders_named_in(command: str, root: Path) -> Iterator[Path]:
    """The folders that a command enters, and those of the scripts that it names."""
    words = shlex.shlex(command, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    here, previous = root, ""
    with suppress(ValueError, OSError):
        for word in words:
            path = here / os.path.expanduser(os.path.expandvars(word))  # noqa: PTH111
            if previous == "cd" and path.is_dir():
                yield (here := path)
            elif (word.startswith(".") or _SOURCE.search(word)) and path.is_file():
                yield path.parent
            previous = word


def _files_in(folder: str) -> Iterator[str]:
    """Leaves out hidden files but for ``.env``, installed libraries, logs, and whatever this process prints into."""
    printed_into, seen = set(), {folder}
    for descriptor in (1, 2):
        with suppress(OSError):
            printed_into.add(os.fstat(descriptor).st_ino)
    waiting = [folder]
    while waiting:
        try:
            entries = list(os.scandir(waiting.pop()))
        except OSError:
            continue
        if any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
            continue
        for entry in entries:
            if (entry.name.startswith(".") and not entry.name.startswith(".env")) or entry.name in _LIBRARY_FOLDERS:
                continue
            with suppress(OSError):
                if entry.is_dir() and (real := os.path.realpath(entry)) not in seen:
                    seen.add(real)
                    waiting.append(entry.path)
                elif entry.is_file() and entry.inode() not in printed_into and not _NEVER_READ.search(entry.name):
                    yield entry.path
