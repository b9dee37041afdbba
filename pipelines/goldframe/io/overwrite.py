"""Tells the files that goldframe wrote, and that nobody has edited, from all others."""

import re
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Literal

OutputKind = Literal["dataset", "query", "report", "rejects"]

_ATTRIBUTE = "user.goldframe"
_OPENING_BYTES = 1 << 17
_OPENINGS = {
    "report": re.compile(
        rb"## (?:[^\x00-\x7f]+ goldframe [a-z -]+: |goldframe dataset diff\r?\n)"
        rb'|<\?xml [^>]*>\s*<testsuites name="goldframe '
        rb'|\s*<!doctype html>.*?(?:<meta name="generator" content="goldframe|<p class="subject"><b>goldframe )',
        re.DOTALL,
    ),
    "rejects": re.compile(rb'\{"severity":"\w+","rule":'),
}


def stamp(path: Path, kind: OutputKind, content_hash: str) -> None:
    """Notes a file's kind and hash in an extended attribute, which leaves its bytes plain."""
    with suppress(OSError, AttributeError):  # Windows and some file systems have no such attributes.
        _attributes().setxattr(path, _ATTRIBUTE, f"{kind} {content_hash}".encode())


def is_own(path: Path, kind: OutputKind, content_hash: str) -> bool:
    """Whether a file is an earlier output of this kind: by its stamp, or by how it opens if it has none."""
    with suppress(OSError, AttributeError):
        return bool(_attributes().getxattr(path, _ATTRIBUTE) == f"{kind} {content_hash}".encode())
    with path.open("rb") as file:
        return kind in _OPENINGS and bool(_OPENINGS[kind].match(file.read(_OPENING_BYTES)))


def _attributes() -> ModuleType:
    return import_module("xattr" if sys.platform == "darwin" else "os")
