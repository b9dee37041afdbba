"""Puts candidates into a workflow's folder: into the case of that name wherever it is, else into a new file."""

import logging
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import UNSET

from goldframe.errors import OutputError
from goldframe.formats.output import case_file
from goldframe.formats.output.case_file import Record, Shape, WorkflowCase
from goldframe.io import yamltext
from goldframe.io.redaction import MARK
from goldframe.operations.workflows import store
from goldframe.operations.workflows.candidate import Candidate, Placement
from goldframe.operations.workflows.project import Workflow, default_shape

log = logging.getLogger(__name__)


class Placer:
    """A view of the folder as it is now. To write through it, make it while holding ``store.locked``."""

    def __init__(self, workflow: Workflow, shape: Shape | None, force: bool) -> None:
        folder = store.read_folder(workflow.datasets)
        in_use = Counter(file.shape for file in folder.files if file.shape).most_common(1)
        self._workflow, self._force = workflow, force
        self._shape = shape or (in_use[0][0] if in_use else default_shape(workflow.datasets))
        self._cases = {case.name: case for case in folder.cases}
        self._copies = Counter(case.name for case in folder.cases)
        self._broken = [file for file in folder.files if file.problems]
        self._taken = store.names_in_use(workflow.datasets)
        self._new: dict[Path, str] = {}

    def obstacle(self, candidate: Candidate) -> str | None:
        """Why saving the candidate would lose or double something."""
        case = self._existing(candidate)
        if case is None:
            for file in self._broken:
                if _may_hold(file.path, candidate.name):
                    return f"it may be in a file that cannot be read. Fix that first: {file.problems[0]}"
        elif self._copies[case.name] > 1:
            return f"{self._copies[case.name]} cases have this name. Give each its own."
        elif not (self._force or _is_same_input(case.input, candidate)):
            return f"{case.file} holds another input under this name. Choose a --name, or pass --force to replace it."
        return None

    def place(self, candidates: Iterable[Candidate]) -> list[Placement]:
        entries, changes, seen = [], [], set()
        for candidate in candidates:
            case = self._existing(candidate)
            name = case.name if case else candidate.name
            if name in seen:
                entries.append(Placement(name, "skipped", reason="another run has this name."))
            elif obstacle := self.obstacle(candidate):
                entries.append(Placement(name, "failed", reason=obstacle))
            elif case is None:
                entries.append(self._create(candidate))
            else:
                fields = _changed_fields(case, candidate)
                changes += [(case, fields)] if fields else []
                entries.append(Placement(name, "updated" if fields else "unchanged", case.file))
            seen.add(name)
        store.write_all(self._new)
        store.save(changes)
        return entries

    def _existing(self, candidate: Candidate) -> WorkflowCase | None:
        return self._cases.get(candidate.name) or self._cases.get(candidate.former_name or "")

    def _create(self, candidate: Candidate) -> Placement:
        record = {key: value for key, value in _fields(candidate).items() if value is not UNSET}
        try:
            text = yamltext.dump(case_file.document_of(candidate.name, record, self._shape))
        except OutputError as error:
            return Placement(candidate.name, "failed", reason=str(error))
        path = self._workflow.datasets / case_file.file_name(candidate.name, self._taken)
        self._new[path] = text
        self._taken.add(path.name.lower())
        reason = candidate.failure and f"{candidate.failure.rstrip('.')}, so {path} holds its input alone."
        return Placement(candidate.name, "created", str(path), reason)


def _fields(candidate: Candidate) -> Record:
    cached: Any = UNSET
    if candidate.output is not UNSET:
        cached = case_file.cached_output(
            candidate.input, candidate.output, candidate.latency_ms, candidate.date, is_whole=candidate.is_whole
        )
        if candidate.redacted_in_input:
            del cached["inputHash"]  # Filling the secrets back in does not make the output stale.
    return {"input": candidate.input, "redacted": candidate.redacted_in_input or UNSET, "last_output": cached}


def _changed_fields(case: WorkflowCase, candidate: Candidate) -> Record:
    """The fields to save into an existing case. A new input drops its output, and a new output its verdicts."""
    fields = _fields(candidate)
    if not _is_same_input(case.input, candidate):
        if case.ground_truth:
            log.warning("%s has a new input and its old ground truth. Check that they still fit.", case.location)
        return {**fields, "last_eval": UNSET}
    if candidate.output is UNSET:
        return {}
    if case.has_output and yamltext.same(case.last_output["output"], candidate.output) and not case.is_output_stale:
        return {}
    return {"last_output": fields["last_output"], "last_eval": UNSET}


def _is_same_input(kept: Any, candidate: Candidate) -> bool:
    def fits(kept: Any, new: Any) -> bool:
        if isinstance(kept, dict) and isinstance(new, dict):
            return kept.keys() == new.keys() and all(fits(kept[key], new[key]) for key in kept)
        if isinstance(kept, list) and isinstance(new, list):
            return len(kept) == len(new) and all(map(fits, kept, new))
        is_filled_in = bool(candidate.redacted_in_input) and isinstance(new, str) and MARK in new
        return is_filled_in or (kept == new and isinstance(kept, bool) == isinstance(new, bool))

    return fits(kept, candidate.input)


def _may_hold(path: str, name: str) -> bool:
    with suppress(OSError):
        if name.encode(errors="replace") in Path(path).read_bytes():
            return True
    return Path(path).stem == Path(case_file.file_name(name, ())).stem
