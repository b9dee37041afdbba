"""What a format is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from goldframe.formats.document import Document
from goldframe.formats.rows import Rows
from goldframe.model.case import Case


@dataclass(frozen=True)
class OutputFile:
    """The file to be written, and what its sources agree on.

    ``suffix`` decides the syntax. ``text_key`` is the sources' word for an input that is one text.
    ``raw`` leaves formulas unescaped. ``settings`` are the header keys that decide a verdict, such as ``calibration``.
    ``is_trial`` says that the bytes will be thrown away, so nothing is to be said about them.
    """

    path: str
    suffix: str
    name: str
    description: str | None = None
    type: str | None = None
    scale: tuple[float, float] | None = None
    text_key: str = "input"
    raw: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    source_format: str | None = None
    is_trial: bool = False


@dataclass(frozen=True)
class Writer:
    """How a format is written.

    ``write`` puts in what the format can hold. It need not report the rest: the file is read back to find that.
    ``losses`` counts what reading back cannot see, such as a test that means something else to the tool.
    A plain table has no ``write``, since its container writes it from frames.
    """

    suffixes: tuple[str, ...]
    write: Callable[[Sequence[Case], OutputFile], bytes] | None = None
    losses: Callable[[Sequence[Case]], Mapping[str, int]] | None = None


@dataclass(frozen=True)
class Format:
    """One kind of file.

    ``pooled``: the files of a folder or glob make one source together, as traces do.
    ``repeats``: whether a case that occurs again is a second case (``HASH#2``) or another attempt at the first.
    ``made_up_ids``: a pattern for the ids that the tool derives from positions, which are no identity.
    ``companion``: a file that loads alone, but is passed over in a folder or glob that holds others.
    ``put_back``: makes a file of ``sources.record`` and some rows of ``cases``, from their ``record`` column.
    It gives None where the target's syntax does not suit those records.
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
    companion: bool = False
    writer: Writer | None = None
    put_back: Callable[[Any, pl.DataFrame, OutputFile], bytes | None] | None = None
