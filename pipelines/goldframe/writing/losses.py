"""What a written file lacks, found by comparing its cases with those that were meant."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from goldframe.model.case import Case
from goldframe.model.identity import lone_text
from goldframe.model.tables import Tables
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside

_sql = sql_beside(__file__)


def lost_fields(meant: Sequence[Case], found: Sequence[Case]) -> Counter[str]:
    """The number of cases that lost each thing."""
    return Counter(loss for before, after in zip(meant, found, strict=True) for loss in _differences(before, after))


def lost_results(meant: Tables, found: Tables) -> Counter[str]:
    """The results that a case's one output does not account for, by what they held."""
    counts = _result_counts(meant) if meant.results.height else Counter()
    return counts - _result_counts(found) if +counts else Counter()


def _result_counts(tables: Tables) -> Counter[str]:
    with Database(tables.parts) as database:
        return Counter(database.rows(_sql("result_counts"))[0])


def _differences(before: Case, after: Case) -> Iterator[str]:
    if before.name is not None and before.name != after.name:
        yield "ids"
    if before.input != after.input:
        if (text := lone_text(before.input)) is None:
            yield "structured inputs"
        elif text != lone_text(after.input):
            yield "the exact text of inputs"
    if before.ground_truth is not None and before.ground_truth != after.ground_truth:
        yield "ground truth"
    if before.expected and before.expected != after.expected:
        yield "expected scores"
    if before.output is not msgspec.UNSET and before.output != after.output:
        yield "outputs"
    if before.tags and before.tags != after.tags:
        yield "tags"
    if before.metadata != after.metadata and _lacking(before.metadata, after):
        yield "metadata"
    if before.extra != after.extra:
        yield from (f"the field '{key}'" for key in _lacking(before.extra, after))


def _lacking(fields: Any, after: Case) -> list[str]:
    """One format's own field is another's metadata, so a value in either place is kept."""
    if not isinstance(fields, dict):
        return [] if fields is None else ["metadata"]
    places = [place for place in (after.metadata, after.extra) if isinstance(place, dict)]
    return [key for key, value in fields.items() if not any(key in place and place[key] == value for place in places)]
