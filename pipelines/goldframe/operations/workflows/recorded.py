"""Makes candidates for cases of recorded traces."""

import glob
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl
from msgspec import UNSET

from goldframe.errors import SourceError
from goldframe.formats.output import trace, traces
from goldframe.formats.output.case_file import as_input, date_of
from goldframe.io import jsontext
from goldframe.loading.sources import read
from goldframe.model import identity
from goldframe.model.options import Reading, Sources, each_source, listed
from goldframe.model.projection import EVERYTHING
from goldframe.operations.workflows.candidate import Candidate, Placement
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside
from goldframe.sql.selection import select_cases

_sql = sql_beside(__file__)


class _TracedRun(NamedTuple):
    """A row of trace_cases.sql."""

    source: str
    case_id: str
    file: str
    format: str
    workflow: str | None
    input: str | None
    output: str | None
    latency_ms: float | None
    ended_ms: float | None
    failure: str | None
    redacted: list[str]
    has_successor: bool

    def as_candidate(self, name: str) -> Candidate:
        output = UNSET if self.output is None or self.failure else jsontext.decode(self.output, self.file)
        input = jsontext.decode(self.input or "null", self.file)
        return Candidate(
            name, input, output, self.latency_ms, date_of(self.ended_ms), self.failure, tuple(self.redacted)
        )


def is_one_file(sources: Sources) -> bool:
    return len(each_source(sources)) == 1 and any(map(os.path.isfile, listed(sources)))


def from_traces(
    sources: Sources, where: str | None, order_by: str | None, reading: Reading
) -> Iterator[tuple[Candidate | Placement, str | None]]:
    """Yields the traces that meet the condition, in order, each with its workflow where it names one."""
    is_alone = is_one_file(sources)
    earlier = _earlier_runs(listed(sources)[0]) if is_alone else []
    tables = read([*each_source(sources), *earlier], EVERYTHING, reading)
    for header in tables.headers:
        if header.holds != "traces":
            raise SourceError(f"{header.source} holds {header.holds} ({header.format}), and --trace takes traces.")
    with Database(tables.parts) as database:
        select_cases(database, where, order_by=order_by)
        ids = database.run(_sql("trace_ids")).fetchall()
        numbered = identity.numbered(pl.Series([id for _, _, id in ids], dtype=pl.String))
        names = {(source, case_id): name for (source, case_id, _), name in zip(ids, numbered, strict=True)}
        for run in map(_TracedRun._make, iter(database.run(_sql("trace_cases")).fetchone, None)):
            if earlier and run.source != tables.headers[0].source:
                continue
            candidate = run.as_candidate(names[run.source, run.case_id])
            if run.has_successor:
                yield Placement(candidate.name, "skipped", reason="the run continued as a new one."), run.workflow
            elif run.format != traces.FORMAT.name:
                yield replace(candidate, input=None if candidate.input is None else as_input(candidate.input)), None
            else:
                # Output names the case of one file after the file, and a downloaded one after the workflow id.
                name, other = candidate.name, trace.file_stem(run.file)
                name, other = (other, name) if is_alone else (name, other)
                yield replace(candidate, name=name, former_name=other), run.workflow


def _earlier_runs(path: str) -> list[str]:
    """The traces beside this one, of the same workflow id, that started before it. It may continue them."""
    file, own = Path(path), trace.workflow_id(path)
    siblings = file.parent.glob(f"*Z_{glob.escape(own)}.json") if own != trace.file_stem(path) else ()
    return sorted(str(each) for each in siblings if each.name < file.name and trace.workflow_id(each.name) == own)
