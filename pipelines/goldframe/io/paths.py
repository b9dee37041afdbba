"""Paths as callers give them."""

import os
from dataclasses import dataclass

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class RelativePath(os.PathLike[str]):
    """A path that is relative to a base folder, such as a pipeline's, and not to the working directory.

    ``os.fspath`` and ``str`` give the path to open. ``given`` is the name to store, which is the same wherever the
    process runs. ``base`` must hold no symbolic link.
    """

    base: str
    given: str

    def __fspath__(self) -> str:
        if "://" in self.given or self.given == "-" or self.base == os.curdir:
            return self.given
        base, rest = self.base, self.given
        while rest.startswith("../"):
            base, rest = os.path.normpath(f"{base}/.."), rest[3:]
        return rest or base if base == os.curdir else os.path.join(base, rest)  # noqa: PTH118

    def __str__(self) -> str:
        return self.__fspath__()


def as_given(path: StrPath) -> str:
    """The name under which a path is stored in tables and files."""
    return path.given if isinstance(path, RelativePath) else os.fspath(path)
