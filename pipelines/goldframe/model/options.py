"""Argument types that many operations share."""

import os
from collections.abc import Sequence
from typing import Annotated, TypedDict

from goldframe.io.paths import StrPath

# The markers tell a pipeline which of a step's arguments are its inputs and which its outputs.
Source = Annotated[StrPath, "input"]
Sources = Annotated[StrPath | Sequence[StrPath], "input"]
Destination = Annotated[StrPath, "output"]


class Reading(TypedDict, total=False):
    """How sources are read. Every operation that takes a source accepts these keywords."""

    from_: str | None
    encoding: str | None
    map: Sequence[str] | None
    rejects: Destination | None
    redact: Sequence[str] | None
    no_redact: bool


def listed(sources: Sources) -> list[str]:
    return [os.fspath(source) for source in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
