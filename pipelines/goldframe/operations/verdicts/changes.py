"""Finds what differs between two sides besides the system under test: evaluators and reference answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

import polars as pl

from goldframe.io import jsontext, redaction
from goldframe.io.text import counted, shortened
from goldframe.model.identity import canonical
from goldframe.operations.verdicts.doubt import Doubt, some
from goldframe.operations.verdicts.facts import evaluator_versions, facts_of
from goldframe.operations.verdicts.side import Side

_LETTERS = {letter: index for index, letter in enumerate(ascii_uppercase)}


@dataclass(frozen=True)
class Changes:
    """The dimensions whose evaluator changed, and the ids of the cases whose reference answer did."""

    evaluators: Sequence[str]
    references: Sequence[str]
    is_allowed: bool
    is_golden: bool

    def doubts(self) -> Iterator[Doubt]:
        if self.is_allowed:
            return
        renew = "Run the baseline again as things now stand"
        if self.is_golden:
            renew = "Renew the expected scores with `goldframe dataset from-bench --update` from a run that you trust"
        for clause in self._clauses():
            yield Doubt(clause, f"{renew}, or pass --allow-changed to compare the scores as they are.")

    def notes(self) -> Iterator[str]:
        if self.is_allowed:
            yield from (f"Accepted: {clause}." for clause in self._clauses())

    def _clauses(self) -> Iterator[str]:
        if self.evaluators:
            yield f"the evaluator of {some(self.evaluators)} has changed"
        if self.references:
            cases = counted(len(self.references), "case")
            yield f"the reference answer has changed in {cases} ({some(self.references)})"


def changed_evaluators(before: Side, after: Side) -> list[str]:
    """The dimensions that have two versions, between the sides or among the runs of one task."""
    old, new = (evaluator_versions([facts_of(header) for header in side.headers]) for side in (before, after))
    # The tasks of a folder may each have their own evaluator under one name.
    is_one_task = before.cases["task"].n_unique() == 1
    both = {name: (old.get(name, []), new.get(name, [])) for name in old | new}
    return [
        name
        for name, (ours, theirs) in both.items()
        if (ours and theirs and ours != theirs) or (is_one_task and len({*ours, *theirs}) > 1)
    ]


def changed_references(pairs: pl.DataFrame) -> pl.Series:
    """Says for each row whether ``ground_truth`` and ``ground_truth_after`` are both known, and mean different things.

    The rows also have ``input`` and ``input_after``, whose choices a reference may name by a letter.
    """
    differs = (pairs["ground_truth"] != pairs["ground_truth_after"]).fill_null(False)
    is_letter = pairs["ground_truth"].str.len_bytes() == len('"A"')
    rows = (differs | (is_letter & (pairs["input"] != pairs["input_after"]))).arg_true()
    found = pairs[rows].select("ground_truth", "input", "ground_truth_after", "input_after").iter_rows()
    changed = pl.Series([_differ(*row) for row in found], dtype=pl.Boolean)
    return pl.repeat(False, pairs.height, eager=True).scatter(rows, changed)


def describe_labels(before: Side, after: Side) -> Iterator[str]:
    """Notes on what the two sides say has changed in the system."""

    def stated(side: Side) -> dict[str, Any]:
        labels = side.facts.labels if isinstance(side.facts.labels, dict) else {}
        return {"target": side.facts.target, **labels}

    old, new = stated(before), stated(after)
    moves = [
        f"{key} from {shortened(str(old[key]))} to {shortened(str(value))}"
        for key, value in new.items()
        if None not in (value, old.get(key)) and value != old[key]
    ]
    if moves:
        yield f"Changed since the baseline: {'; '.join(moves)}."


def _differ(old: str, old_input: str | None, new: str | None, new_input: str | None) -> bool:
    # A redacted reference cannot be told from the one that it stands for.
    if new is None or redaction.is_redacted(old) or redaction.is_redacted(new):
        return False
    return _meaning(old, old_input) != _meaning(new, new_input)


def _meaning(reference: str, given: str | None) -> str:
    """One spelling of a reference answer, whichever format it went through."""
    value = jsontext.decode(canonical(reference), "A reference answer")
    if isinstance(value, dict) and value.keys() == {"reference_answer"}:
        value = value["reference_answer"]
    if isinstance(value, str) and value in _LETTERS and given:
        question = jsontext.decode(given, "An input")
        choices = question.get("choices") if isinstance(question, dict) else None
        if isinstance(choices, list) and _LETTERS[value] < len(choices):
            value = choices[_LETTERS[value]]
    return value if isinstance(value, str) else jsontext.text(value)
