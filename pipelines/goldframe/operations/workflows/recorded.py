"""Cases from trace files."""

import glob
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import UNSET

from goldframe.errors import SourceError
from goldframe.formats.output import trace, traces
from goldframe.formats.output.case_file import as_input, date_of
from goldframe.io import jsontext
from goldframe.loading.sources import read
from goldframe.model.options import Reading, Sources, listed
from goldframe.model.projection import EVERYTHING
from goldframe.operations.workflows.candidate import Candidate, Entry
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside
from goldframe.sql.selection import select_cases

_sql = sql_beside(__file__)


def is_one_file(sources: Sources) -> bool:
    paths = listed(sources)
    return len(paths) == 1 and os.path.isfile(paths[0])  # noqa: PTH113


def from_traces(
    sources: Sources, where: str | None, order_by: str | None, reading: Reading
) -> Iterator[tuple[Candidate | Entry, str | None]]:
    """The traces that meet the condition, in order, each with its workflow where it names one."""
    is_alone = is_one_file(sources)
    earlier = _earlier_runs(listed(sources)[0]) if is_alone else []
    tables = read([*listed(sources), *earlier] if earlier else sources, EVERYTHING, reading)
    for header in tables.headers:
        if header.holds != "traces":
            raise SourceError(f"{header.source} holds {header.holds} ({header.format}), and --trace takes traces.")
    with Database(tables.parts) as database:
        select_cases(database, where, order_by=order_by)
        cursor = database.run(_sql("trace_cases"))
        columns = [column[0] for column in cursor.description]
        for values in iter(cursor.fetchone, None):
            row = dict(zip(columns, values, strict=True))
            candidate = _candidate(row)
            if row["file"] in earlier:
                continue
            if row["has_successor"]:
                yield Entry(candidate.name, "skipped", reason="the run continued as a new one."), row["model"]
                continue
            if row["format"] != traces.FORMAT.name:
                yield replace(candidate, input=None if candidate.input is None else as_input(candidate.input)), None
                continue
            # Output names the case of one file after the file, and a downloaded one after the workflow id.
            name, other = candidate.name, trace.file_stem(row["file"])
            name, other = (other, name) if is_alone else (name, other)
            yield replace(candidate, name=name, former_name=other), row["model"]


def _earlier_runs(path: str) -> list[str]:
    """The traces beside this one of the same workflow id that started before it, which it may continue."""
    file, own = Path(path), trace.workflow_id(path)
    siblings = file.parent.glob(f"*Z_{glob.escape(own)}.json") if own != trace.file_stem(path) else ()
    return sorted(str(each) for each in siblings if each.name < file.name and trace.workflow_id(each.name) == own)


def _candidate(row: dict[str, Any]) -> Candidate:
    has_output = row["output"] is not None and not row["failure"]
    return Candidate(
        row["name"],
        jsontext.decode(row["input"] or "null", row["file"]),
        jsontext.decode(row["output"], row["file"]) if has_output else UNSET,
        row["latency_ms"],
        date_of(row["ended_ms"]),
        row["failure"],
        tuple(row["redacted"]),
    )
