"""Edits a workflow's cases: one file, or a folder of them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from goldframe.errors import OutputError, SourceError, UsageError
from goldframe.formats.document import Document
from goldframe.formats.output import case_file
from goldframe.formats.output.case_file import ANSWER, Shape, WorkflowCase, document_of
from goldframe.io import files, yamltext
from goldframe.io.edits import settled
from goldframe.loading.sources import read_document
from goldframe.model import identity
from goldframe.model.case import Case
from goldframe.model.tables import Tables
from goldframe.operations.editing.changes import INPUT, OUT_OF_DATE, REFERENCE, TEXT, Field, Values
from goldframe.operations.editing.editable import (
    CHECKED,
    Editable,
    EditDraft,
    KeyPath,
    Record,
    put,
    text_path,
    with_values_at,
)
from goldframe.operations.workflows import store
from goldframe.operations.workflows.project import default_shape

_KEYS = {"id": "name", "reference": "ground_truth", "expected": "expected_scores", "out_of_date": OUT_OF_DATE}


class WorkflowCases(Editable):
    """In a folder, a new case gets a file of its own. A file of the single shape goes with its case."""

    def __init__(self, path: str) -> None:
        self._is_folder = Path(path).is_dir()
        folder = store.read_folder(Path(path))
        folder.refuse_problems()
        if not folder.files and Path(path).absolute().parts[-2:] != ("tests", "datasets"):
            raise SourceError(f"{path} is a folder with no workflow cases. Name the file to edit.")
        self._files = folder.files
        self._cases = {case.name: case for case in folder.cases}
        self._texts: dict[str, str] = {}
        super().__init__(path, _as_tables(path, {name: case.record for name, case in self._cases.items()}))

    def record_of(self, case: Case) -> Record:
        return self._cases[str(case.name)].record

    def with_values(self, record: Record, values: Values) -> Record:
        if Field("output") in values:
            raise UsageError(f"{self.path}: a case's output is cached by `workflow test --save`, and is not edited.")
        new = with_values_at(record, values, lambda field, record: self._path_of(field, record, values.get(field)))
        if new.get("input") != record.get("input") and isinstance(cached := record.get("last_output"), dict):
            # The hash is what tells `workflow test` that the output belongs to another input.
            new["last_output"] = {"inputHash": identity.input_hash(record["input"])} | cached
        if any(field.name in ("reference", "text", "input") for field in values):
            new.pop("last_eval", None)
        return new

    def as_read(self, field: Field, value: Any, case: Case) -> Any:
        truth = case.ground_truth
        has_more = isinstance(truth, dict) and truth.keys() - {ANSWER}
        return (
            put(truth, (ANSWER,), value) if field == REFERENCE and has_more and not isinstance(value, dict) else value
        )

    def draft(
        self, changed: Sequence[tuple[Case, Record]], removed: Sequence[Case], added: Sequence[Record]
    ) -> EditDraft:
        edits: dict[str, Record | None] = {str(case.name): record for case, record in changed}
        edits |= dict.fromkeys(str(case.name) for case in removed)
        new: dict[str, Record] = {self._name_of(record): {"input": {}} | record for record in added}
        if len(new) < len(added) or not new.keys().isdisjoint(self._cases):
            raise UsageError(f"Nothing was added to {self.path}: another case has the same id.")
        by_file: defaultdict[str, list[tuple[WorkflowCase, Record | None]]] = defaultdict(list)
        for name, record in edits.items():
            by_file[self._cases[name].file].append((self._cases[name], record))
        contents = self._new_files(new) if self._is_folder else {}
        for path in by_file if self._is_folder else [self.path]:
            contents[path] = self._edited(path, by_file[path], {} if self._is_folder else new)
        records = {name: edits.get(name, case.record) for name, case in self._cases.items()} | new
        return EditDraft(contents, _as_tables(self.path, {name: each for name, each in records.items() if each}))

    def write(self, contents: Mapping[str, bytes | None]) -> None:
        for path, text in self._texts.items():
            if store.read_text(path) != text:
                raise OutputError(f"{path} was edited meanwhile, so nothing was changed. Run this again.")
        kept = {path: content for path, content in contents.items() if content is not None}
        with files.writing_outputs(list(kept), force=True) as temporaries:
            for temporary, content in zip(temporaries, kept.values(), strict=True):
                temporary.write_bytes(content)
        for path in contents.keys() - kept.keys():
            Path(path).unlink()

    def _path_of(self, field: Field, record: Record, value: Any) -> KeyPath:
        if field == TEXT:
            return text_path(record if record.get("input") else {"input": self._usual_input()}, "input")
        has_more = bool(record.get("ground_truth")) and record["ground_truth"].keys() != {ANSWER}
        if field == REFERENCE and not isinstance(value, dict) and (value is not None or has_more):
            return "ground_truth", ANSWER
        if field.name == "metadata" and field.key in record and field.key not in (*case_file.FIELDS, "tags"):
            return (field.key,)
        key = _KEYS.get(field.name, field.name)
        return (key, field.key) if field.key and field != INPUT else (key,)

    def _usual_input(self) -> Record:
        """An input whose one text has the key that the other cases give theirs."""
        first = next((case.input for case in self._cases.values() if case.input), {"input": ""})
        texts = [key for key, value in first.items() if isinstance(value, str)]
        if len(texts) != 1:
            keys = ", ".join(first)
            raise UsageError(f"{self.path}: an input has the keys {keys}. Give them as --item JSON, or as input.KEY.")
        return {texts[0]: "text"}

    @staticmethod
    def _name_of(record: Record) -> str:
        return str(record.get("name") or case_file.made_up_name(record.get("input", {})))

    def _new_files(self, new: Mapping[str, Record]) -> dict[str, bytes | None]:
        in_use = Counter(file.shape for file in self._files if file.shape).most_common(1)
        shape: Shape = in_use[0][0] if in_use else default_shape(Path(self.path))
        taken, contents = store.names_in_use(Path(self.path)), {}
        for name, record in new.items():
            taken.add((file := case_file.file_name(name, taken)).lower())
            contents[str(Path(self.path, file))] = yamltext.dump(document_of(name, settled(record), shape)).encode()
        return dict(contents)

    def _edited(
        self, path: str, edits: Sequence[tuple[WorkflowCase, Record | None]], new: Mapping[str, Record]
    ) -> bytes | None:
        file, text = store.read_with_text(path)
        if any(case not in file.cases for case, _ in edits):
            raise OutputError(f"{path} was edited meanwhile, so nothing was changed. Run this again.")
        self._texts[path], old = text, yamltext.load(text, path)
        if file.shape == "single":
            if new:
                raise UsageError(f"{path} holds one case. To add another, name its folder.")
            document = edits[0][1] if edits else old
        else:
            members = old | {str(case.key): record for case, record in edits}
            document = {key: record for key, record in members.items() if record is not None}
            document |= {name: document_of(name, record, "keyed")[name] for name, record in new.items()}
        return None if document is None else yamltext.updated(text, path, old, document).encode()


def _as_tables(path: str, records: Mapping[str, Record]) -> Tables:
    """Reads cases as if they were one keyed file, in this order."""
    keyed = {name: document_of(name, settled(record), "keyed")[name] for name, record in records.items()}
    document = Document(f"{path.removesuffix('.yml').rstrip('/')}.yml", b"{}")
    document.value = keyed
    return read_document(document, CHECKED, {"from_": "output"})
