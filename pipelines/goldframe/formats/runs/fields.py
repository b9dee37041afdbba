"""Converts the fields of other tools' records to the values that the tables hold."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from math import inf
from typing import Any

from goldframe.errors import SourceError
from goldframe.formats.document import Document
from goldframe.formats.values import as_score
from goldframe.io import jsontext


def first_record(document: Document) -> dict[str, Any]:
    """The object that a file is, or the first that it lists, as far as ``head`` shows it."""
    head = document.head
    first = head[0] if isinstance(head, list) and head else head
    return first if isinstance(first, dict) else {}


def embedded(value: Any) -> Any:
    """The object, array or string that a text holds as JSON. Any other text stays text, "42" included."""
    if isinstance(value, str) and (value.startswith(("{", "[", '"')) or value == "null"):
        with suppress(SourceError):
            return jsontext.decode(value, "A trace")
    return value


def as_verdict(passed: Any) -> str | None:
    return "pass" if passed is True else "fail" if passed is False else None


def as_number(value: Any) -> float | None:
    """A score, where true and false are 1 and 0."""
    return float(value) if type(value) is bool or (type(value) is float and -inf < value < inf) else as_score(value)


def as_amount(value: Any) -> float | None:
    """A cost or a duration. Some tools write -1 for one that they do not know."""
    number = value if value is None or (type(value) is float and value < inf) else as_score(value)
    return number if number is not None and number >= 0 else None


def as_count(value: Any) -> int | None:
    number = value if value is None or type(value) is int else as_score(value)
    return int(number) if number is not None and 0 <= number < 2**53 else None


def as_milliseconds(seconds: Any) -> float | None:
    number = as_amount(seconds)
    return None if number is None else as_amount(number * 1000)


def total(values: Iterable[float | None]) -> float | None:
    """The sum of the values that are known, or None if none is."""
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def as_time(value: Any) -> datetime | None:
    """An ISO 8601 time in UTC, which is also the zone of one that names none."""
    try:
        time = datetime.fromisoformat(value)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        return None


def present(**fields: Any) -> dict[str, Any] | None:
    """The fields that hold something, or None if none does."""
    return {key: value for key, value in fields.items() if value not in (None, "", [], {})} or None
