"""The page on which a person reviews cases, and from which they download a review sheet."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from goldframe.io import files, jsontext
from goldframe.reports import pages
from goldframe.reports.previews import Preview

_MOST_BUTTONS = 11


@dataclass(frozen=True)
class Choice:
    """A button that gives a score, with the key that presses it."""

    score: float
    label: str
    key: str


@dataclass(frozen=True)
class Scale:
    """The scores that can be given in one dimension. ``has_halves`` offers 0.5 on a scale of 0 to 1."""

    dimension: str
    low: float
    high: float
    lower_is_better: bool = False
    has_halves: bool = False

    @property
    def choices(self) -> list[Choice]:
        """The scores to offer as buttons. None where the scale is too long or too fine, so that a score is typed."""
        if (self.low, self.high) == (0, 1):
            words = ("Pass", "Fail") if self.lower_is_better else ("Fail", "Pass")
            return [Choice(0, words[0], "0"), *[Choice(0.5, "Partly", ".")] * self.has_halves, Choice(1, words[1], "1")]
        if self.low % 1 or self.high % 1 or self.high - self.low >= _MOST_BUTTONS:
            return []
        scores = range(int(self.low), int(self.high) + 1)
        return [Choice(score, str(score), str(score) if 0 <= score <= 9 else "") for score in scores]


@dataclass(frozen=True)
class ItemKey:
    """What the page's script knows of an item. The first four fields are cells of the sheet.

    Only an item with an ``output_hash`` can be scored. ``first`` is the index of its case's first item. In a
    ``structured`` case, a corrected reference that is JSON is taken as JSON. ``copies`` has the exact text of the
    ``output`` and the ``reference``, where a corrected reference can start from them.
    """

    id: str
    model: str | None
    attempt: int | None
    output_hash: str | None
    first: int
    structured: bool
    copies: Mapping[str, str]


@dataclass(frozen=True)
class ReviewItem:
    """One screen: a case with one of its outputs, the ``number``-th ``of`` them, or with none."""

    key: ItemKey
    input: Preview
    output: Preview
    error: str | None
    reference: str
    number: int
    of: int


@dataclass(frozen=True)
class ReviewForm:
    """What a review page holds. The reviewer's entries are downloaded under the name ``sheet``."""

    name: str
    sheet: str
    scales: Sequence[Scale]
    items: Sequence[ReviewItem]


def render(form: ReviewForm) -> str:
    settings = {
        # Browsers share one store among all local files, so each review keeps to a key made from its content.
        "storageKey": "goldframe-review/" + files.content_hash(jsontext.encode(form)),
        "fileName": form.sheet,
        "dimensions": [scale.dimension for scale in form.scales],
        "items": [asdict(item.key) for item in form.items],
    }
    return pages.render("review", form=form, settings=settings)
