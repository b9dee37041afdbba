"""Chooses the format and the syntax of an output, and gathers what its sources agree on."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from goldframe.errors import UsageError
from goldframe.formats import registry
from goldframe.formats.base import Format, OutputFile, Writer
from goldframe.formats.evaly.kinds import KINDS
from goldframe.model.identity import LONE_TEXT_KEYS
from goldframe.model.tables import Tables
from goldframe.writing.settings import Settings


def own_format(tables: Tables) -> Format | None:
    """The format of the sources, if they have only one."""
    name = _agreed(header.format for header in tables.headers)
    return next((format for format in registry.FORMATS if format.name == name), None)


def format_for(path: str, tables: Tables) -> Format:
    """The sources' own format where the extension suits it, else the table of that extension."""
    suffix, own = PurePath(path).suffix.lower(), own_format(tables)
    takers = [format for format in registry.FORMATS if format.writer and suffix in format.writer.suffixes]
    if own and own.writer and (own in takers or not takers):
        return own
    if not takers:
        raise UsageError(f"The extension '{suffix}' names no format that goldframe writes. Add --to FORMAT.")
    evaly = registry.named("evaly")
    is_typed = _agreed(header.type for header in tables.headers if header.type) in KINDS
    is_typed = is_typed or all(header.type in KINDS for header in tables.headers)
    return evaly if is_typed and evaly in takers else takers[-1]


def writer_of(format: Format, target: OutputFile) -> Writer:
    """A format's writer. Raises if it has none, or none for the target's extension."""
    if format.writer is None:
        writable = ", ".join(format.name for format in registry.FORMATS if format.writer)
        raise UsageError(f"goldframe reads {format.name} but does not write it. Use --to with one of: {writable}.")
    if target.suffix not in format.writer.suffixes:
        raise UsageError(
            f"{target.path}: {format.name} is written as {' or '.join(format.writer.suffixes)}. Rename it."
        )
    return format.writer


def target_for(path: str, format: Format, tables: Tables, settings: Settings, raw: bool) -> OutputFile:
    headers = tables.headers
    keys = (header.extra.get("input_column") if isinstance(header.extra, dict) else None for header in headers)
    key = _agreed(str(key).strip().lower() for key in keys)
    # A plain table has no type, name or description to disagree with those of a dataset that it is merged into.
    typed = [header for header in headers if header.type] or headers
    return OutputFile(
        path,
        _syntax_for(PurePath(path).suffix.lower(), format, tables),
        name=_agreed(header.name for header in typed) or PurePath(path).stem,
        description=_agreed(header.description for header in typed),
        type=_agreed(header.type for header in typed),
        scale=settings.scale,
        text_key=key if key in LONE_TEXT_KEYS else "input",
        raw=raw,
        settings=settings.keys,
        source_format=_agreed(header.format for header in headers),
    )


def _syntax_for(suffix: str, format: Format, tables: Tables) -> str:
    """The output's own suffix where it is one that goldframe knows, else the format's usual one."""
    if any(suffix in known.suffixes for known in registry.FORMATS):
        return suffix
    own = PurePath(tables.headers[0].source).suffix.lower()
    is_own = tables.headers[0].format == format.name and own in format.suffixes
    return own if is_own else (format.writer or format).suffixes[0]


def _agreed(values: Iterable[Any]) -> Any:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None
