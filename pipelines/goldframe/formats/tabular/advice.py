"""The error for a table with no input column. It suggests only an option that would give sensible cases."""

import re
import shlex
from collections.abc import Sequence
from typing import Any

from goldframe.errors import SourceError, nearest
from goldframe.formats.tabular import grid
from goldframe.formats.tabular.batch import RowBatch
from goldframe.formats.tabular.layout import (
    KEY,
    USUAL,
    Layout,
    companions_among,
    is_header,
    listed,
    map_flag,
    normal,
)
from goldframe.sql.database import identifier

_MOST_PARTS = 8
_LABEL = re.compile(r"(^|_)(id|idx|index|no|number|type)$")
# A target must not be given these, so they are never suggested as input.
_ANSWER = re.compile(
    r"(^|_)(answers?|summary|highlights|response|completion|output|translation|solution|expected|gold|correct"
    r"|reference|target|explanation|rationale|chosen|rejected)(_|$)"
)


def no_input(batch: RowBatch, layout: Layout, header: dict[str, Any]) -> SourceError:
    """``layout`` has the columns whose meaning is known, and ``header`` is the table's ``sources.record``."""
    columns = list(batch.columns)
    if header.get("has_header") and grid.reads_as_data(columns) and not layout.columns:
        advice = "If that row is a case, pass --no-header. If it is the header, name the input with --map input=COLUMN"
    elif query := _unnesting(batch, header.get("key")):
        advice = f"The questions are nested. Unpack them with --reshape {shlex.quote(query)}"
    elif parts := _likely_inputs(batch, [column for column in columns if column not in layout.columns]):
        flags = [map_flag("input" if len(parts) == 1 else f"input.{normal(column)}", column) for column in parts]
        answers = [name for name in columns if _ANSWER.search(normal(name)) and name not in layout.columns]
        if len(answers) == 1 and "ground_truth" not in layout.fields:
            flags.append(map_flag("ground_truth", answers[0]))
        advice = f"Name {'it' if len(parts) == 1 else 'its parts'}, as in {' '.join(flags)}"
    else:
        advice = "Name it with --map input=COLUMN, or build it with --reshape SQL."
    return SourceError(
        f"{batch.file}: cannot tell which column is the input. The columns are: {listed(columns)}. {advice}"
    )


def prose_columns(batch: RowBatch, columns: Sequence[str]) -> list[str]:
    """The columns whose first values are mostly sentences, or else those that have a text at all."""
    texts = {name: batch.column(name).texts.head(50).drop_nulls() for name in columns}
    prose = [
        name for name, own in texts.items() if 2 * own.str.contains(r"\S\s+\S+\s+\S|[^\x00-\x7f]{6}").sum() > len(own)
    ]
    return prose or [name for name, own in texts.items() if own.str.contains(r"\p{L}").any()][:1]


def _likely_inputs(batch: RowBatch, free: Sequence[str]) -> list[str]:
    worded = [name for name in free if not (_LABEL.search(normal(name)) or _ANSWER.search(normal(name)))]
    misspelt = next(filter(None, (nearest(name, worded, 0.75) for name in USUAL["input"][0])), None)
    parts = [misspelt] if misspelt else prose_columns(batch, worded)
    if not parts or len(parts) > _MOST_PARTS:
        return []
    parts += companions_among(free).values()
    return [column for column in free if column in parts]


def _unnesting(batch: RowBatch, list_key: str | None) -> str | None:
    """A query that unpacks the objects, or lists of objects, in which the first row keeps an input.

    ``list_key`` is the member of a JSON object that holds the rows.
    """
    row = {name: batch.column(name).decoded()[0] for name in batch.columns}
    if KEY in row or not (path := _path_to_input(row)):
        return None
    query = f"(select unnest({identifier(list_key)}, max_depth := 2) from raw)" if list_key else "raw"
    for key, is_list in path:
        name = identifier(key)
        query = f"(select * exclude ({name}), unnest({name}, max_depth := {1 + is_list}) from {query})"
    return query[1:-1]


def _path_to_input(row: dict[str, Any], depth: int = 4) -> list[tuple[str, bool]]:
    for key, value in row.items():
        inner = value[0] if type(value) is list and value else value
        if type(inner) is not dict or not depth:
            continue
        if is_header([name for name, member in inner.items() if type(member) is str and name != "text"], Layout()):
            return [(key, inner is not value)]
        if rest := _path_to_input(inner, depth - 1):
            return [(key, inner is not value), *rest]
    return []
