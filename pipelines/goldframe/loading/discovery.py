"""Finds the files of a source: a file, a folder or a glob, on a disk or on S3."""

import fnmatch
import glob
import logging
import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from goldframe.errors import SourceError, UsageError
from goldframe.io import compression, dependencies, storage
from goldframe.io.paths import RelativePath, StrPath, as_given
from goldframe.io.text import counted
from goldframe.io.workers import MANY_FILES
from goldframe.loading.snapshot.manifest import is_snapshot
from goldframe.model.options import Sources, paths_of

log = logging.getLogger(__name__)

# A path, its size, and when it last changed.
File = tuple[str, int, int]

_DATED_FOLDER = re.compile(r"(?:^|/)(20\d\d)(?:/([01]\d)(?:/([0-3]\d))?)?$")
_DAY_FOLDERS = r"(?:.*?/)??(20\d\d)/([01]\d)/([0-3]\d)/"
# Folders come first, since they decide what is listed: a file of another day within them would belong to no day.
_DATED_FILE = re.compile(
    rf"{_DAY_FOLDERS}"
    r"|(?:.*/)?(20\d\d)-([01]\d)-([0-3]\d)[^/]*$"
    r"|.*(20\d\d)-([01]\d)-([0-3]\d)(?!\d)"
)
_COPY = re.compile(r"([.-][\d-]+)?(\.(gz|zst|bz2|xz))?$")
_NOT_DATA = (
    r"(?:readme|licen[cs]e|notice|changelog|requirements)\.txt|(?:package|package-lock|tsconfig)\.json"
    # Hugging Face's `datasets` keeps these beside a dataset's shards.
    r"|dataset_(?:info|infos|dict)\.json|cache-[0-9a-f]{16}\w*\.arrow"
)

_Pattern = tuple[str, ...]


@dataclass(frozen=True)
class Days:
    """The first and last day, as YYYY-MM-DD, whose files are wanted."""

    since: str = "0000"
    until: str = "9999"

    def hold(self, *date: str | None) -> bool:
        """Whether some of a year, a month or a day is wanted."""
        text = "-".join(filter(None, date))
        return self.since[: len(text)] <= text <= self.until[: len(text)]

    def hold_file(self, path: str) -> bool:
        if not (dated := _DATED_FILE.match(path)):
            raise SourceError(
                f"{path}: --since and --until go by the date in a path, as in 2026/06/09/ or 2026-06-09, "
                "and this one has none. Name the dated folders alone."
            )
        return self.hold(*dated.groups())


def normalised(source: StrPath) -> StrPath:
    """Returns a path whose given name is the one that the tables hold."""
    if not (given := as_given(source)):
        raise UsageError("The name of a source is empty. Name a file, a folder, a glob or a snapshot.")
    name = storage.normalised(given)
    return RelativePath(source.base, name) if isinstance(source, RelativePath) else name


def names_of(sources: Sources) -> list[str]:
    """Returns the paths among some sources as the tables call them, each once."""
    if not (names := list(dict.fromkeys(as_given(normalised(path)) for path in paths_of(sources)))):
        raise no_source()
    return names


def no_source() -> UsageError:
    return UsageError("No source was given. Name a file, a folder, a glob or a snapshot.")


def located(source: StrPath, name: str) -> str:
    """Returns the path that opens a file of a source, given the name that ``walk`` gave it."""
    return os.fspath(RelativePath(source.base, name)) if isinstance(source, RelativePath) else name


def walk(
    path: StrPath, days: Days | None = None, skipping: Collection[str] = (), on_many: Callable[[], None] | None = None
) -> Iterator[File]:
    """Yields the files of a source, in no order, named from its base folder if it has one.

    Hidden files, snapshots and the paths in ``skipping`` are left out. ``on_many`` is called once the files turn out
    to be many, so that helpers can start while the listing goes on.
    """
    source = as_given(path)
    found = storage.entry(os.fspath(path))
    dependencies.depends_on(path)
    if found and found[1] is not None:
        yield source, found[1], found[2]
        return
    if not found and not glob.has_magic(source):
        raise SourceError(f"File not found: {source}")
    segments = [*source.split("/"), *(["**"] if found else [])]
    fixed = len(segments) - 1 if found else next(n for n, name in enumerate(segments) if glob.has_magic(name))
    root = "/".join(segments[:fixed]) or ("/" if fixed else ".")
    matches = _Walk(path, days, set(map(real, skipping)), set()).within(root, {tuple(segments[fixed:])})
    first = list(islice(matches, MANY_FILES))
    if on_many and len(first) == MANY_FILES:
        on_many()
    matches = chain(first, matches)
    if segments[-1].endswith("*"):
        matches = _readable(matches)
    if days:
        matches = (file for file in matches if days.hold_file(file[0]))
    if not (one := next(matches, None)):
        raise nothing_in(source, days)
    yield one
    yield from matches


def _readable(found: Iterator[File]) -> Iterator[File]:
    """Yields the files with the extension of some format, and warns of those that are copies or archives of such."""
    from goldframe.formats.registry import FORMATS

    suffixes = tuple({suffix for format in FORMATS for suffix in format.suffixes})
    count, example = 0, ""
    for file in found:
        name = file[0].lower()
        if name.endswith(suffixes) or compression.plain_name(name).endswith(suffixes):
            yield file
        elif _COPY.sub("", name).endswith(suffixes):
            count, example = count + 1, file[0]
    if count:
        log.warning(
            "Passed over %s, such as %s. Give each its format's extension, followed by .gz or .zst if it is packed.",
            counted(count, "numbered or packed file"),
            example,
        )


def nothing_in(source: str, days: Days | None = None) -> SourceError:
    if days:
        return SourceError(f"{source} holds no file of those days. Check the path, --since and --until.")
    return SourceError(f"{source} holds no file that goldframe reads. Check the path.")


@dataclass
class _Walk:
    """Lists folders. ``skipping`` and ``entered`` hold real paths, so that a link cannot lead in a circle."""

    source: StrPath
    days: Days | None
    skipping: set[str]
    entered: set[str]

    def within(self, folder: str, patterns: set[_Pattern]) -> Iterator[File]:
        """Yields the files below a folder whose remaining path segments match one of ``patterns``."""
        location = located(self.source, folder)
        resolved = real(location)
        self.entered.add(resolved)
        for pattern in list(patterns):
            while pattern[0] == "**" and (pattern := pattern[1:]):
                patterns.add(pattern)
        prefix = "" if folder == "." else folder.rstrip("/") + "/"
        is_wanted = _matcher([pattern[0] for pattern in patterns if len(pattern) == 1])
        skipped = {name for parent, name in map(os.path.split, self.skipping) if parent == resolved}
        folders = []
        for name, size, changed in storage.entries(location):
            if size is None:
                folders.append(name)
            elif is_wanted(name) and name not in skipped and not _is_dataset_state(location, name):
                yield prefix + name if name.isascii() else _checked(prefix + name), size, changed
        for name in sorted(folders):
            onward = {p if p[0] == "**" else p[1:] for p in patterns if _matches(name, p[0])} - {()}
            if onward and self._may_enter(prefix + name):
                yield from self.within(_checked(prefix + name), onward)

    def _may_enter(self, folder: str) -> bool:
        location = located(self.source, folder)
        dated, resolved = _DATED_FOLDER.search(folder), real(location)
        if dated and self.days and not re.match(_DAY_FOLDERS, folder) and not self.days.hold(*dated.groups()):
            return False
        if resolved in self.entered or resolved in self.skipping or resolved.endswith("/node_modules"):
            return False
        # On S3 the question takes several requests, too many to spend on each day of each workflow.
        if not (dated and storage.is_remote(folder)) and is_snapshot(location):
            log.info("Passed over the snapshot %s. Name it to read it.", folder)
            return False
        return True


def _is_dataset_state(folder: str, name: str) -> bool:
    """Whether this is the list of shards in a folder that Hugging Face's ``save_to_disk`` wrote."""
    return name == "state.json" and storage.entry(f"{folder}/dataset_info.json") is not None


def _matches(name: str, pattern: str) -> bool:
    return fnmatch.fnmatchcase(name, pattern) and (pattern[0] == "." or name[0] != ".")


def _matcher(patterns: list[str]) -> Callable[[str], object]:
    """Returns a test of whether a file's name matches any of the patterns, and may be data."""
    choices = [("" if pattern[0] == "." else r"(?!\.)") + fnmatch.translate(pattern) for pattern in patterns]
    return re.compile(f"(?!(?i:{_NOT_DATA})\\Z)(?:{'|'.join(choices) or '(?!)'})").match


def _checked(path: str) -> str:
    try:
        path.encode()
    except UnicodeEncodeError:
        raise SourceError(f"{path}: the name is not UTF-8. Rename it.") from None
    return path


def real(path: str) -> str:
    return path if storage.is_remote(path) else os.path.realpath(path)
