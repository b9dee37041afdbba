"""Reads a workflow's case files, and saves into them without disturbing what people wrote there."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from msgspec import UNSET

from goldframe.errors import OutputError, SourceError
from goldframe.formats.output.case_file import SUFFIXES, CaseFile, WorkflowCase, parse
from goldframe.io import dependencies, files, progress, yamltext
from goldframe.io.workers import MANY_FILES, Workers
from goldframe.model.findings import Finding

Read = TypeVar("Read")

_CHUNK = 100


@dataclass(frozen=True)
class Folder:
    """A folder's files and cases. ``problems`` names those that could not be read, and names that are used twice."""

    files: Sequence[CaseFile]
    cases: Sequence[WorkflowCase]
    problems: Sequence[Finding]

    def refuse_problems(self) -> None:
        if self.problems:
            more = f" `dataset validate` lists {len(self.problems) - 1} more." if self.problems[1:] else ""
            raise SourceError(f"{self.problems[0]}{more}")


def read_folder(path: Path) -> Folder:
    """Reads a folder of case files, or one such file."""
    parsed = [read_file(str(path))] if path.is_file() else read_each(path, read_file)
    return folder_of(parsed, [case for file in parsed for case in file.cases])


def folder_of(parsed: Sequence[CaseFile], cases: Sequence[WorkflowCase]) -> Folder:
    """Gathers the problems of some parsed files, and the names that their cases repeat."""
    unreadable = [problem for file in parsed for problem in file.problems]
    return Folder(parsed, cases, [*unreadable, *repeats((case.name, case.file) for case in cases)])


def locked(folder: Path) -> AbstractContextManager[None]:
    """Locks a folder of cases against other commands that change it, and makes it if need be."""
    return files.locked(folder / "*")


def names_in_use(folder: Path) -> set[str]:
    """The folder's file names, in lower case since some file systems do not tell upper from lower."""
    return {path.name.lower() for path in folder.glob("*")}


def _case_files(folder: Path) -> list[str]:
    dependencies.depends_on(folder)
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.path for entry in entries if entry.name.endswith(SUFFIXES) and not entry.is_dir())
    except FileNotFoundError:
        return []
    except OSError as error:
        raise SourceError(f"Cannot read {folder}: {error.strerror}.") from None


def read_each(folder: Path, read: Callable[[str], Read], preload: str = __name__) -> list[Read]:
    """Applies ``read`` to each case file, on all cores. The less it gives, the less passes between processes."""
    paths = _case_files(folder)
    chunks = [paths[start : start + _CHUNK] for start in range(0, len(paths), _CHUNK)]
    with Workers(preload=preload) as workers, progress.track("Reading cases", len(paths)) as advance:
        if len(paths) >= MANY_FILES:
            workers.start()
        parts = workers.map(partial(_read_chunk, read), chunks, lambda chunk: advance(len(chunk)))
    return [each for part in parts for each in part]


def _read_chunk(read: Callable[[str], Read], paths: Sequence[str]) -> list[Read]:
    return list(map(read, paths))


def read_file(path: str) -> CaseFile:
    return read_with_text(path)[0]


def read_with_text(path: str) -> tuple[CaseFile, str]:
    try:
        text = read_text(path)
        return parse(yamltext.load(text, path), path), text
    except SourceError as error:
        return CaseFile(path, None, [], [Finding("error", "unreadable", "", str(error), unreadable=True)]), ""


def read_text(path: str) -> str:
    """Reads a file's text with its BOM, if it has one, so that an edit keeps it."""
    return files.as_text(files.read_bytes(path), path, "UTF-8")


def repeats(names_and_files: Iterable[tuple[str, str]]) -> Iterator[Finding]:
    first: dict[str, str] = {}
    for name, file in names_and_files:
        if name in first:
            message = f"the name is already used in {first[name]}. Give each case its own."
            yield Finding("error", "duplicate-id", f"{file}, case {name}", message, unreadable=True)
        first.setdefault(name, file)


def write_all(texts: Mapping[Path, str]) -> None:
    in_threads([partial(files.write, path, text.encode()) for path, text in texts.items()])


def in_threads(writes: Sequence[Callable[[], None]]) -> None:
    """Makes writes several at a time, since most of a safe write is waiting for the disk."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(8) as pool:
        try:
            for write in [pool.submit(copy_context().run, write) for write in writes]:
                write.result()
        finally:
            pool.shutdown(cancel_futures=True)


def save(changes: Iterable[tuple[WorkflowCase, Mapping[str, Any]]]) -> None:
    """Sets fields of cases, with one write for each file. A field set to UNSET is removed."""
    by_file = defaultdict(list)
    for case, fields in changes:
        by_file[case.file].append((case, fields))
    for path, of_file in by_file.items():
        with files.locked(path):
            text = read_text(path)
            old = yamltext.load(text, path)
            new = _changed(old, path, of_file)
            if not yamltext.same(old, new):
                files.write(path, yamltext.updated(text, path, old, new).encode())


def _changed(document: Any, path: str, changes: Iterable[tuple[WorkflowCase, Mapping[str, Any]]]) -> Any:
    current = {case.name: case for case in parse(document, path).cases}
    document = dict(document)
    for case, fields in changes:
        now = current.get(case.name)
        if now is None or not yamltext.same(now.input, case.input):
            raise OutputError(f"{case.location} was edited meanwhile, so this file was left alone. Run this again.")
        record = document if now.key is None else document[now.key]
        record = {key: value for key, value in {**record, **fields}.items() if value is not UNSET}
        if now.key is None:
            document = record
        else:
            document[now.key] = record
    return document
