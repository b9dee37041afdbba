"""Argument types that many operations share."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Protocol, TypedDict, runtime_checkable

from goldframe.errors import UsageError
from goldframe.io.paths import StrPath, as_given

if TYPE_CHECKING:
    from goldframe.model.tables import Tables

# The `source` of the rows that came from a frame or a list of dicts.
FRAME_NAME = "frame"


@runtime_checkable
class HoldsTables(Protocol):
    """``Tables``, or the outcome of an operation that made cases or results."""

    @property
    def tables(self) -> "Tables": ...


@runtime_checkable
class Frame(Protocol):
    """A Polars, pandas or Arrow frame: anything that offers Arrow's stream interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


@runtime_checkable
class LazyFrame(Protocol):
    """A Polars query that has not been run yet."""

    def collect_schema(self) -> Any: ...

    def collect(self) -> Any: ...


# The markers tell a pipeline which arguments are a step's inputs, which its outputs, and what only Python can pass.
InMemory = Annotated[HoldsTables | Frame | LazyFrame | Sequence[Mapping[str, Any]], "python"]
Source = Annotated[StrPath | InMemory, "input"]
Sources = Annotated[StrPath | InMemory | Sequence[StrPath | InMemory], "input"]
InputFile = Annotated[StrPath, "input"]
Destination = Annotated[StrPath, "output"]


class Reading(TypedDict, total=False):
    """How sources are read. Every operation that takes a source accepts these keywords."""

    from_: str | None
    encoding: str | None
    map: Sequence[str] | None
    no_header: bool
    reshape: str | None
    rejects: Destination | None
    redact: Sequence[str] | None
    no_redact: bool


def is_in_memory(source: object) -> bool:
    """Whether a value is one source that is not a path: tables, an outcome, a frame or a list of dicts."""
    if isinstance(source, list | tuple):
        return bool(source) and isinstance(source[0], Mapping)
    return isinstance(source, Frame | LazyFrame | HoldsTables)


def each_source(sources: Sources) -> list[Source]:
    """Returns the sources as a list, whether one or several were given."""
    given: Any = sources
    is_several = isinstance(given, Sequence) and not isinstance(given, str | bytes) and not is_in_memory(given)
    found = list(given) if is_several else [given]
    for source in found:
        if not (isinstance(source, str | os.PathLike) or is_in_memory(source)):
            what = "an empty list" if isinstance(source, list) and not source else f"of type {type(source).__name__}"
            raise UsageError(
                f"A source is {what}. Give a path, a Polars, pandas or Arrow frame, a list of dicts, "
                "Tables, or an outcome that has tables."
            )
    return found


def paths_of(sources: Sources) -> list[StrPath]:
    """Returns the sources that are paths, as they were given."""
    return [source for source in each_source(sources) if isinstance(source, str | os.PathLike)]


def listed(sources: Sources) -> list[str]:
    """Returns the sources that are paths, each as text that can be opened."""
    return [os.fspath(path) for path in paths_of(sources)]


def name_of(sources: Sources) -> str:
    """Returns what a message calls some sources."""
    names = []
    for source in each_source(sources):
        if isinstance(source, str | os.PathLike):
            names.append(as_given(source))
        elif tables := tables_of(source):
            names += [header.source for header in tables.headers]
        else:
            names.append(FRAME_NAME)
    return ", ".join(names)


def tables_of(source: object) -> "Tables | None":
    """Returns the tables that a source holds already, or None for one that must be read."""
    # A pandas frame has an attribute for each column, and one of them may be called `tables`.
    return source.tables if isinstance(source, HoldsTables) and not isinstance(source, Frame) else None
