"""What curation reads, and the names of what it writes."""

import os
from pathlib import Path, PurePath

from goldframe.formats import registry
from goldframe.io.paths import StrPath
from goldframe.loading.sources import read_leniently, set_aside
from goldframe.model.options import Reading, Sources, listed
from goldframe.model.projection import Projection
from goldframe.model.tables import Tables


def read_both(one: Sources, other: Sources, projection: Projection, reading: Reading) -> tuple[Tables, Tables]:
    """Keeps two sides apart, with one list of rejects for both."""
    sides = read_leniently(one, projection, reading), read_leniently(other, projection, reading)
    unreadable = [finding for tables in sides for finding in tables.findings if finding.unreadable]
    set_aside(unreadable, [*listed(one), *listed(other)], reading)
    return sides


def suffix_for(tables: Tables, to: str | None) -> str:
    first = tables.headers[0]
    own, suffixes = PurePath(first.source).suffix, registry.named(to or first.format).suffixes
    return own if own.lower() in suffixes else suffixes[0]


def file_for(tables: Tables, output: StrPath, to: str | None) -> str:
    """An output with no extension is a folder, as a workflow's cases need. A file of that name could not be read."""
    path = Path(output)
    if path.suffix and not path.is_dir():
        return os.fspath(output)
    return os.path.join(output, f"cases{suffix_for(tables, to)}")  # noqa: PTH118 - a Path would mangle s3://
