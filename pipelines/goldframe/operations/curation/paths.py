"""Reads the two sides of a comparison, and names the files that curation writes."""

import os
from pathlib import Path, PurePath

from goldframe.formats import registry
from goldframe.io.compression import plain_name
from goldframe.io.paths import StrPath
from goldframe.loading.sources import read_leniently, set_aside
from goldframe.model.options import Reading, Sources, paths_of
from goldframe.model.projection import Projection
from goldframe.model.tables import Tables
from goldframe.sql.parts import Spool


def read_both(one: Sources, other: Sources, projection: Projection, reading: Reading) -> tuple[Tables, Tables]:
    """Reads two sides apart, with one list of rejects for both."""
    spool = Spool()
    sides = read_leniently(one, projection, reading, spool), read_leniently(other, projection, reading, spool)
    unreadable = [finding for tables in sides for finding in tables.findings if finding.unreadable]
    set_aside(unreadable, [*paths_of(one), *paths_of(other)], reading)
    return sides


def suffix_for(tables: Tables, to: str | None) -> str:
    """Returns the extension of an output that was given none: the source's own, if the format has it."""
    first = tables.headers[0]
    own, suffixes = PurePath(plain_name(first.source)).suffix, registry.named(to or first.format).suffixes
    return own if own.lower() in suffixes else suffixes[0]


def file_for(tables: Tables, output: StrPath, to: str | None) -> str:
    """Returns the path of the file to write.

    An output with no extension is a folder, as a workflow's cases need. A file of that name could not be read.
    """
    path = os.fspath(output)
    if Path(path).suffix and not Path(path).is_dir():
        return path
    return os.path.join(path, f"cases{suffix_for(tables, to)}")  # noqa: PTH118 - a Path would mangle s3://
