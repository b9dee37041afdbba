"""``workflow dataset list``."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from goldframe.findings import Finding
from goldframe.formats.output.case_file import WorkflowCase
from goldframe.formats.values import as_name
from goldframe.options import StrPath
from goldframe.outcome import Block, Grid, Line, Outcome, counted
from goldframe.workflows.project import find_workflow
from goldframe.workflows.store import read_folder

log = logging.getLogger(__name__)

_COLUMNS = ("Name", "Output Date", "Eval Date", "Has Output", "Path")


@dataclass(frozen=True)
class CaseList(Outcome):
    workflow: str
    cases: Sequence[WorkflowCase]
    problems: Sequence[Finding]
    format: Literal["table", "text"] = "table"

    @property
    def passed(self) -> bool:
        return not self.problems

    def to_json(self) -> Any:
        listed = []
        for case in self.cases:
            path = os.path.abspath(case.file)  # noqa: PTH100 - a Path for each case would slow a long list
            entry = {
                "name": case.name,
                "path": path.encode(errors="replace").decode(),
                "hasLastOutput": case.has_output,
            }
            dates = zip(("lastOutputDate", "lastEvalDate"), _dates(case), strict=True)
            listed.append(entry | {key: date for key, date in dates if date})
        return listed

    def describe(self) -> Iterator[Block]:
        if self.cases:
            table = self.format == "table"
            yield from [Grid(_COLUMNS, list(map(_row, self.cases)))] if table else map(_line, self.cases)
            yield Line("")
        problems = f", and {counted(len(self.problems), 'problem')}" if self.problems else ""
        yield Line(f"{counted(len(self.cases), 'case')} in {self.workflow}{problems}.", "bad" if problems else "plain")


def list_cases(
    workflow: str, *, project: StrPath | None = None, format: Literal["table", "text"] = "table"
) -> CaseList:
    """Lists a workflow's cases. A broken file fails the outcome, and hides no other."""
    folder = read_folder(find_workflow(workflow, project=project))
    for problem in folder.problems:
        log.warning("%s", problem)
    return CaseList(workflow, folder.cases, folder.problems, format)


def _dates(case: WorkflowCase) -> tuple[str | None, str | None]:
    return as_name(case.last_output.get("date")), as_name(case.last_eval.get("date"))


def _row(case: WorkflowCase) -> tuple[str, ...]:
    cached, judged = _dates(case)
    return case.name, cached or "-", judged or "-", "Yes" if case.has_output else "No", case.file


def _line(case: WorkflowCase) -> Line:
    dates = (f" [{label}: {date}]" for label, date in zip(("output", "eval"), _dates(case), strict=True) if date)
    return Line(f"{case.name} ({'cached' if case.has_output else 'no output'}){''.join(dates)}")
