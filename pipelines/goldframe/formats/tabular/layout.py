"""Which column of a table means what, from its name or from ``--map``."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache

from goldframe.errors import SourceError, UsageError, suggest

# The column that holds the keys of an object of rows.
KEY = "_key"
JSON_MARK = ":json"
# The writers' name for inputs that must be read as they stand, although they look like chats.
LITERAL_INPUT = "input" + JSON_MARK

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
CHAT_NAMES = ("messages", "conversations", "conversation", "chat", "dialog", "dialogue", "turns")
# Names that count only where no usual one does, each in order of preference.
OTHER_INPUTS = ("problem", *CHAT_NAMES[1:])
OTHER_REFERENCES = (
    *("ground_truths", "references", "answers", "targets", "gold_answer", "gold_answers", "golden_answer"),
    *("golden_answers", "correct_answer", "final_answer", "best_answer", "answer_key", "answerkey", "correct_option"),
    *("gold_label", "gold", "label", "canonical_solution", "solution"),
    *("correct_answers", "correct_options"),
)
# These belong to the question only where they hold definitions, which are objects.
TOOL_NAMES = ("tools", "functions", "function")
# Names that count only in a table of results.
RESULT_NAMES = {
    "model": ("model", "model_name", "model_id"),
    "attempt": ("attempt",),
    "cost_usd": ("cost_usd",),
    "latency_ms": ("latency_ms",),
    "output": ("response", "completion", "prediction", "model_output", "model_answer"),
}

# What belongs to a question: a passage, options, an image or tools. What a system retrieved does not.
_COMPANION = re.compile(
    r"passages?|context|article|paragraphs?|story|document|options|choices|endings|(option|choice|op)_?[a-j0-9]"
    r"|(image|img)(s|_?\d|_(url|path|file|id)s?)?|tools|functions?"
)
_LETTERS = "abcdefghij"
_FIELD_OF = {name: field for field, groups in USUAL.items() for group in groups for name in group}
_FIELDS = (*USUAL, *RESULT_NAMES, "error", "sheet")
_GROUPS = ("input", "expected", "metadata", "score", "human")
_GROUPED = re.compile(rf"({'|'.join(_GROUPS)})\.(.+)", re.IGNORECASE | re.DOTALL)
_FORMS = (
    "input, input.KEY, ground_truth, id, output, tags, metadata, expected.DIM, model, attempt, score.DIM, human.DIM, "
    "cost_usd, latency_ms, error or sheet"
)


@dataclass
class Layout:
    """The meaning of a table's columns.

    Attributes:
        fields: The column of each field, such as ``ground_truth``. An empty name turns the field off.
        groups: For ``input``, ``expected``, ``metadata``, ``score`` and ``human``, the column of each key or dimension.
        companions: The columns that join ``fields["input"]`` in an object, by their keys there.
        reads_chats: Whether an input that is a chat gives up its last assistant turn.
        passed_over: Columns that are metadata although their names say otherwise.
        first_attempt: The number by which the ``attempt`` column knows a first attempt.
    """

    fields: dict[str, str] = field(default_factory=dict)
    groups: dict[str, dict[str, str]] = field(default_factory=lambda: {group: {} for group in _GROUPS})
    companions: dict[str, str] = field(default_factory=dict)
    reads_chats: bool = False
    passed_over: set[str] = field(default_factory=set)
    first_attempt: int = 1

    @property
    def columns(self) -> list[str]:
        """Every column that has a meaning."""
        own = (column for name, column in self.fields.items() if column and name != "sheet")
        return [*own, *(column for group in (self.companions, *self.groups.values()) for column in group.values())]

    @property
    def input_columns(self) -> list[str]:
        main = [self.fields["input"]] if self.fields.get("input") else []
        return list(self.groups["input"].values()) or [*main, *self.companions.values()]

    @property
    def holds_results(self) -> bool:
        has_details = any(self.fields.get(name) for name in ("attempt", "cost_usd", "latency_ms"))
        return "model" in self.fields or has_details or bool(self.groups["score"] or self.groups["human"])

    @property
    def chat_answer_field(self) -> str:
        """The field that a chat's last assistant turn fills: the output of a result, else the reference."""
        return "output" if self.holds_results and "output" not in self.fields else "ground_truth"

    @property
    def has_input(self) -> bool:
        return bool(self.input_columns)


@lru_cache(4096)
def normal(name: str) -> str:
    """A column's name without the differences that people do not mean."""
    return re.sub(r"[\s-]+", "_", name.removesuffix(JSON_MARK).replace("\ufeff", "").strip()).casefold()


def usual_field(name: str) -> str | None:
    """The field that a column of this name holds in a table."""
    return _FIELD_OF.get(normal(name))


def parse_map(entries: Iterable[str]) -> Layout:
    """The layout that the entries of ``--map`` give."""
    layout = Layout()
    for entry in [entries] if isinstance(entries, str) else entries:
        name, equals, column = entry.partition("=")
        group, dot, key = name.strip().partition(".")
        group = group.lower()
        if equals and column and group in _GROUPS and (key or (group in ("score", "human") and not dot)):
            layout.groups[group][key or column] = column
        elif equals and group in _FIELDS and not dot:
            if layout.fields.setdefault(group, column) != column:
                raise UsageError(f"--map names two columns for {group}. For several inputs, write input.KEY=COLUMN.")
        else:
            raise UsageError(f"--map {entry}: write FIELD=COLUMN, where FIELD is {_FORMS}.")
    return layout


def is_header(names: Sequence[str], mapped: Layout) -> bool:
    """Whether some of these names is an input's, or is one that ``--map`` gives."""
    found = set(map(normal, names))
    if not found.isdisjoint(map(normal, mapped.columns)):
        return True
    return any(usual_field(name) == "input" or name in OTHER_INPUTS or name.startswith("input.") for name in found)


def is_reserved(name: str) -> bool:
    """Whether a column of this name might be read as anything but metadata under the same name."""
    return (
        not is_plain(name) or name.startswith("_") or bool(usual_field(name) or _GROUPED.match(name)) or may_count(name)
    )


def may_count(name: str) -> bool:
    """Whether a column of this name has a meaning beside some columns, and is metadata beside others."""
    name = normal(name)
    return name in (*OTHER_REFERENCES, *_LETTERS, "error") or bool(_COMPANION.fullmatch(name))


def is_plain(name: str) -> bool:
    """Whether a name survives as a header cell."""
    return bool(re.fullmatch(r"\w([^\x00-\x1f\"]*\S)?", name)) and name.isprintable() and not name.endswith(JSON_MARK)


def resolve(columns: Sequence[str], mapped: Layout, vocabulary: Vocabulary, file: str) -> Layout:
    """Gives a meaning to the columns that ``mapped`` leaves free.

    Mapped columns that are not among ``columns`` stay as typed, since later rows of JSON may have them.
    """
    layout = spelt(mapped, columns)
    free = [column for column in columns if column not in layout.columns and column not in layout.passed_over]
    is_users = vocabulary is USUAL
    for column in free if is_users else ():
        if (found := _GROUPED.fullmatch(column)) and not (found[1].lower() == "input" and mapped.has_input):
            layout.groups[found[1].lower()].setdefault(found[2], column)
    for name, groups in vocabulary.items():
        if name not in layout.fields and not (name == "input" and layout.has_input):
            _find(name, groups, free, layout, file)
    if not is_users:
        return layout
    others = {"ground_truth": OTHER_REFERENCES, **({} if layout.has_input else {"input": OTHER_INPUTS})}
    for name, names in (others | (RESULT_NAMES if layout.holds_results else {})).items():
        if name not in layout.fields and (other := first_named(names, free)):
            layout.fields[name] = other
    if (layout.holds_results or layout.fields.get("output")) and (error := first_named(["error"], free)):
        layout.fields.setdefault("error", error)
    if layout.fields.get("input") and not mapped.has_input:
        _join_companions(layout, [column for column in free if column not in layout.columns])
    return layout


def spelt(mapped: Layout, columns: Sequence[str]) -> Layout:
    """A copy of a layout whose columns are spelt as the table spells them."""
    layout = deepcopy(mapped)
    for names in (layout.fields, *layout.groups.values()):
        names |= {name: _spelt(column, columns) for name, column in names.items()}
    return layout


def first_named(names: Iterable[str], columns: Sequence[str]) -> str | None:
    return next((column for name in names for column in columns if normal(column) == name), None)


def companions_among(columns: Sequence[str], main: str = "") -> dict[str, str]:
    """The columns that belong to the question in the column ``main``, by their keys in the input."""
    names = list(map(normal, columns))
    count = next((number for number, letter in enumerate(_LETTERS) if letter not in names), len(_LETTERS))
    letters = list(_LETTERS[:count]) if count > 1 else []
    return {
        name.upper() if name in letters else name: column
        for name, column in zip(names, columns, strict=True)
        if name in letters or _COMPANION.fullmatch(name) or (name == "text" and normal(main) == "question")
    }


def refuse_missing(mapped: Layout, columns: Sequence[str], file: str) -> None:
    for column in mapped.columns:
        if _spelt(column, columns) not in columns:
            raise SourceError(
                f"{file}: --map names the column '{column}', which is not there. {suggest(column, columns)}"
            )


def map_flag(name: str, column: str) -> str:
    """A ``--map`` option as it is typed in a shell."""
    return f"--map {shlex.quote(f'{name}={column}')}"


def listed(columns: Sequence[str]) -> str:
    return ", ".join(column[:60] for column in columns[:40]) + (", ..." if len(columns) > 40 else "")


def _join_companions(layout: Layout, free: Sequence[str]) -> None:
    main = layout.fields["input"]
    companions = companions_among(free, main)
    if normal(main) == "instruction" and "image_url" in companions:
        # An image edit is always an object of these keys, in this order, as in an evaly dataset.
        first = {"image_url": companions["image_url"], "instruction": layout.fields.pop("input")}
        layout.groups["input"] = first | companions
    else:
        layout.companions, layout.reads_chats = companions, True


def _find(name: str, groups: Sequence[Sequence[str]], columns: Sequence[str], layout: Layout, file: str) -> None:
    for group in groups:
        found = [column for column in columns if normal(column) in group]
        if len(found) > 1:
            choices = " or ".join(map_flag(name, column) for column in found)
            if name == "input":
                parts = [*found, *companions_among(columns).values()]
                choices += f", or keep them all with {' '.join(map_flag(f'input.{normal(c)}', c) for c in parts)}"
            raise SourceError(
                f"{file}: more than one column could be the {name.replace('_', ' ')}. "
                f"The columns are: {listed(columns)}. Choose with {choices}"
            )
        if found:
            layout.fields[name] = found[0]
            return


def _spelt(column: str, columns: Sequence[str]) -> str:
    return column if column in columns else next((own for own in columns if normal(own) == normal(column)), column)
