"""``workflow dataset migrate``."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from goldframe import files, yamltext
from goldframe.errors import OutputError
from goldframe.formats.output.case_file import CaseFile, Shape, WorkflowCase, document_of, file_name, parse
from goldframe.options import StrPath
from goldframe.outcome import Block, Line, Outcome, counted
from goldframe.workflows import store
from goldframe.workflows.project import Workflow, find_workflow
from goldframe.workflows.reshape import reshaped


@dataclass(frozen=True)
class Migration(Outcome):
    workflow: str
    shape: Shape
    written: Sequence[str]
    unchanged: int

    def describe(self) -> Iterator[Block]:
        wrote = f"Wrote {counted(len(self.written), 'file')} of {self.workflow} in the {self.shape} shape"
        yield Line(f"{wrote}; {self.unchanged} needed no change.", "good")


def migrate_cases(workflow: str, *, shape: Shape, project: StrPath | None = None) -> Migration:
    """Converts a workflow's case files. A keyed file of several cases becomes a file for each."""
    place = find_workflow(workflow, project=project)
    if not place.datasets.is_dir():
        return Migration(workflow, shape, [], 0)
    with store.locked(place):
        folder = store.read_folder(place)
        done = {case.name: case for file in folder.files if file.shape == shape for case in file.cases}
        due = [file for file in folder.files if file.shape not in (shape, None)]
        # An interrupted split leaves equal copies in both shapes, which the next one finishes with.
        copied = {case.name for file in due for case in file.cases if _is_copy(case, done.get(case.name))}
        kept = [case for case in folder.cases if not (case.name in copied and case is done[case.name])]
        store.checked(folder.files, kept).refuse_problems()
        taken = store.names_in_use(place)
        written = [path for file in due for path in _convert(file, shape, place, copied, taken)]
    return Migration(workflow, shape, written, len(folder.files) - len(due))


def _is_copy(case: WorkflowCase, other: WorkflowCase | None) -> bool:
    return other is not None and yamltext.same(*(document_of(c.name, c.record, "single") for c in (case, other)))


def _convert(file: CaseFile, shape: Shape, place: Workflow, copied: set[str], taken: set[str]) -> list[str]:
    with files.locked(file.path):
        text = store.read_text(file.path)
        if not yamltext.same(parse(yamltext.load(text, file.path), file.path), file):
            raise OutputError(f"{file.path} was edited meanwhile, so it was left alone. Run this again.")
        texts = {case.name: moved for case, moved in reshaped(text, file, shape) if case.name not in copied}
        stem = Path(file.path).stem
        stays = next(iter(texts)) if len(file.cases) == len(texts) == 1 else stem if stem in texts else None
        new = {}
        for name in [name for name in texts if name != stays]:
            path = place.datasets / file_name(name, taken)
            taken.add(path.name.lower())
            new[path] = texts[name]
        store.write_all(new)
        written = list(map(str, new))
        # The old file goes last, so that every case is on disk at every moment.
        if stays is None:
            Path(file.path).unlink()
            return written
        files.write(file.path, texts[stays].encode())
        return [*written, file.path]
