"""The result of ``agreement``."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from goldframe.io.text import counted, shortened
from goldframe.model.outcome import Block, Grid, Line, Outcome
from goldframe.reports import phrases

_SHOWN = 10
_MEASURES = {"pearson": "Pearson", "spearman": "Spearman", "kendall": "Kendall", "kappa": "Kappa", "bias": "Bias"}


@dataclass(frozen=True)
class ScoreConfusion:
    """A confusion matrix, with a row for each of people's scores and a column for each of the judge's."""

    scores: Sequence[float]
    counts: Sequence[Sequence[int]]


@dataclass(frozen=True)
class Ordering:
    """The ``pairs`` of models that people ranked on a case, and those that the judge ranked the same or tied."""

    pairs: int
    same: int
    tied: int


@dataclass(frozen=True)
class DimensionAgreement:
    """Agreement over the ``n`` outputs that have both scores. A measure that has no meaning for them is None.

    ``bias`` is the judge's mean less people's. ``intervals`` has the 95% interval of each measure that has one.
    """

    dimension: str
    n: int
    pearson: float | None
    spearman: float | None
    kendall: float | None
    kappa: float | None
    bias: float | None
    intervals: Mapping[str, tuple[float, float]]
    confusion: ScoreConfusion | None
    ordering: Ordering | None


@dataclass(frozen=True)
class Disagreement:
    """An output whose two scores differ. ``reason`` is the judge's."""

    case_id: str
    text: str | None
    model: str
    attempt: int
    dimension: str
    score: float
    human_score: float
    reason: str | None


@dataclass(frozen=True)
class Agreement(Outcome):
    """How closely a judge follows people in each dimension, and its worst ``disagreements``. It always passes."""

    dimensions: Sequence[DimensionAgreement]
    disagreements: Sequence[Disagreement] = field(repr=False)
    notes: Sequence[str]

    def describe(self) -> Iterator[Block]:
        for each in self.dimensions:
            yield from _described(each)
        if worst := self.disagreements[:_SHOWN]:
            columns = ["Case", "Model", "Dimension", "Judge", "People", "The judge's reason"]
            columns = columns if any(each.reason for each in worst) else columns[:-1]
            rows = [_disagreement_row(each)[: len(columns)] for each in worst]
            yield Grid(columns, rows, "Worst disagreements", ("Judge", "People"))
        yield from map(Line, self.notes)


def _described(of: DimensionAgreement) -> Iterator[Block]:
    rows = [
        (title, f"{value:z.3f}", " to ".join(f"{end:z.3f}" for end in of.intervals.get(name, ())))
        for name, title in _MEASURES.items()
        if (value := getattr(of, name)) is not None
    ]
    columns = ("Measure", "Value", "95% interval")
    yield Grid(columns, rows, f"{of.dimension}: {counted(of.n, 'output')} with both scores", columns[1:])
    if of.confusion:
        headings = [f"Judge {score:g}" for score in of.confusion.scores]
        counts = [
            (f"People {score:g}", *row) for score, row in zip(of.confusion.scores, of.confusion.counts, strict=True)
        ]
        yield Grid(("", *headings), counts, numeric=headings)
    if order := of.ordering:
        yield Line(
            f"Where people preferred one of two models on a case ({counted(order.pairs, 'time')}), the judge "
            f"preferred the same one in {order.same / order.pairs:.0%}, and neither in {order.tied / order.pairs:.0%}."
        )


def _disagreement_row(of: Disagreement) -> tuple[str, ...]:
    name = shortened(phrases.case_name(of.case_id, of.text), 40)
    scores = phrases.score(of.score), phrases.score(of.human_score)
    return name, of.model, of.dimension, *scores, shortened(" ".join((of.reason or "").split()), 80)
