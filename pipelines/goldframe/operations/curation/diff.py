"""Lists the cases added, removed and changed between two versions of a dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from operator import itemgetter
from typing import Any, NamedTuple, Unpack

import polars as pl

from goldframe.io import files, jsontext
from goldframe.io.text import counted, shortened
from goldframe.model.identity import canonical
from goldframe.model.options import Destination, Reading, Source
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.projection import Projection
from goldframe.model.tables import Tables
from goldframe.operations.curation.columns import cases_at, per_case, summed_hashes
from goldframe.operations.curation.contents import has_redactions
from goldframe.operations.curation.paths import read_both
from goldframe.reports import gfm
from goldframe.sql.database import Database
from goldframe.sql.files import shared_sql, sql_beside

_sql = sql_beside(__file__)

_PROJECTION = Projection.of(
    *(f"cases.{column}" for column in ("case_id", "text", "ground_truth", "metadata", "tags", "extra")),
    "expected",
    "results.output",
    "scores.score",
)
_FIELDS = ("ground_truth", "output", "expected", "scores", "metadata", "tags", "extra")
_SHOWN = 50


@dataclass(frozen=True)
class Change:
    """A value that changed. ``field`` is a column or a key within one, as in ``expected.overall``. Null is absent."""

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
    """A case that a diff lists."""

    case_id: str
    name: str | None
    text: str | None
    position: int
    changes: Sequence[Change] = ()

    def __str__(self) -> str:
        return shortened(" ".join(": ".join(filter(None, (self.name, self.text))).split()), 100)


@dataclass(frozen=True)
class Diff(Outcome):
    """The cases that differ, and the number that do not.

    ``undecided`` lists the cases that look alike but hold redacted values, which may have differed. With
    ``must_be_empty``, it passes only if every case is known to be unchanged.
    """

    added: Sequence[Entry]
    removed: Sequence[Entry]
    changed: Sequence[Entry]
    unchanged: int
    must_be_empty: bool = False
    undecided: Sequence[Entry] = ()

    @property
    def passed(self) -> bool:
        return not (self.must_be_empty and (self.added or self.removed or self.changed or self.undecided))

    def to_json(self) -> Any:
        found = {"added": self.added, "removed": self.removed, "changed": self.changed, "unchanged": self.unchanged}
        return found | ({"undecided": self.undecided} if self.undecided else {})

    def describe(self) -> Iterator[Block]:
        tones: dict[str, Any] = {"+": "good", "-": "bad", "~": "warning", "?": "warning"}
        for sign, entries in zip(tones, (self.added, self.removed, self.changed, self.undecided), strict=True):
            for entry in entries[:_SHOWN]:
                yield Line(f"{sign} {entry}", tones[sign])
                yield from (Line(f"    {change}") for change in entry.changes)
            if len(entries) > _SHOWN:
                yield Line(f"{sign} and {len(entries) - _SHOWN} more, which --json lists", "dim")
        yield Line(self._tally())

    def markdown(self) -> str:
        groups = {"added": self.added, "removed": self.removed, "changed": self.changed, "undecided": self.undecided}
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
        tally = f"{added} added, {removed} removed, {changed} changed, {self.unchanged} unchanged."
        if not self.undecided:
            return tally
        cases = counted(len(self.undecided), "more case")
        return f"{tally} Cannot tell whether {cases} changed, since secrets were redacted. --no-redact keeps them."


def diff(
    old: Source,
    new: Source,
    *,
    markdown: Destination | None = None,
    exit_code: bool = False,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Diff:
    """Lists the cases added, removed and changed between two versions of a dataset.

    Args:
        old: The earlier version: a path, a frame, tables or an outcome.
        new: The later version.
        markdown: A file to write the diff to, as Markdown.
        exit_code: Make the outcome fail when there is a difference.
        force: Replace a ``markdown`` file that goldframe did not write.
        **reading: How to read both, as in ``load``.

    Returns:
        The cases ``added``, ``removed`` and ``changed``, each changed one with its fields' old and new values.

    Raises:
        SourceError: A side cannot be read.
        OutputError: The ``markdown`` file may not be replaced.
    """
    before, after = read_both(old, new, _PROJECTION, reading)
    result = differences(before, after, must_be_empty=exit_code)
    if markdown is not None:
        inputs = [*before.files, *after.files]
        files.write_output(markdown, result.markdown().encode(), force=force, inputs=inputs, kind="report")
    return result


class _ComparedCase(NamedTuple):
    """A case that may differ from its partner. The fields from ``input`` on are JSON text."""

    source: str
    id: str
    name: str | None
    text: str | None
    position: int
    input_hash: str
    input: str | None
    ground_truth: str | None
    output: str | None
    expected: str | None
    scores: str | None
    metadata: str | None
    tags: str | None
    extra: str | None

    def entry(self, changes: Sequence[Change] = ()) -> Entry:
        return Entry(self.id, self.name, self.text, self.position, changes)


def differences(before: Tables, after: Tables, *, must_be_empty: bool = False) -> Diff:
    """Compares two versions that are loaded."""
    added, removed, changed = [], [], []
    listed = set()
    for old, new in _pairs(before, after):
        if old and not new:
            removed.append(old.entry())
        elif new and not old:
            added.append(new.entry())
            listed.add((new.source, new.id))
        elif old and new and (changes := list(_changes(old, new))):
            changed.append(new.entry(changes))
            listed.add((new.source, new.id))
    undecided = [entry for source, entry in _redacted(after) if (source, entry.case_id) not in listed]
    return Diff(added, removed, changed, after.count() - len(listed) - len(undecided), must_be_empty, undecided)


def _pairs(before: Tables, after: Tables) -> list[tuple[_ComparedCase | None, _ComparedCase | None]]:
    """Returns the cases that have no exact copy on the other side, each beside its partner, if it has one."""
    old_names, new_names = ([header.source for header in tables.headers] for tables in (before, after))
    labels = ["", ""] if len(old_names) == len(new_names) == 1 else _labels(before, after)
    old = _fingerprints(before, dict(zip(old_names, labels, strict=False)))
    new = _fingerprints(after, dict(zip(new_names, labels[len(old_names) :], strict=True)))
    before, after = before.filter(~old.is_in(new.implode())), after.filter(~new.is_in(old.implode()))
    with Database(before=before.parts, after=after.parts) as database:
        sides = ["old"] * len(old_names) + ["new"] * len(new_names)
        database.run(_sql("diff_rest"), sides=sides, sources=[*old_names, *new_names], labels=labels)
        database.run(shared_sql("pairs"))
        rows = database.run(_sql("diff_rows")).fetchall()
    fields = itemgetter(*_ComparedCase._fields)
    return [(one and _ComparedCase(*fields(one)), other and _ComparedCase(*fields(other))) for one, other in rows]


def _fingerprints(tables: Tables, labels: dict[str, str]) -> pl.Series:
    """Returns a hash of all that is compared of each case. Cases with equal hashes need no closer look."""

    def own(cases: pl.DataFrame) -> pl.DataFrame:
        tags = pl.col("tags").list.join("\x1f")
        return cases.with_columns(pl.col("source").replace(labels), tags=tags).hash_rows().to_frame("cases")

    hashes = per_case(tables, ["source", "name", "input_hash", "ground_truth", "metadata", "tags", "extra"], own)
    others = {
        "expected": ["dimension", "score"],
        "results": ["model", "attempt", "output"],
        "scores": ["model", "dimension", "score"],
    }
    whole = hashes.drop("row").with_columns(summed_hashes(tables, *each) for each in others.items()).hash_rows()
    # Copies of a case get hashes of their own, so that each matches one copy on the other side.
    copies = (~whole.is_first_distinct()).arg_true()
    numbers = whole.gather(copies).to_frame("hash").with_columns(number=pl.int_range(pl.len()).over("hash"))
    return whole.scatter(copies, numbers.hash_rows())


def _redacted(tables: Tables) -> list[tuple[str, Entry]]:
    """Returns the cases that hold a redacted value, each with its source."""
    if not len(rows := has_redactions(tables).arg_true()):
        return []
    cases = cases_at(tables, rows, ["source", "case_id", "name", "text", "position"])
    return [(source, Entry(*case)) for source, *case in cases.iter_rows()]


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


def _changes(old: _ComparedCase, new: _ComparedCase) -> Iterator[Change]:
    if old.name != new.name:
        yield Change("name", old.name, new.name)
    for field in _FIELDS if old.input_hash == new.input_hash else ("input", *_FIELDS):
        texts = getattr(old, field), getattr(new, field)
        if texts[0] != texts[1]:
            yield from _within(field, *(jsontext.decode(text or "null", field) for text in texts))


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
