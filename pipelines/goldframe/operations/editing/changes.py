"""What an edit asks for, in terms that hold for every format."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from goldframe.errors import SourceError, UsageError
from goldframe.formats.values import as_score
from goldframe.io import jsontext
from goldframe.model.case import Case

# The key that marks a case whose expected scores were given for another reference answer or input.
OUT_OF_DATE = "expected_out_of_date"


class Field(NamedTuple):
    """A part of a case. ``key`` names a member of its input, metadata or expected scores.

    ``text`` is the prompt or question, whether that is the whole input or a member of it.
    """

    name: Literal["id", "text", "input", "reference", "output", "tags", "metadata", "expected", "out_of_date"]
    key: str = ""

    def __str__(self) -> str:
        return f"{self.name}.{self.key}" if self.key else self.name

    def of(self, case: Case) -> Any:
        """The case's value. Some formats keep beside the metadata, or in the input, what a sheet gives as a column."""
        holders = {
            "input": [case.input, case.metadata, case.extra],
            "metadata": [case.metadata, case.extra],
            "expected": [case.expected],
            "out_of_date": [case.extra, case.metadata],
        }
        if key := OUT_OF_DATE if self.name == "out_of_date" else self.key:
            return next((each[key] for each in holders[self.name] if isinstance(each, dict) and key in each), None)
        return getattr(case, {"id": "name", "reference": "ground_truth"}.get(self.name, self.name))


ID, TEXT, INPUT, REFERENCE, TAGS = Field("id"), Field("text"), Field("input"), Field("reference"), Field("tags")
MARK = Field("out_of_date")

# New values by field. None takes a field away.
Values = dict[Field, Any]


@dataclass
class Plan:
    """The cases to change, with their new values; those to remove; and the values of those to add.

    ``bases`` holds, by its place in ``added``, the record from which a new case starts, in the file's own form.
    """

    changed: list[tuple[Case, Values]] = field(default_factory=list)
    removed: Sequence[Case] = ()
    added: list[Values] = field(default_factory=list)
    bases: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)


def given_values(metadata: Mapping[str, Any] | None, expected: Mapping[str, Any] | None) -> Values:
    """The values of the options ``--metadata`` and ``--expected``."""
    values = {Field("metadata", key): value for key, value in (metadata or {}).items()}
    for dimension, value in (expected or {}).items():
        if (score := as_score(value)) is None:
            raise UsageError(f"Invalid score value: {value} (for '{dimension}'). Give a number, as in overall:4.5.")
        values[Field("expected", dimension)] = score
    if blank := next((each for each in values if not each.key.strip()), None):
        raise UsageError(f"A key of '{blank.name}' is blank. Give it a name.")
    return values


def typed_like(old: Any, given: Any) -> Any:
    """Reads typed text as the kind of value that it replaces, so that a number stays a number and a list a list."""
    if type(given) is not str or old is None:
        return given
    if type(old) is str:
        return old if given == jsontext.text(old) else given
    with suppress(SourceError):
        value = jsontext.decode(given, "The value")
        if type(value) is type(old) or {type(value), type(old)} == {int, float}:
            return value
    return given


def effective(case: Case, values: Values) -> Values:
    """The values that change the case, with the mark that says whether its expected scores are out of date."""
    typed = {field: typed_like(field.of(case), value) for field, value in values.items()}
    changes = {field: value for field, value in typed.items() if not is_alike(field.of(case), value, exactly=True)}
    is_renewed = all(Field("expected", dimension) in values for dimension in case.expected or ())
    if is_renewed and MARK.of(case) is not None:
        return changes | {MARK: None}
    if not is_renewed and any(field.name in ("reference", "text", "input") for field in changes):
        return changes | {MARK: True}
    return changes


def is_alike(one: Any, other: Any, *, exactly: bool = False) -> bool:
    """Whether two values are equal as JSON. Unless ``exactly``, a value also equals the text that spells it."""
    if not exactly:
        one, other = typed_like(other, one), typed_like(one, other)
    one, other = (None if value in ("", []) else value for value in (one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)
