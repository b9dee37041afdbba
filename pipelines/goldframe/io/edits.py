"""What the JSON and YAML editors share: exact equality, and a way to say which items of a list go."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Any, Final

import msgspec

REMOVED: Final = object()

_encoder = msgspec.json.Encoder(order="sorted", enc_hook=str)


class EditedList(list[Any]):
    """A list's items in their old places, with ``REMOVED`` for those that go, and then the new ones.

    Two equal items differ in the comments around them, so an editor cannot work this out from the values.
    """

    @classmethod
    def of(
        cls, old: Sequence[Any], changed: Mapping[int, Any], removed: Container[int], added: Iterable[Any]
    ) -> "EditedList":
        kept = (REMOVED if index in removed else changed.get(index, item) for index, item in enumerate(old))
        return cls([*kept, *added])


def same(one: Any, other: Any) -> bool:
    """Equality that, unlike Python's, tells true from 1."""
    return one is other or _encoder.encode(one) == _encoder.encode(other)


def settled(value: Any) -> Any:
    """A value without the items that are marked as ``REMOVED``."""
    if isinstance(value, EditedList):
        return [settled(item) for item in value if item is not REMOVED]
    return {key: settled(member) for key, member in value.items()} if type(value) is dict else value


def cuts(spans: Sequence[tuple[int, int]], is_removed: Sequence[bool]) -> Iterator[tuple[int, int]]:
    """The stretches of text to delete, each with its comma, to take some entries, but not all, out of a collection."""
    last_kept = max(index for index, gone in enumerate(is_removed) if not gone)
    yield from ((spans[index][0], spans[index + 1][0]) for index in range(last_kept) if is_removed[index])
    if last_kept < len(spans) - 1:
        yield spans[last_kept][1], spans[-1][1]
