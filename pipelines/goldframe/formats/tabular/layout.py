"""Which column of a table means what, from its name or from ``--map``."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from goldframe.errors import SourceError, UsageError, nearest, suggest

# The column that holds the keys of an object of rows.
KEY = "_key"
JSON_MARK = ":json"

# For each field, groups of names in order of preference. Two names of one group in a table are ambiguous.
Vocabulary = Mapping[str, Sequence[Sequence[str]]]
USUAL: Vocabulary = {
    "input": [
        ("prompt", "question", "query", "input", "instruction"),
        ("prompts", "questions", "queries", "inputs", "user_input", "messages", "text"),
    ],
    "ground_truth": [
        ("answer", "expected", "target", "reference", "ground_truth"),
        ("expected_output", "expected_answer", "reference_answer", "ideal", "expectedoutput"),
    ],
    "id": [(KEY,), ("id",), ("case_id",)],
    "output": [("output", "actual_output")],
    "tags": [("tags",)],
    "metadata": [("metadata",)],
    "expected": [("expected_scores",)],
}

_FIELD_OF = {name: field for field, groups in USUAL.items() for group in groups for name in group}
_FIELDS = (*USUAL, "model", "sheet")
_GROUPS = ("input", "expected", "metadata", "score")
_GROUPED = re.compile(r"(input|expected|metadata)\.(.+)", re.IGNORECASE | re.DOTALL)
_FORMS = "input, input.KEY, ground_truth, id, output, tags, metadata, expected.DIM, model, score.DIM or sheet"


@dataclass
class Layout:
    """``fields`` maps a field to its column, and ``groups["expected"]`` each dimension to its column, and so on."""

    fields: dict[str, str] = field(default_factory=dict)
    groups: dict[str, dict[str, str]] = field(default_factory=lambda: {group: {} for group in _GROUPS})

    @property
    def columns(self) -> list[str]:
        own = (column for name, column in self.fields.items() if column and name != "sheet")
        return [*own, *(column for group in self.groups.values() for column in group.values())]

    @property
    def holds_results(self) -> bool:
        return "model" in self.fields or bool(self.groups["score"])

    @property
    def has_input(self) -> bool:
        return bool(self.fields.get("input") or self.groups["input"])


@lru_cache(4096)
def normal(name: str) -> str:
    """A column's name without the differences that people do not mean."""
    return re.sub(r"[\s-]+", "_", name.removesuffix(JSON_MARK).replace("\ufeff", "").strip()).casefold()


def usual_field(name: str) -> str | None:
    """The field that a column of this name holds in a table."""
    return _FIELD_OF.get(normal(name))


def parse_map(entries: Iterable[str]) -> Layout:
    layout = Layout()
    for entry in [entries] if isinstance(entries, str) else entries:
        name, equals, column = entry.partition("=")
        group, dot, key = name.strip().partition(".")
        group = group.lower()
        if equals and column and group in _GROUPS and (key or (group == "score" and not dot)):
            layout.groups[group][key or column] = column
        elif equals and group in _FIELDS and not dot:
            if layout.fields.setdefault(group, column) != column:
                raise UsageError(f"--map names two columns for {group}. For several inputs, write input.KEY=COLUMN.")
        else:
            raise UsageError(f"--map {entry}: write FIELD=COLUMN, where FIELD is {_FORMS}.")
    return layout


def is_header(names: Sequence[str], mapped: Layout) -> bool:
    found = set(map(normal, names))
    if not found.isdisjoint(map(normal, mapped.columns)):
        return True
    return any(usual_field(name) == "input" or name.startswith("input.") for name in found)


def is_reserved(name: str) -> bool:
    """Whether a column of this name would be read as anything but metadata under the same name."""
    # Beside `input`, a column of `choices` is Inspect's, and part of the input.
    has_meaning = usual_field(name) or normal(name) == "choices" or _GROUPED.match(name)
    return bool(has_meaning) or not is_plain(name) or name.startswith("_")


def is_plain(name: str) -> bool:
    """Whether a name survives as a header cell."""
    return bool(re.fullmatch(r"\w([^\x00-\x1f\"]*\S)?", name)) and name.isprintable() and not name.endswith(JSON_MARK)


def resolve(columns: Sequence[str], mapped: Layout, vocabulary: Vocabulary, file: str) -> Layout:
    """Mapped columns that are not among ``columns`` stay as typed, since later rows of JSON may have them."""
    layout = Layout(
        {name: _spelt(column, columns) for name, column in mapped.fields.items()},
        {
            group: {key: _spelt(column, columns) for key, column in keys.items()}
            for group, keys in mapped.groups.items()
        },
    )
    free = [column for column in columns if column not in layout.columns]
    for column in free if vocabulary is USUAL else ():
        if (found := _GROUPED.fullmatch(column)) and not (found[1].lower() == "input" and mapped.has_input):
            layout.groups[found[1].lower()].setdefault(found[2], column)
    for name, groups in vocabulary.items():
        if name not in layout.fields and not (name == "input" and layout.has_input):
            _find(name, groups, free, layout, file)
    # An edit instruction is another case on another image.
    images = [column for column in free if normal(column) == "image_url"]
    if images and not mapped.has_input and normal(layout.fields.get("input", "")) == "instruction":
        layout.groups["input"] = {"image_url": images[0], "instruction": layout.fields.pop("input")}
    return layout


def refuse_missing(mapped: Layout, columns: Sequence[str], file: str) -> None:
    for column in mapped.columns:
        if _spelt(column, columns) not in columns:
            raise SourceError(
                f"{file}: --map names the column '{column}', which is not there. {suggest(column, columns)}"
            )


def no_input(columns: Sequence[str], file: str) -> SourceError:
    likely = next(filter(None, (nearest(name, columns) for name in USUAL["input"][0])), columns[0])
    return SourceError(
        f"{file}: cannot tell which column is the input. The columns are: {_listed(columns)}. "
        f"Name it, as in --map {shlex.quote(f'input={likely}')}"
    )


def _find(name: str, groups: Sequence[Sequence[str]], columns: Sequence[str], layout: Layout, file: str) -> None:
    for group in groups:
        found = [column for column in columns if normal(column) in group]
        if len(found) > 1:
            choices = " or ".join(f"--map {shlex.quote(f'{name}={column}')}" for column in found)
            if name == "input":
                parts = " ".join(f"--map {shlex.quote(f'input.{normal(column)}={column}')}" for column in found)
                choices += f", or keep them all with {parts}"
            raise SourceError(
                f"{file}: more than one column could be the {name.replace('_', ' ')}. "
                f"The columns are: {_listed(columns)}. Choose with {choices}"
            )
        if found:
            layout.fields[name] = found[0]
            return


def _spelt(column: str, columns: Sequence[str]) -> str:
    return column if column in columns else next((own for own in columns if normal(own) == normal(column)), column)


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(column[:60] for column in columns[:40]) + (", ..." if len(columns) > 40 else "")
