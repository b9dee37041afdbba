"""``dataset from-bench``: makes a golden set from the scores of one or more runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Literal, Unpack

import msgspec

from goldframe.errors import UsageError
from goldframe.formats.document import Document
from goldframe.formats.evaly.dataset_text import check_name, dump
from goldframe.io import files
from goldframe.io.paths import as_given
from goldframe.io.text import counted
from goldframe.loading.sources import read_document
from goldframe.model.options import Destination, Reading, Source, Sources, paths_of
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.projection import EVERYTHING
from goldframe.model.tables import Tables
from goldframe.operations.golden.criteria import Criteria, read_runs

if TYPE_CHECKING:
    from goldframe.operations.golden.selection import LeftOut, Selection
    from goldframe.operations.golden.update import Updated

# What the tables call a golden set that was not written.
_UNWRITTEN = "golden"


@dataclass(frozen=True)
class Golden(Outcome):
    """A new golden set.

    Attributes:
        path: Where it was written, if anywhere.
        items: The number of its cases.
        calibrated: Whether it was made from several runs or attempts.
        noisy: The dimensions in which those runs differ.
    """

    path: str | None
    items: int
    model: str
    left_out: "LeftOut"
    calibrated: bool
    noisy: Sequence[str]
    _content: bytes = field(repr=False)

    @cached_property
    def tables(self) -> Tables:
        """The golden set, as ``load`` would read it from its file."""
        return read_document(Document(self.path or _UNWRITTEN, self._content), EVERYTHING, {"from_": "evaly"})

    def to_json(self) -> Any:
        return {key: value for key, value in super().to_json().items() if not key.startswith("_")}

    def describe(self) -> Iterator[Block]:
        yield Line(f"Created dataset with {counted(self.items, 'item')}{f': {self.path}' if self.path else ''}", "good")
        yield Line(f"Source model: {self.model}")
        if str(self.left_out):
            yield Line(f"Left out: {self.left_out}", "warning")
        if self.noisy:
            yield Line("Calibrated: the expected scores are means, and `check` will allow for the runs' noise.")
        elif self.calibrated:
            yield Line("No noise was measured between the runs, so `check` will use the floor rule.", "warning")


def from_bench(
    reports: Sources,
    output: Destination | None = None,
    *,
    min_score: float | None = None,
    model: str | None = None,
    name: str | None = None,
    where: str | None = None,
    human_scores: bool = False,
    labels: Source | None = None,
    to: Literal["evaly", "evaly-bench"] = "evaly",
    update: Destination | None = None,
    force: bool = False,
    **reading: Unpack[Reading],
) -> "Golden | Updated":
    """Makes a golden set of one model's scored results. Several runs of the same cases give a calibrated one.

    Args:
        reports: One or more runs.
        output: The JSON or YAML file to write. Without it, the set is only returned.
        min_score: Keep only the cases with at least this overall score.
        model: Whose scores to take. By default the report's winner, else its first model.
        name: The set's name.
        where: Keep only the cases that meet this SQL condition.
        human_scores: Prefer a reviewer's score to the judge's.
        labels: A review sheet, whose scores, corrected references and dropped cases are taken over.
        to: ``evaly-bench`` is the shape that ``evaly bench`` can run.
        update: A golden set into which to accept the scores, in place of ``output``.
        force: Replace an output that was edited.
        **reading: How the runs are read, as for ``load``.

    Returns:
        The new set, or with ``update`` what changed. Either has the set as ``tables``, and can be given to ``check``.

    Raises:
        SourceError: No case is left, or the runs are not alike: one is far from the others, stopped early, or has other
            evaluators or reference answers.
        OutputError: The output may not be replaced.
    """
    if update is not None and (output is not None or name is not None or to != "evaly"):
        raise UsageError("--update edits a golden set where it is, so --output, --name and --to do not apply.")
    if to not in ("evaly", "evaly-bench"):
        raise UsageError(f"--to is '{to}', and must be evaly or evaly-bench. `goldframe convert` writes other formats.")
    path = None if output is None else as_given(output)
    if path is not None:
        check_name(path)
    sheet = None
    if labels is not None:
        from goldframe.loading.sheet import read_sheet

        sheet = read_sheet(labels, reading)
    criteria = Criteria(
        model, min_score, where, human_scores or bool(sheet and any(row.scores for row in sheet.rows)), sheet
    )
    if update is not None:
        from goldframe.operations.golden.update import update_golden

        return update_golden(update, reports, criteria, reading)
    tables = read_runs(reports, criteria, reading)
    # Imported only now, so that the workers that parse a large report start before Polars loads.
    from goldframe.operations.golden.selection import select_golden

    selection = select_golden(tables, criteria)
    document = _document(selection, name, to)
    content = files.sealed(dump(document, path or _UNWRITTEN))
    if output is not None:
        inputs = [*selection.side.tables.files, *(() if labels is None else paths_of(labels))]
        files.write_output(output, content, force=force, inputs=inputs)
    noisy = list(document["calibration"]["dimensions"]) if selection.has_repeats else []
    return Golden(
        path, selection.kept.height, selection.model, selection.left_out, selection.has_repeats, noisy, content
    )


def _document(selection: "Selection", name: str | None, to: str) -> dict[str, Any]:
    from goldframe.operations.golden import header, items

    kind, reports = selection.kind, selection.side.headers
    container = "items"
    if to == "evaly-bench":
        if not kind.is_image:
            raise UsageError(f"`evaly bench` runs only image datasets, and this is {kind.name}. Leave out --to.")
        container = "inputs" if kind.name == "img2img" else "prompts"
    references = items.corrected_references(selection).select("position", ground_truth="corrected")
    return {
        "name": name or f"from-{PurePath(reports[0].source).stem}",
        "description": f"Generated from bench report: {', '.join(PurePath(each.source).name for each in reports)}",
        "type": kind.name,
        **({"created_at": reports[0].created_at} if reports[0].created_at else {}),
        **header.provenance(selection),
        "content_hash": files.SEAL,
        container: msgspec.Raw(f"[{items.items_of(selection)['item'].str.join(',').item()}]".encode()),
        **({"pipeline": kind.name} if kind.is_image else {}),
        **header.as_keys(*header.measurements(selection, references)),
    }
