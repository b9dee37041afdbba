"""What a format is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from goldframe.formats.document import Document
from goldframe.formats.rows import Rows


@dataclass(frozen=True)
class Format:
    """One kind of file.

    ``pooled``: the files of a folder or glob make one source together, as traces do.
    ``repeats``: whether a case that occurs again is a second case (``HASH#2``) or another attempt at the first.
    ``made_up_ids``: a pattern for the ids that the tool derives from positions, which are no identity.
    """

    name: str
    title: str
    holds: Literal["cases", "results", "traces"]
    suffixes: tuple[str, ...]
    recognises: Callable[[Document], bool]
    read: Callable[[Document, Rows], None]
    pooled: bool = False
    repeats: Literal["cases", "attempts"] = "cases"
    made_up_ids: str | None = None
