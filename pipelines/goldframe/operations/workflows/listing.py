"""Lists a workflow's cases, with the dates of their cached outputs and verdicts."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from goldframe.formats.output.case_file import WorkflowCase
from goldframe.formats.values import as_name
from goldframe.io.paths import StrPath
from goldframe.io.text import counted
from goldframe.model.findings import Finding
from goldframe.model.outcome import Block, Grid, Line, Outcome
from goldframe.operations.workflows import store
from goldframe.operations.workflows.project import Project, find_workflow

log = logging.getLogger(__name__)

_COLUMNS = ("Name", "Output Date", "Eval Date", "Has Output", "Path")


class ListedCase(NamedTuple):
    name: str
    file: str
    has_output: bool
    output_date: str | None
    eval_date: str | None


@dataclass(frozen=True)
class CaseList(Outcome):
    """A workflow's cases, and the ``problems`` of the files that could not be read."""

    workflow: str
    cases: Sequence[ListedCase]
    problems: Sequence[Finding]
    format: Literal["table", "text"] = "table"

    @property
    def passed(self) -> bool:
        return not self.problems

    def to_json(self) -> Any:
        return list(map(_entry, self.cases))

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
    """Lists a workflow's cases. A broken file fails the outcome, and hides no other.

    Args:
        workflow: The workflow's name, an alias or its folder's name.
        project: The folder that holds ``src/workflows``. By default, the working directory.
        format: Whether the outcome prints as a table or as lines of text.

    Returns:
        The ``cases``, and the ``problems`` of files that could not be read.

    Raises:
        SourceError: There is no such workflow.
    """
    summaries = store.read_each(find_workflow(workflow, Project.at(project)).datasets, _summary, preload=__name__)
    cases = [case for own, _ in summaries for case in own]
    problems = [problem for _, own in summaries for problem in own]
    problems += store.repeats((case.name, case.file) for case in cases)
    for problem in problems:
        log.warning("%s", problem)
    return CaseList(workflow, cases, problems, format)


def _summary(path: str) -> tuple[list[ListedCase], list[Finding]]:
    file = store.read_file(path)
    return list(map(_listed, file.cases)), file.problems


def _listed(case: WorkflowCase) -> ListedCase:
    cached, judged = as_name(case.last_output.get("date")), as_name(case.last_eval.get("date"))
    return ListedCase(case.name, case.file, case.has_output, cached, judged)


def _entry(case: ListedCase) -> dict[str, Any]:
    path = os.path.abspath(case.file)  # noqa: PTH100 - a Path for each case would slow a long list
    entry = {"name": case.name, "path": path.encode(errors="replace").decode(), "hasLastOutput": case.has_output}
    if case.output_date:
        entry["lastOutputDate"] = case.output_date
    if case.eval_date:
        entry["lastEvalDate"] = case.eval_date
    return entry


def _row(case: ListedCase) -> tuple[str, ...]:
    return case.name, case.output_date or "-", case.eval_date or "-", "Yes" if case.has_output else "No", case.file


def _line(case: ListedCase) -> Line:
    dates = (f" [{label}: {date}]" for label, date in (("output", case.output_date), ("eval", case.eval_date)) if date)
    return Line(f"{case.name} ({'cached' if case.has_output else 'no output'}){''.join(dates)}")
