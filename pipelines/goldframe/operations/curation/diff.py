"""``dataset diff``."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Unpack

from goldframe.io import files, jsontext
from goldframe.io.text import counted, shortened
from goldframe.model.identity import canonical
from goldframe.model.options import Destination, Reading, Source
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.projection import Projection
from goldframe.model.tables import Tables
from goldframe.operations.curation.places import read_both
from goldframe.reports import gfm
from goldframe.sql.database import Database
from goldframe.sql.files import shared_sql, sql_beside

_sql = sql_beside(__file__)

NEED = Projection.of(
    *(f"cases.{column}" for column in ("case_id", "text", "ground_truth", "metadata", "tags", "extra")),
    "expected",
    "results.output",
    "scores.score",
)
_FIELDS = ("ground_truth", "output", "expected", "scores", "metadata", "tags", "extra")
_SHOWN = 50


@dataclass(frozen=True)
class Change:
    """``field`` is a column, or a key within one, as in ``expected.overall``. Null stands for absent."""

    field: str
    old: Any
    new: Any

    def __str__(self) -> str:
        if self.old is None and self.new is None:
            return f"{self.field}: null on one side, and absent on the other"
        texts = ["(none)" if value is None else jsontext.text(value) for value in (self.old, self.new)]
        # Long values are shown from just before their first difference.
        alike = _shared_length(texts)
        old, new = (shortened(f"...{text[alike - 20 :]}" if alike > 40 else text, 60) for text in texts)
        return f"{self.field}: {old} -> {new}"


@dataclass(frozen=True)
class Entry:
    case_id: str
    name: str | None
    text: str | None
    position: int
    changes: Sequence[Change] = ()

    def __str__(self) -> str:
        return shortened(" ".join(": ".join(filter(None, (self.name, self.text))).split()), 100)


@dataclass(frozen=True)
class Diff(Outcome):
    added: Sequence[Entry]
    removed: Sequence[Entry]
    changed: Sequence[Entry]
    unchanged: int
    must_be_empty: bool = False

    @property
    def passed(self) -> bool:
        return not (self.must_be_empty and (self.added or self.removed or self.changed))

    def to_json(self) -> Any:
        return {"added": self.added, "removed": self.removed, "changed": self.changed, "unchanged": self.unchanged}

    def describe(self) -> Iterator[Block]:
        tones: dict[str, Any] = {"+": "good", "-": "bad", "~": "warning"}
        for sign, entries in zip(tones, (self.added, self.removed, self.changed), strict=True):
            for entry in entries[:_SHOWN]:
                yield Line(f"{sign} {entry}", tones[sign])
                yield from (Line(f"    {change}") for change in entry.changes)
            if len(entries) > _SHOWN:
                yield Line(f"{sign} and {len(entries) - _SHOWN} more, which --json lists", "dim")
        yield Line(self._tally())

    def markdown(self) -> str:
        groups = {"added": self.added, "removed": self.removed, "changed": self.changed}
        rows = [
            (label, entry, "; ".join(map(str, entry.changes)))
            for label, entries in groups.items()
            for entry in entries[:_SHOWN]
        ]
        left = sum(map(len, groups.values())) - len(rows)
        parts = ["## goldframe dataset diff", self._tally()]
        parts += (
            [gfm.table(["Change", "Case", "Fields"], [list(map(str, row)) for row in rows], width=200)] if rows else []
        )
        return "\n\n".join([*parts, *([f"Not shown: {counted(left, 'more case')}."] if left else [])]) + "\n"

    def _tally(self) -> str:
        added, removed, changed = map(len, (self.added, self.removed, self.changed))
        return f"{added} added, {removed} removed, {changed} changed, {self.unchanged} unchanged."


def diff(
    old: Source,
    new: Source,
    *,
    markdown: Destination | None = None,
    exit_code: bool = False,
    **reading: Unpack[Reading],
) -> Diff:
    """The cases added, removed and changed between two versions of a dataset. ``exit_code`` makes any of those fail."""
    if markdown is not None:
        files.refuse_input(markdown, (old, new))
    result = differences(*read_both(old, new, NEED, reading), must_be_empty=exit_code)
    if markdown is not None:
        files.write(markdown, result.markdown().encode())
    return result


def differences(before: Tables, after: Tables, *, must_be_empty: bool = False) -> Diff:
    sides = {"old": before, "new": after}
    is_single = all(len(tables.headers) == 1 for tables in sides.values())
    with Database(before=before.parts, after=after.parts) as database:
        database.run(_sql("contents"))
        database.run(
            _sql("diff_rest"),
            sides=[side for side, tables in sides.items() for _ in tables.headers],
            sources=[header.source for tables in sides.values() for header in tables.headers],
            labels=["", ""] if is_single else _labels(before, after),
        )
        database.run(shared_sql("pairs"))
        rows = database.run(_sql("diff_rows")).fetchall()
    added = [_entry(new) for old, new in rows if old is None]
    removed = [_entry(old) for old, new in rows if new is None]
    changed = [_entry(new, changes) for old, new in rows if old and new and (changes := list(_changes(old, new)))]
    return Diff(added, removed, changed, after.count() - len(added) - len(changed), must_be_empty)


def _labels(before: Tables, after: Tables) -> list[str]:
    """Where a side has several sources, they correspond by their paths, else by the paths below their common folder."""
    sides = [[header.source for header in tables.headers] for tables in (before, after)]
    if set(sides[0]) & set(sides[1]):
        return [*sides[0], *sides[1]]
    starts = [paths[0].rfind("/", 0, _shared_length(paths)) + 1 for paths in sides]
    return [path[start:] for paths, start in zip(sides, starts, strict=True) for path in paths]


def _shared_length(texts: list[str]) -> int:
    """How many first characters the texts have in common."""
    return sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, zip(*texts, strict=False)))


def _entry(case: dict[str, Any], changes: Sequence[Change] = ()) -> Entry:
    return Entry(case["id"], case["name"], case["text"], case["position"], changes)


def _changes(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    if old["name"] != new["name"]:
        yield Change("name", old["name"], new["name"])
    for field in _FIELDS if old["input_hash"] == new["input_hash"] else ("input", *_FIELDS):
        if old[field] != new[field]:
            yield from _within(field, *(jsontext.decode(case[field] or "null", field) for case in (old, new)))


def _within(field: str, old: Any, new: Any) -> Iterator[Change]:
    is_column = "." not in field
    if is_column and field != "output":
        old, new = (None if value in ({}, []) else value for value in (old, new))
    if all(isinstance(value, dict) or (is_column and value is None) for value in (old, new)):
        old, new = old or {}, new or {}
        for key in old | new:
            if (key in old) != (key in new):
                yield Change(f"{field}.{key}", old.get(key), new.get(key))
            else:
                yield from _within(f"{field}.{key}", old[key], new[key])
    elif canonical(jsontext.text(old)) != canonical(jsontext.text(new)):
        yield Change(field, old, new)
