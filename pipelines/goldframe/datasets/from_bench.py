"""``dataset from-bench``."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, Literal, Unpack

from goldframe import files
from goldframe.datasets.harvest import Harvest, LeftOut, harvest
from goldframe.errors import UsageError
from goldframe.formats.evaly.writing import dump, item_of
from goldframe.options import Destination, Reading, Sources
from goldframe.outcome import Block, Line, Outcome, counted


@dataclass(frozen=True)
class Golden(Outcome):
    path: str
    items: int
    model: str
    left_out: LeftOut
    calibrated: bool

    def describe(self) -> Iterator[Block]:
        yield Line(f"Created dataset with {counted(self.items, 'item')}: {self.path}", "good")
        yield Line(f"Source model: {self.model}")
        if str(self.left_out):
            yield Line(f"Left out: {self.left_out}", "warning")
        if self.calibrated:
            yield Line("Calibrated: the expected scores are means, and `check` will allow for the runs' noise.")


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
    force: bool = False,
    **reading: Unpack[Reading],
) -> Golden:
    """Makes a golden set of one model's scored results. Several runs of the same cases give a calibrated one."""
    if output is None:
        raise UsageError("Name the golden set to write with --output, or one to bring up to date with --update.")
    if to not in ("evaly", "evaly-bench"):
        raise UsageError(f"--to is '{to}', and must be evaly or evaly-bench. `goldframe convert` writes other formats.")
    path = os.fspath(output)
    if not path.lower().endswith((".json", ".yaml", ".yml")) and PurePath(path).suffix:
        raise UsageError(f"{path}: a golden set is JSON or YAML. Name it so, then `goldframe convert` it if need be.")
    taken = harvest(reports, model=model, min_score=min_score, where=where, human=human_scores, reading=reading)
    kind, first = taken.kind, taken.reports[0]
    container = "items"
    if to == "evaly-bench":
        if not kind.is_image:
            raise UsageError(f"`evaly bench` runs only image datasets, and this is {kind.name}. Leave out --to.")
        container = "inputs" if kind.name == "img2img" else "prompts"
    document: dict[str, Any] = {
        "name": name or f"from-{PurePath(first.source).stem}",
        "description": f"Generated from bench report: {', '.join(PurePath(r.source).name for r in taken.reports)}",
        "type": kind.name,
        **({"created_at": first.created_at} if first.created_at else {}),
        **provenance(taken, human_scores),
        **({} if min_score is None else {"min_score": float(min_score)}),
        "content_hash": files.SEAL,
        container: [item_of(case, kind) for case in taken.cases],
        **({"pipeline": kind.name} if kind.is_image else {}),
    }
    inputs = [report.source for report in taken.reports]
    files.write_output(path, files.sealed(dump(document, path)), force=force, inputs=inputs)
    return Golden(path, len(taken.cases), taken.model, taken.left_out, taken.calibration is not None)


def provenance(taken: Harvest, human_scores: bool) -> dict[str, Any]:
    """The header keys that say where the scores came from and how to compare them. evaly ignores all but the first."""
    header: dict[str, Any] = {"source_report": ", ".join(report.source for report in taken.reports)}
    header["source_model"] = taken.model
    if taken.scale != taken.kind.scale:
        header["scale"] = taken.scale and [int(bound) if bound.is_integer() else bound for bound in taken.scale]
    if human_scores:
        header["human_scores"] = True
    if taken.calibration is not None:
        header["calibration"] = taken.calibration
    return header
