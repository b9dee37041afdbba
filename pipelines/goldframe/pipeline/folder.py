"""The folder of a pipeline file, to which every path in the file and in its record is relative."""

import glob
import os
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path, PurePath

from goldframe.io import files
from goldframe.io.paths import RelativePath

RECORD_SUFFIX = ".record.json"


@dataclass(frozen=True)
class BaseFolder:
    """Translates between a pipeline's names for files and paths that this process can open."""

    path: str

    @classmethod
    def of(cls, pipeline: str) -> "BaseFolder":
        """The folder that holds a pipeline file, with links resolved so that ``..`` leads where it seems to."""
        real = os.path.realpath(Path(pipeline).parent)
        return cls(real if PurePath(pipeline).is_absolute() else os.path.relpath(real))

    def locate(self, name: str) -> RelativePath:
        return RelativePath(self.path, name)

    def name_of(self, path: str | os.PathLike[str]) -> str:
        """The pipeline's name for a path of this process."""
        path = os.fspath(path)
        return path if "://" in path else PurePath(os.path.relpath(path, self.path)).as_posix()

    def fingerprint(self, name: str) -> str | None:
        """The content hash of a file, or of the names and contents of a folder's or a glob's files."""
        if Path(self.locate(name)).is_file():
            return files.file_hash(self.locate(name))
        listing = [f"{each}\0{files.file_hash(self.locate(each))}" for each in sorted(self._files_of(name))]
        return files.content_hash(os.fsencode("\0".join(listing))) if listing else None

    def _files_of(self, name: str) -> Iterator[str]:
        pattern = f"{glob.escape(name)}/**" if Path(self.locate(name)).is_dir() else name
        for each in glob.iglob(pattern, root_dir=self.path, recursive=True):  # noqa: PTH207
            path = os.fspath(self.locate(each))
            if os.path.isfile(path) and not _is_bookkeeping(path):  # noqa: PTH113
                yield each


def covers(outer: str, name: str) -> bool:
    """Whether a file, folder or glob takes in a path."""
    return PurePath(name).is_relative_to(outer) or fnmatch(name, outer)


def _is_bookkeeping(path: str) -> bool:
    """Whether a file is a snapshot's cache, or the record of a pipeline beside it. Both change on every run."""
    stem = path.removesuffix(RECORD_SUFFIX)
    is_record = stem != path and any(Path(stem + suffix).is_file() for suffix in (".yaml", ".yml"))
    return is_record or path.endswith("_inventory/marks.cache")
