"""Writes the cases of some tables as one file, in any writable format."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any, BinaryIO

import msgspec
import polars as pl

from goldframe.errors import OutputError, SourceError, UsageError
from goldframe.formats import registry
from goldframe.formats.assemble import assemble
from goldframe.formats.base import Format, Target
from goldframe.formats.document import Document
from goldframe.formats.evaly.kinds import KINDS
from goldframe.formats.rows import Rows
from goldframe.io import files
from goldframe.io.paths import StrPath
from goldframe.model.case import Case
from goldframe.model.identity import LONE_TEXT_KEYS, lone_text
from goldframe.model.projection import EVERYTHING, Projection
from goldframe.model.tables import Tables
from goldframe.writing.losses import lost_fields, lost_results

log = logging.getLogger(__name__)

_CHECKED = Projection.of(
    *("expected", "results", "scores"),
    *(f"cases.{column}" for column in ("case_id", "ground_truth", "metadata", "tags", "extra")),
)


@dataclass(frozen=True)
class WrittenCases:
    """A file that is ready to be written. ``losses`` counts what its format could not hold."""

    path: str
    format: str
    count: int
    data: bytes = field(repr=False)
    losses: Mapping[str, int] = field(default_factory=dict)


def write_cases(
    tables: Tables,
    output: StrPath,
    *,
    to: str | None = None,
    force: bool = False,
    allow_loss: bool = False,
    raw: bool = False,
    inputs: Iterable[StrPath] = (),
) -> WrittenCases:
    rendered = render_cases(tables, output, to=to, allow_loss=allow_loss, raw=raw)
    files.write_output(output, rendered.data, force=force, inputs=[*inputs, *files_of(tables)])
    return rendered


def render_cases(
    tables: Tables, output: StrPath, *, to: str | None = None, allow_loss: bool = False, raw: bool = False
) -> WrittenCases:
    """The sources' own format, unless ``to`` or the output's extension names another."""
    path = os.fspath(output)
    suffix = PurePath(path).suffix.lower()
    formats = list(dict.fromkeys(registry.named(header.format) for header in tables.headers))
    own = formats[0] if len(formats) == 1 else None
    if own and (to is None or registry.named(to) == own):
        data = _put_back(tables, own, _target(tables, path, _syntax_for(suffix, own, tables), raw))
        if data is not None:
            return WrittenCases(path, own.name, tables.count(), data)
    format = registry.named(to) if to else _format_for(suffix, own, tables)
    rendered = _translate(tables, format, _target(tables, path, _syntax_for(suffix, format, tables), raw))
    if rendered.losses:
        listing = ", ".join(f"{loss} ({count})" for loss, count in rendered.losses.items())
        if not allow_loss:
            raise OutputError(
                f"{path}: the {format.name} format cannot hold {listing}. "
                "Choose another format, or pass --allow-loss to write the rest."
            )
        log.warning("%s: left out %s.", path, listing)
    return rendered


def files_of(tables: Tables) -> list[str]:
    """The files that the tables were read from, those of folders and globs included."""
    return [*(header.source for header in tables.headers), *tables.cases["file"].drop_nulls().unique()]


def _format_for(suffix: str, own: Format | None, tables: Tables) -> Format:
    takers = [format for format in registry.FORMATS if format.writer and suffix in format.writer.suffixes]
    if own and own.writer and (own in takers or not takers):
        return own
    if not takers:
        raise UsageError(f"The extension '{suffix}' names no format that goldframe writes. Add --to FORMAT.")
    evaly = registry.named("evaly")
    is_typed = all(header.type in KINDS for header in tables.headers)
    return evaly if is_typed and evaly in takers else takers[-1]


def _syntax_for(suffix: str, format: Format, tables: Tables) -> str:
    """The output's own suffix where it is one that goldframe knows, else the format's usual one."""
    if any(suffix in known.suffixes for known in registry.FORMATS):
        return suffix
    own = PurePath(tables.headers[0].source).suffix.lower()
    is_own = tables.headers[0].format == format.name and own in format.suffixes
    return own if is_own else (format.writer or format).suffixes[0]


def _target(tables: Tables, path: str, suffix: str, raw: bool) -> Target:
    def agreed(values: Iterable[Any]) -> Any:
        distinct = set(values)
        return distinct.pop() if len(distinct) == 1 else None

    headers = tables.headers
    keys = (header.extra.get("input_column") if isinstance(header.extra, dict) else None for header in headers)
    key = agreed(str(key).strip().lower() for key in keys)
    return Target(
        path,
        suffix,
        name=agreed(header.name for header in headers) or PurePath(path).stem,
        description=agreed(header.description for header in headers),
        type=agreed(header.type for header in headers),
        scale=agreed(header.scale for header in headers),
        text_key=key if key in LONE_TEXT_KEYS else "input",
        raw=raw,
    )


def _put_back(tables: Tables, format: Format, target: Target) -> bytes | None:
    """The cases exactly as they were read. Those of several sources must also still mean the same in one file."""
    cases = tables.cases
    if format.put_back is None or cases["record"].has_nulls() or tables.headers[0].holds != "cases":
        return None
    header = tables.headers[0].record
    if len(tables.headers) == 1:
        return format.put_back(header, cases, target)
    if len({(each.type, each.scale) for each in tables.headers}) > 1 or not _share_columns(tables):
        return None
    if (data := format.put_back(header, cases, target)) is None:
        return None
    try:
        found = _read_back(data, target, cases.height)
    except OutputError:
        return None
    return None if lost_fields(tables.whole_cases(), found.whole_cases()) else data


def _share_columns(tables: Tables) -> bool:
    """The record of a row of cells means nothing under another header."""
    records = [header.record if isinstance(header.record, dict) else {} for header in tables.headers]
    layouts = [[record.get(key) for key in ("syntax", "columns", "schema")] for record in records]
    return all(layout == layouts[0] for layout in layouts)


def _translate(tables: Tables, format: Format, target: Target) -> WrittenCases:
    if format.writer is None:
        writable = ", ".join(format.name for format in registry.FORMATS if format.writer)
        raise UsageError(f"goldframe reads {format.name} but does not write it. Use --to with one of: {writable}.")
    if target.suffix not in format.writer.suffixes:
        raise UsageError(
            f"{target.path}: {format.name} is written as {' or '.join(format.writer.suffixes)}. Rename it."
        )
    cases = tables.whole_cases()
    target = replace(target, text_key=_text_key(cases) or target.text_key)
    written = _with_distinct_ids(cases) if len(tables.headers) > 1 else cases
    data = format.writer.write(written, target)
    losses: Counter[str] = Counter()
    if cases:
        found = _read_back(data, target, len(cases))
        losses = lost_fields(cases, found.whole_cases()) + lost_results(tables, found)
    return WrittenCases(target.path, format.name, len(cases), data, dict(losses))


def _text_key(cases: Sequence[Case]) -> str | None:
    first = cases[0].input if cases else None
    return next(iter(first)) if type(first) is dict and lone_text(first) is not None else None


def _with_distinct_ids(cases: Sequence[Case]) -> list[Case]:
    """Where merged sources share an id, the later cases get ``ID#2`` and so on, which counts as a loss."""
    taken = {case.name for case in cases}
    seen: Counter[str | None] = Counter()
    distinct = []
    for case in cases:
        name = case.name
        seen[name] += 1
        if name is not None and seen[name] > 1:
            while f"{name}#{seen[name]}" in taken:
                seen[name] += 1
            case = msgspec.structs.replace(case, name=f"{name}#{seen[name]}", case_id=f"{name}#{seen[name]}")
        distinct.append(case)
    return distinct


def _read_back(data: bytes, target: Target, count: int) -> Tables:
    """The file as any later command would see it."""
    is_named = target.path.lower().endswith(target.suffix)
    document = Document(target.path if is_named else target.path + target.suffix, data)
    rows = Rows(_CHECKED, {"no_redact": True})
    try:
        format = registry.recognise(document)
        format.read(document, rows)
        frames: dict[str, pl.DataFrame] = assemble(target.path, format, rows)
    except SourceError as error:
        raise OutputError(f"These cases would not be readable in this format: {error}") from None
    faults = [str(finding) for finding in rows.findings if finding.unreadable]
    if faults or frames["cases"].height != count:
        cause = faults[0] if faults else f"{count} cases would become {frames['cases'].height}."
        raise OutputError(f"These cases would not be readable in this format: {cause} Leave some out with --where.")
    return Tables.of(frames)


def write_cases_to(
    file: BinaryIO,
    tables: Tables,
    output: StrPath,
    *,
    to: str | None = None,
    allow_loss: bool = False,
    raw: bool = False,
) -> WrittenCases:
    rendered = render_cases(tables, output, to=to, allow_loss=allow_loss, raw=raw)
    file.write(rendered.data)
    return rendered


def projection_for(output: StrPath | None, to: str | None = None) -> Projection:
    return EVERYTHING
