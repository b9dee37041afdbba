"""What a pipeline step's result depended on, and what it wrote. Outside a pipeline nothing is kept."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from goldframe.io.paths import StrPath


@dataclass
class Dependencies:
    """What one step has read and written so far.

    ``vouched`` gives the content hash that each output had when the pipeline last wrote it, by real path. ``base`` is
    the pipeline's folder, to which the files that a step's SQL names are relative.
    """

    vouched: Mapping[str, str]
    base: str | None = None
    inputs: dict[str, bool] = field(default_factory=dict)  # Whether each was there.
    outputs: set[str] = field(default_factory=set)
    is_repeatable: bool = True


_current: ContextVar[Dependencies | None] = ContextVar("dependencies", default=None)


@contextmanager
def keeping(found: Dependencies) -> Iterator[None]:
    """Records into ``found`` what the code within the block reads and writes."""
    token = _current.set(found)
    try:
        yield
    finally:
        _current.reset(token)


def current() -> Dependencies | None:
    """The dependencies of the step that is running, if one is."""
    return _current.get()


def depends_on(path: StrPath) -> None:
    """Records that the result depends on what is at ``path``, a file or folder, or on there being nothing."""
    if found := _current.get():
        found.inputs.setdefault(os.fspath(path), os.path.lexists(path))


def wrote(path: StrPath) -> None:
    """Records an output."""
    if found := _current.get():
        found.outputs.add(os.fspath(path))


def unrepeatable() -> None:
    """Records that the result depends on something that no file shows: a target, a server or the time."""
    if found := _current.get():
        found.is_repeatable = False


def vouched(path: StrPath) -> str | None:
    """The content hash that a file had when the running pipeline last wrote it."""
    found = _current.get()
    return found.vouched.get(os.path.realpath(path)) if found else None
