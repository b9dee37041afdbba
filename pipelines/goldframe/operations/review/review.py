"""Writes a self-contained page on which a person reviews cases and their outputs."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from goldframe.errors import SourceError, UsageError, suggest
from goldframe.io import jsontext, redaction
from goldframe.io.paths import as_given
from goldframe.io.text import counted
from goldframe.loading import sources
from goldframe.loading.labels import output_hash
from goldframe.model.options import Destination, Reading, Source
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.projection import EVERYTHING
from goldframe.model.tables import Tables
from goldframe.reports.previews import Preview, Previews, as_text, clipped, readable
from goldframe.reports.review_page import ItemKey, ReviewForm, ReviewItem, Scale, render
from goldframe.reports.write import check_destinations, write_page

MAX_ITEMS = 2000
_MAX_TEXT = 50_000
_IMAGE_PIXELS = 640
# Mail servers commonly refuse more.
_MAILABLE_BYTES = 18_000_000
_SCALE = re.compile(r"\s*(-?\d+(?:\.\d+)?)\s*(?:-|:|\.\.|to)\s*(-?\d+(?:\.\d+)?)\s*")


@dataclass(frozen=True)
class ReviewPage(Outcome):
    """The page that ``review`` wrote: its path, what it holds, and the name of the sheet that it gives."""

    output: str
    cases: int
    outputs: int
    dimensions: Sequence[str]
    sheet: str
    bytes: int

    def describe(self) -> Iterator[Block]:
        yield Line(
            f"Wrote {self.output}: {counted(self.cases, 'case')} with {counted(self.outputs, 'output')}.", "good"
        )
        if self.bytes > _MAILABLE_BYTES:
            yield Line(f"At {self.bytes / 1e6:.0f} MB it may be too large to mail. --limit shortens it.", "warning")
        yield Line(f"Its Download button gives {self.sheet}, for `agreement --labels` or `dataset apply`.")


def review(
    source: Source,
    output: Destination,
    *,
    where: str | None = None,
    limit: int | None = None,
    model: str | None = None,
    dimension: Sequence[str] | None = None,
    scale: str | None = None,
    force: bool = False,
    **reading: Unpack[Reading],
) -> ReviewPage:
    """Writes one web page on which a person scores outputs, corrects references, and keeps or drops cases.

    The page needs no server and holds none of the judge's scores. What the reviewer enters is downloaded as a CSV
    sheet, which ``agreement``, ``from_bench`` and ``apply_sheet`` take.

    Args:
        source: A dataset, a run or traces.
        output: The page to write, such as ``review.html``.
        where: A SQL condition that the cases must meet.
        limit: The most cases to include, from the first.
        model: Show only this model's outputs.
        dimension: The dimensions to score. By default, those that the judge scored, else ``overall``.
        scale: The lowest and highest score, such as ``"1-5"``. By default, the judge's scale, else fail or pass.
        force: Replace ``output`` even if goldframe did not write it.
        **reading: How the source is read, as for ``load``.

    Returns:
        The page's path, and how many cases and outputs it holds.

    Raises:
        SourceError: The source cannot be read, or no case is selected.
        UsageError: More than 2,000 outputs are selected, or an option names what the source lacks.
    """
    if limit is not None and limit < 1:
        raise UsageError(f"--limit is {limit}, and must be 1 or more.")
    check_destinations([source], html=output, force=force)
    tables = sources.read(source, EVERYTHING, reading).holding("results", "traces")
    scales = _scales(tables, [dimension] if isinstance(dimension, str) else dimension, scale)
    rows = _rows(tables.where(where, limit=limit), model)
    items = list(_items(rows, Previews(tables.files, limit=2 * MAX_ITEMS, pixels=_IMAGE_PIXELS)))
    outputs = sum(item.key.output_hash is not None for item in items)
    form = ReviewForm(tables.header.name, f"{Path(output).stem}.csv", scales if outputs else [], items)
    page = render(form)
    write_page(output, page, force=force)
    dimensions = [each.dimension for each in form.scales]
    size = len(page.encode(errors="replace"))
    return ReviewPage(as_given(output), rows["case_id"].n_unique(), outputs, dimensions, form.sheet, size)


def _scales(tables: Tables, wanted: Sequence[str] | None, scale: str | None) -> list[Scale]:
    """The scale of each dimension, from all the source's scores, so that a selection's scores cannot be guessed."""
    judged = tables.scores.filter(pl.col("is_metric").ne_missing(True)).drop_nulls("score")
    scores = {name: rows["score"] for (name,), rows in judged.group_by("dimension", maintain_order=True)}
    extra = tables.header.extra_keys
    given = _parsed(scale)
    scales = []
    for name in dict.fromkeys(wanted or scores or ["overall"]):
        if scores and name not in (*scores, "overall"):
            raise UsageError(f"{tables.name} has no dimension '{name}'. {suggest(name, [*scores, 'overall'])}")
        own = scores.get(name, tables.results["overall"].drop_nulls()).unique().to_list()
        seen = (math.floor(min(own)), math.ceil(max(own))) if own else (0, 1)
        is_unit = seen[0] >= 0 and seen[1] <= 1
        low, high = given or ((0, 1) if is_unit else tables.header.scale or seen)
        is_cost = name in (extra.get("lower_is_better") or ())
        scales.append(Scale(name, low, high, is_cost, has_halves=not {0, 1}.issuperset(own)))
    return scales


def _parsed(scale: str | None) -> tuple[float, float] | None:
    if scale is None:
        return None
    if (found := _SCALE.fullmatch(scale)) and float(found[1]) < float(found[2]):
        return float(found[1]), float(found[2])
    raise UsageError(f"--scale is '{scale}'. Give the lowest and the highest score, as in 1-5.")


def _rows(tables: Tables, model: str | None) -> pl.DataFrame:
    """A row for each output, and for each case that has none."""
    header, results = tables.header, tables.results
    if model is not None:
        if model not in header.models:
            raise UsageError(f"{header.source} has no model '{model}'. {suggest(model, header.models)}")
        results = results.filter(model=model)
    rows = tables.cases.join(results, ["source", "case_id"], how="inner" if model else "left")
    if not rows.height:
        raise SourceError(f"{header.source} has no case to review. Check the source, and --where if you gave it.")
    if rows.height > MAX_ITEMS:
        raise UsageError(
            f"There are {rows.height:,} cases and outputs to review, and a page holds {MAX_ITEMS:,}. "
            "Choose some with --where, --limit or --model."
        )
    # A model that always came first could be told by its place, so outputs are in an order of their own.
    order = [output_hash(jsontext.text(key)) for key in rows.select("case_id", "model", "attempt").iter_rows()]
    return rows.sort("position", pl.Series(order))


def _items(rows: pl.DataFrame, previews: Previews) -> Iterator[ReviewItem]:
    first = 0
    for (case_id,), own in rows.group_by("case_id", maintain_order=True):
        case_input, reference = _decoded(own["input"][0]), _decoded(own["ground_truth"][0])
        outputs = list(map(_decoded, own["output"]))
        is_structured = any(not isinstance(value, str | None) for value in ([reference] if reference else outputs))
        results = own.select("model", "attempt", "status", "error", "output").iter_rows()
        for number, ((model, attempt, status, error, stored), output) in enumerate(zip(results, outputs, strict=True)):
            preview = _shown(output, previews)
            texts = {
                "output": "" if preview.image or preview.link else as_text(output),
                "reference": as_text(reference),
            }
            copies = {name: text for name, text in texts.items() if _can_be_copied(text)}
            seen = output_hash(stored) if output is not None and status != "failed" else None
            key = ItemKey(case_id, model, attempt, seen, first, is_structured, copies)
            answer = clipped(readable(reference), _MAX_TEXT)
            yield ReviewItem(key, _shown(case_input, previews), preview, error, answer, number + 1, own.height)
        first += own.height


def _can_be_copied(text: str) -> bool:
    return 0 < len(text) <= _MAX_TEXT and not redaction.is_redacted(text)


def _shown(value: Any, previews: Previews) -> Preview:
    return previews.of(value, lambda rest: clipped(readable(rest), _MAX_TEXT))


def _decoded(text: str | None) -> Any:
    return None if text is None else jsontext.decode(text, "A case")
