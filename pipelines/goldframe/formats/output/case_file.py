"""The two shapes of a workflow's case file, and the rules for a case in it."""

import re
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec
import xxhash

from goldframe.errors import SourceError, nearest
from goldframe.formats.values import as_name, as_tags, shown, text_of
from goldframe.io.redaction import is_redacted
from goldframe.model import identity
from goldframe.model.case import Case
from goldframe.model.findings import Finding, Severity

Shape = Literal["single", "keyed"]
Record = dict[str, Any]

FIELDS = ("name", "input", "ground_truth", "last_output", "last_eval")
SUFFIXES = (".yml", ".yaml")
# Output wants a mapping as ground truth, so a lone reference answer stands under this key.
ANSWER = "reference_answer"

_MAPPED = frozenset((*FIELDS, "metadata", "tags", "expected_scores"))
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)")


class WorkflowCase(msgspec.Struct, frozen=True):
    """A case as its file has it. ``key`` is what it stands under in a keyed file, and None in a single one."""

    name: str
    file: str
    key: str | None
    record: Record

    @property
    def location(self) -> str:
        return f"{self.file}, case {self.name}"

    @property
    def input(self) -> Any:
        return self.record["input"]

    @property
    def ground_truth(self) -> Record:
        return self.record.get("ground_truth") or {}

    @property
    def last_output(self) -> Record:
        return self.record.get("last_output") or {}

    @property
    def last_eval(self) -> Record:
        return self.record.get("last_eval") or {}

    @property
    def has_output(self) -> bool:
        """Whether an output is cached. Null is an output too."""
        return "output" in self.last_output

    @property
    def is_output_stale(self) -> bool:
        """Whether the input was edited after goldframe cached the output."""
        stamp = self.last_output.get("inputHash")
        return stamp is not None and stamp != identity.input_hash(self.input)

    @property
    def is_output_redacted(self) -> bool:
        """Whether secrets were taken out of the cached output. ``verbatim`` says that the mark is the target's own."""
        return self.last_output.get("verbatim") is not True and is_redacted(self.last_output.get("output"))

    def as_case(self) -> Case:
        """The case as the tables hold it and as evaluators see it."""
        record = self.record
        truth, metadata = record.get("ground_truth"), record.get("metadata")
        if truth and truth.keys() == {ANSWER} and not isinstance(truth[ANSWER], dict):
            truth = truth[ANSWER]
        return Case(
            case_id=self.name,
            name=self.name,
            text=text_of(self.input),
            input=self.input,
            ground_truth=truth,
            metadata=metadata if isinstance(metadata, dict) else None,
            tags=as_tags(record.get("tags")),
            extra={key: value for key, value in record.items() if key not in _MAPPED} or None,
        )


class CaseFile(msgspec.Struct, frozen=True):
    """A file's cases, and the ``problems`` of those that could not be read. An empty file has no ``shape``."""

    path: str
    shape: Shape | None
    cases: list[WorkflowCase]
    problems: list[Finding]


def shape_of(document: Mapping[str, Any]) -> Shape:
    return "keyed" if isinstance(document.get("name", {}), dict) else "single"


def parse(document: Any, path: str) -> CaseFile:
    if not isinstance(document, dict):
        found = "only comments" if document is None else shown(document)
        raise SourceError(f"{path}: the file holds {found}. Write a case's `name` and `input`, or cases by name.")
    shape = shape_of(document)
    if shape == "keyed" and isinstance(lone := document.get("input"), dict) and "input" not in lone:
        raise SourceError(f"{path}: the case has no name. Add a line such as `name: my_case`.")
    parsed = CaseFile(path, shape if document else None, [], [])
    for key, record in document.items() if shape == "keyed" else [(None, document)]:
        name = as_name(record.get("name", key) if isinstance(record, dict) else key)
        faults = list(_faults(record)) if name else [("required", "the name is blank. Give the case one.")]
        location = f"{path}, case {name}" if name else path
        parsed.problems.extend(Finding("error", rule, location, message, unreadable=True) for rule, message in faults)
        if name and not faults:
            parsed.cases.append(WorkflowCase(name, path, key, record))
    return parsed


def _faults(record: Any) -> Iterator[tuple[str, str]]:
    """What keeps a case from being used."""
    if not isinstance(record, dict):
        yield "shape", f"it is {shown(record)}. Every top-level key is a case, and needs a mapping with an `input`."
        return
    if "input" not in record:
        near = nearest("input", record)
        yield "required", "`input` is missing. " + (f"Is `{near}` meant?" if near else "Write `input: {}` for none.")
    for field in FIELDS[1:]:
        value = record.get(field, {})
        if not isinstance(value, dict) and (value is not None or field == "input"):
            yield "field-type", f"`{field}` is {shown(value)}, and must be a mapping."
    truth = record.get("ground_truth")
    evals = truth.get("evals", {}) if isinstance(truth, dict) else {}
    if not isinstance(evals, dict):
        yield "evals-shape", f"`ground_truth.evals` is {shown(evals)}, and must map evaluators' names to mappings."
        return
    for evaluator, values in evals.items():
        if not isinstance(values, dict):
            yield "evals-shape", f"`ground_truth.evals.{evaluator}` is {shown(values)}, and must be a mapping."


def remarks(case: WorkflowCase) -> Iterator[tuple[Severity, str, str]]:
    """What ``validate`` says of a case that can be used."""
    for key, value in case.record.items():
        if key in FIELDS and value is None:
            yield "error", "field-type", f"`{key}` is empty, which Output refuses. Fill it in or remove it."
        elif key not in FIELDS and (meant := nearest(key, FIELDS, cutoff=0.8)):
            yield "warning", "misspelt-key", f"`{key}` is no field of a case. Did you mean `{meant}`?"
    for field in ("last_output", "last_eval"):
        if (block := case.record.get(field)) is None:
            continue
        if "output" not in block:
            yield "error", "required", f"`{field}.output` is missing."
        if not isinstance(block.get("date"), str):
            yield "error", "required", f"`{field}.date` must be text, as in '2026-06-09T10:13:20.000Z'."
        if type(time := block.get("executionTimeMs", 0)) not in (int, float):
            yield "error", "field-type", f"`{field}.executionTimeMs` is {shown(time)}, and must be a number."
    cached, judged = moment(case.last_output.get("date")), moment(case.last_eval.get("date"))
    if cached and judged and judged < cached:
        yield "warning", "stale-eval", "`last_eval` is older than `last_output`. Run `workflow test --save`."
    if case.is_output_stale:
        yield "warning", "stale-output", "`input` changed after the output was cached. Run `workflow test --save`."


def moment(text: Any) -> datetime | None:
    try:
        parsed = datetime.fromisoformat(text)
        return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        return None


def date_text(when: datetime) -> str:
    return when.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def date_of(epoch_ms: float | None) -> str:
    """The date of a run that ended then. Where that is unknown, it is now."""
    with suppress(ValueError, OverflowError, OSError):
        if epoch_ms:
            return date_text(datetime.fromtimestamp(round(epoch_ms) / 1000, UTC))
    return date_text(datetime.now(UTC))


def cached_output(input: Any, output: Any, latency_ms: float | None, date: str, *, is_whole: bool) -> Record:
    """A ``last_output``. Output ignores ``inputHash`` and ``verbatim``, and drops them when it caches an output."""
    time = {} if latency_ms is None else {"executionTimeMs": round(latency_ms)}
    verbatim = {"verbatim": True} if is_whole and is_redacted(output) else {}
    return {"output": output, **time, "date": date, "inputHash": identity.input_hash(input), **verbatim}


def as_input(value: Any) -> Record:
    """The input of another tool's case as the mapping that a workflow takes."""
    if isinstance(value, dict):
        return value
    return {"messages" if isinstance(value, list) else "input": value}


def made_up_name(input: Any) -> str:
    """The name of a case that nobody named."""
    return f"input-{identity.input_hash(input)[:8]}"


def document_of(name: str, record: Record, shape: Shape) -> Record:
    """What a file with this one case holds."""
    fields = {key: value for key, value in record.items() if key != "name"}
    return {name: fields} if shape == "keyed" else {"name": name, **fields}


def file_name(name: str, taken: Container[str]) -> str:
    """A name for a case's file that is safe on every system. ``taken`` holds names in use, in lower case."""
    stem = re.sub(r"[^A-Za-z0-9._-]|^\.", "_", name)[:100]
    stem = f"_{stem}" if _DEVICE.match(stem) else stem
    while f"{stem.lower()}.yml" in taken:
        stem = f"{stem[:100]}-{xxhash.xxh32_hexdigest((stem + name).encode())}"
    return f"{stem}.yml"
