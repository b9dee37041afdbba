"""A classifier's outputs against its references: the confusion matrix, with precision, recall and F1."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from goldframe.errors import SourceError
from goldframe.io.text import shortened
from goldframe.model.outcome import Block, Grid, Line
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside

_sql = sql_beside(__file__)

CONFUSION_COLUMNS = frozenset({"cases.ground_truth", "results.output"})

_MOST_LABELS = 200
_MOST_SHOWN_COLUMNS = 12


@dataclass(frozen=True)
class LabelScores:
    """How well one label was given. ``support`` counts the results whose reference it is."""

    label: str
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True)
class Confusion:
    """One model's results: ``matrix[i][j]`` counts those with reference ``labels[i]`` and output ``labels[j]``.

    ``other[i]`` counts the rest of row i: failed calls, and outputs that are no label. ``macro_f1`` is the plain mean
    over the labels. A ratio with nothing to divide by is 0.
    """

    model: str
    labels: list[str]
    matrix: list[list[int]]
    other: list[int]
    classes: list[LabelScores]
    accuracy: float
    macro_f1: float


def confusion_matrices(database: Database) -> list[Confusion]:
    """A confusion matrix for each model."""
    counts: dict[str, Counter[tuple[str, str | None]]] = {}
    for model, reference, output, count in database.run(_sql("confusion")).fetchall():
        counts.setdefault(model, Counter())[reference, output] = count
    if not counts:
        raise SourceError("--confusion needs cases that have both a reference answer and an output, and there is none.")
    return [_of_model(model, pairs) for model, pairs in counts.items()]


def _of_model(model: str, counts: Counter[tuple[str, str | None]]) -> Confusion:
    labels = sorted({label for pair in counts for label in pair if label is not None})
    if len(labels) > _MOST_LABELS:
        raise SourceError(
            f"--confusion is for references that are labels, at most {_MOST_LABELS} of them. These have {len(labels)}."
        )
    matrix = [[counts[reference, output] for output in labels] for reference in labels]
    other = [counts[reference, None] for reference in labels]
    classes = []
    for index, label in enumerate(labels):
        right, given, support = (
            matrix[index][index],
            sum(row[index] for row in matrix),
            sum(matrix[index]) + other[index],
        )
        classes.append(
            LabelScores(label, right / (given or 1), right / (support or 1), 2 * right / (given + support), support)
        )
    accuracy = sum(counts[label, label] for label in labels) / counts.total()
    return Confusion(model, labels, matrix, other, classes, accuracy, fmean(each.f1 for each in classes))


def describe_confusions(confusions: Sequence[Confusion]) -> Iterator[Block]:
    """Each matrix beside its labels' scores. A wide matrix is left to the JSON."""
    for each in confusions:
        is_narrow = len(each.labels) <= _MOST_SHOWN_COLUMNS
        outputs = [*(shortened(label, 20) for label in each.labels), "(other)"] if is_narrow else []
        rows = [
            (
                shortened(scores.label, 40),
                *([*row, other] if is_narrow else ()),
                *(f"{ratio:.3f}" for ratio in (scores.precision, scores.recall, scores.f1)),
                scores.support,
            )
            for scores, row, other in zip(each.classes, each.matrix, each.other, strict=True)
        ]
        figures = (*outputs, "Precision", "Recall", "F1", "Support")
        yield Grid(("Reference", *figures), rows, f"Outputs of {each.model}, by reference", figures)
        rest = "" if is_narrow else " The matrix is in --json."
        yield Line(f"Accuracy {each.accuracy:.3f}, macro F1 {each.macro_f1:.3f}.{rest}")
