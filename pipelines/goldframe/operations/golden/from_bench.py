"""``dataset from-bench``."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Literal, Unpack

import msgspec

from goldframe.errors import UsageError
from goldframe.formats.evaly.dataset_text import check_name, dump
from goldframe.io import files
from goldframe.io.text import counted
from goldframe.model.options import Destination, Reading, Sources
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.operations.golden.selection import Criteria, LeftOut, Selection, select_golden

if TYPE_CHECKING:
    from goldframe.operations.golden.update import Updated


@dataclass(frozen=True)
class Golden(Outcome):
    """``noisy`` names the dimensions in which the runs of a calibrated set differ."""

    path: str
    items: int
    model: str
    left_out: LeftOut
    calibrated: bool
    noisy: Sequence[str]

    def describe(self) -> Iterator[Block]:
        yield Line(f"Created dataset with {counted(self.items, 'item')}: {self.path}", "good")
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
    to: Literal["evaly", "evaly-bench"] = "evaly",
    update: Destination | None = None,
    force: bool = False,
    **reading: Unpack[Reading],
) -> "Golden | Updated":
    """Makes a golden set of one model's scored results. Several runs of the same cases give a calibrated one."""
    criteria = Criteria(model, min_score, where, human_scores)
    if update is not None:
        from goldframe.operations.golden.update import update_golden

        if output is not None or name is not None or to != "evaly":
            raise UsageError("--update edits a golden set where it is, so --output, --name and --to do not apply.")
        return update_golden(os.fspath(update), reports, criteria, reading)
    if output is None:
        raise UsageError("Name the golden set to write with --output, or one to bring up to date with --update.")
    if to not in ("evaly", "evaly-bench"):
        raise UsageError(f"--to is '{to}', and must be evaly or evaly-bench. `goldframe convert` writes other formats.")
    path = os.fspath(output)
    check_name(path)
    taken = select_golden(reports, criteria, reading)
    data = files.sealed(dump(_document(taken, name, to), path))
    files.write_output(path, data, force=force, inputs=[report.source for report in taken.reports])
    noisy = list(taken.calibration["dimensions"]) if taken.calibration else []
    return Golden(path, len(taken.items), taken.model, taken.left_out, taken.calibration is not None, noisy)


def _document(taken: Selection, name: str | None, to: str) -> dict[str, Any]:
    kind, first = taken.kind, taken.reports[0]
    container = "items"
    if to == "evaly-bench":
        if not kind.is_image:
            raise UsageError(f"`evaly bench` runs only image datasets, and this is {kind.name}. Leave out --to.")
        container = "inputs" if kind.name == "img2img" else "prompts"
    return {
        "name": name or f"from-{PurePath(first.source).stem}",
        "description": f"Generated from bench report: {', '.join(PurePath(r.source).name for r in taken.reports)}",
        "type": kind.name,
        **({"created_at": first.created_at} if first.created_at else {}),
        **taken.provenance(),
        "content_hash": files.SEAL,
        container: msgspec.Raw(b"[%b]" % b",".join(taken.items.values())),
        **({"pipeline": kind.name} if kind.is_image else {}),
        **({} if taken.calibration is None else {"calibration": taken.calibration}),
    }
