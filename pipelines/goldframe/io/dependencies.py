"""What a pipeline step's result depended on, and what it wrote. Outside a pipeline nothing is kept."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from goldframe.io.paths import StrPath


@dataclass
class Dependencies:
    """``vouched`` gives the content hash that each output had when the pipeline last wrote it, by real path."""

    vouched: Mapping[str, str]
    inputs: dict[str, bool] = field(default_factory=dict)  # Whether each was there.
    outputs: set[str] = field(default_factory=set)
    is_repeatable: bool = True


_current: ContextVar[Dependencies | None] = ContextVar("dependencies", default=None)


@contextmanager
def keeping(found: Dependencies) -> Iterator[None]:
    token = _current.set(found)
    try:
        yield
    finally:
        _current.reset(token)


def depends_on(path: StrPath) -> None:
    """The result depends on what is at ``path``, a file or folder, or on there being nothing."""
    if found := _current.get():
        found.inputs.setdefault(os.fspath(path), os.path.lexists(path))


def wrote(path: StrPath) -> None:
    if found := _current.get():
        found.outputs.add(os.fspath(path))


def unrepeatable() -> None:
    """The result depends on something that no file shows: a target, a server or the time."""
    if found := _current.get():
        found.is_repeatable = False


def vouched(path: StrPath) -> str | None:
    found = _current.get()
    return found.vouched.get(os.path.realpath(path)) if found else None
