"""Converts a workflow's case files between the single and the keyed shape."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from goldframe.errors import OutputError
from goldframe.formats.output.case_file import CaseFile, Shape, WorkflowCase, document_of, file_name
from goldframe.io import files, yamltext
from goldframe.io.paths import StrPath
from goldframe.io.text import counted
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.operations.workflows import store
from goldframe.operations.workflows.project import Project, find_workflow
from goldframe.operations.workflows.reshape import reshaped


@dataclass(frozen=True)
class Migration(Outcome):
    """The files that were ``written`` in the new shape, and the number that already had it."""

    workflow: str
    shape: Shape
    written: Sequence[str]
    unchanged: int

    def describe(self) -> Iterator[Block]:
        wrote = f"Wrote {counted(len(self.written), 'file')} of {self.workflow} in the {self.shape} shape"
        yield Line(f"{wrote}; {self.unchanged} needed no change.", "good")


class _Draft(NamedTuple):
    """A file, the text that it was read from, and each case's text in the other shape."""

    file: CaseFile
    text: str
    texts: dict[str, str]


def migrate_cases(workflow: str, *, shape: Shape, project: StrPath | None = None) -> Migration:
    """Converts a workflow's case files. A keyed file of several cases becomes a file for each.

    Args:
        workflow: The workflow's name, an alias or its folder's name.
        shape: "single" for one case in each file, or "keyed" for cases by name, as Output reads them.
        project: The folder that holds ``src/workflows``. By default, the working directory.

    Returns:
        The files that were ``written``, and the number that were ``unchanged``.

    Raises:
        SourceError: There is no such workflow, or a file cannot be read. Nothing is changed then.
    """
    place = find_workflow(workflow, Project.at(project))
    if not place.datasets.is_dir():
        return Migration(workflow, shape, [], 0)
    with store.locked(place.datasets):
        drafts = store.read_each(place.datasets, partial(_draft, shape), preload=__name__)
        parsed = [draft.file for draft in drafts]
        done = {case.name: case for file in parsed if file.shape == shape for case in file.cases}
        due = [draft for draft in drafts if draft.file.shape not in (shape, None)]
        # An interrupted split leaves equal copies in both shapes, which the next one finishes with.
        copied = {case.name for draft in due for case in draft.file.cases if _is_copy(case, done.get(case.name))}
        kept = [case for file in parsed for case in file.cases if not (case.name in copied and case is done[case.name])]
        store.folder_of(parsed, kept).refuse_problems()
        taken = store.names_in_use(place.datasets)
        moves = [(draft, _destinations(draft, copied, taken)) for draft in due]
        store.in_threads([partial(_move, draft, texts) for draft, texts in moves])
    return Migration(workflow, shape, [path for _, texts in moves for path in texts], len(drafts) - len(due))


def _draft(shape: Shape, path: str) -> _Draft:
    file, text = store.read_with_text(path)
    if file.problems or file.shape in (shape, None):
        return _Draft(file, "", {})
    return _Draft(file, text, {case.name: moved for case, moved in reshaped(text, file, shape)})


def _is_copy(case: WorkflowCase, other: WorkflowCase | None) -> bool:
    return other is not None and yamltext.same(*(document_of(c.name, c.record, "single") for c in (case, other)))


def _destinations(draft: _Draft, copied: set[str], taken: set[str]) -> dict[str, str]:
    """The text for each path. The file keeps its only case, or the one that it is named after."""
    old, destinations = Path(draft.file.path), {}
    for name, text in draft.texts.items():
        if name not in copied:
            path = old if len(draft.texts) == 1 or name == old.stem else old.with_name(file_name(name, taken))
            taken.add(path.name.lower())
            destinations[str(path)] = text
    return destinations


def _move(draft: _Draft, texts: Mapping[str, str]) -> None:
    old = Path(draft.file.path)
    with files.locked(old):
        if store.read_text(str(old)) != draft.text:
            raise OutputError(f"{old} was edited meanwhile, so it was left alone. Run this again.")
        store.write_all({Path(path): text for path, text in texts.items() if path != str(old)})
        # The old file goes last, so that every case is on disk at every moment.
        if str(old) in texts:
            files.write(old, texts[str(old)].encode())
        else:
            old.unlink()
