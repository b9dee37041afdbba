"""Reads Inspect's logs, as JSON and as ``.eval`` archives, and knows the lists that it keeps beside them."""

import logging
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import msgspec

from goldframe.errors import SourceError
from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.rows import Rows
from goldframe.formats.runs.fields import as_amount, as_milliseconds, as_time, present, total
from goldframe.formats.runs.inspect_scores import InspectScore, Reduction, Scorers
from goldframe.formats.runs.result import RunRows, ToolScore, report_unfinished, report_unread
from goldframe.formats.values import as_name, shown
from goldframe.io import jsontext
from goldframe.io.files import Buffer
from goldframe.io.text import counted

log = logging.getLogger(__name__)

_HEADERS = ("header.json", "_journal/start.json")  # An unfinished run has only the second.
_REDUCTIONS = "reductions.json"
_SAMPLE_MEMBER = re.compile(r"samples/.*_epoch_\d+\.json", re.DOTALL)
_ATTACHMENT = re.compile(r"(?:attachment|tc)://(\w+)")

_Texts = Iterator[tuple[str, Buffer]]  # The place and the JSON of each sample.


class _Message(msgspec.Struct, gc=False):
    role: str = "user"
    content: str | list[dict[str, Any]] = ""


class _Choice(msgspec.Struct, gc=False):
    message: _Message


class _Output(msgspec.Struct, gc=False):
    completion: str | None = None
    choices: list[_Choice] = []


class _Usage(msgspec.Struct, gc=False):
    input_tokens: int = 0
    output_tokens: int = 0
    input_tokens_cache_read: int | None = None
    input_tokens_cache_write: int | None = None
    total_cost: Any = None


class _Error(msgspec.Struct, gc=False):
    message: str = ""


class _Sample(msgspec.Struct, gc=False):
    id: int | str
    input: str | list[_Message]
    epoch: int = 1
    choices: list[Any] | None = None
    target: Any = None
    metadata: dict[str, Any] | None = None
    output: _Output | None = None
    scores: dict[str, InspectScore] | None = None
    score: InspectScore | None = None  # Logs of version 1 have one scorer, and do not name it.
    error: _Error | None = None
    invalidation: Any = None
    model_usage: dict[str, _Usage] | None = None
    started_at: Any = None
    total_time: Any = None

    @property
    def failure(self) -> str | None:
        if self.invalidation:
            return "The sample was marked as invalid."
        return (self.error.message or "The sample failed.") if self.error else None

    @property
    def named_scores(self) -> dict[str, InspectScore]:
        return self.scores or ({"score": self.score} if self.score else {})


class _Attachments(msgspec.Struct):
    attachments: dict[str, str] = {}


class _Dataset(msgspec.Struct):
    samples: int | None = None


class _Config(msgspec.Struct):
    epochs: int | None = None
    epochs_reducer: list[str] | None = None


class _Eval(msgspec.Struct):
    task: str
    model: str
    created: Any = None
    dataset: _Dataset | None = None
    config: _Config | None = None


class _Log(msgspec.Struct):
    eval: _Eval
    status: str = "started"
    results: Any = None
    samples: list[msgspec.Raw] | None = None
    reductions: list[Reduction] | None = None


def _is_archive(document: Document) -> bool:
    start = bytes(document.data[:64])
    return start.startswith(b"PK") and (document.suffix == ".eval" or any(name.encode() in start for name in _HEADERS))


def _recognises(document: Document) -> bool:
    if _is_archive(document):
        return True
    match document.head:
        case {"eval": {"task": str(), "dataset": dict()}}:
            return True
    return False


def _read(document: Document, rows: Rows) -> None:
    header, texts = _open_archive(document) if _is_archive(document) else _open_json(document)
    samples = []
    for place, text in texts:
        try:
            sample = jsontext.decode(text, place, _Sample)
            samples.append((sample, _input(sample, text, place)))
        except SourceError as error:
            rows.reject("unreadable", "", str(error))
    # Samples are written as they finish.
    samples.sort(key=lambda pair: (isinstance(pair[0].id, str), pair[0].id, pair[0].epoch))
    size = header.eval.dataset.samples if header.eval.dataset else None
    are_positions = all(type(sample.id) is int and 1 <= sample.id <= (size or sample.id) for sample, _ in samples)
    run, scorers = RunRows(rows), Scorers()
    reducers = _other_reducers(header)
    reduced = scorers.by_sample(header.reductions or []) if reducers else {}
    for id, pairs in groupby(samples, key=lambda pair: pair[0].id):
        epochs, inputs = zip(*pairs, strict=True)
        position = run.case(
            id,
            name=None if are_positions else as_name(id),
            input=inputs[0],
            ground_truth=None if epochs[0].target == "" else epochs[0].target,
            metadata=epochs[0].metadata or None,
            extra={"inspect_id": id} if are_positions else None,
        )
        if reduced and (finished := [epoch for epoch in epochs if not epoch.failure]):
            _add_result(run, position, header.eval.model, finished, reduced.get(id, {}))
        for epoch in epochs:
            if not reduced:
                _add_result(run, position, header.eval.model, [epoch], scorers.of_epoch(epoch.named_scores))
            elif epoch.failure:
                _add_result(run, position, header.eval.model, [epoch], {})
    rows.header = {
        "name": header.eval.task,
        "created_at": as_name(header.eval.created),
        "models": [header.eval.model],
        "extra": present(status=header.status, results=header.results, evaluators=scorers.reducers),
    }
    unread = [f"{name} (a value such as {shown(value)} is no number)" for name, value in scorers.unread.items()]
    if reducers and not reduced:
        unread.append(f"the reducer {', '.join(reducers)} (the log holds no reductions, so epochs are averaged)")
    report_unread(rows, document.name, unread)
    if header.status != "success":
        held = counted(len(samples), "sample")
        report_unfinished(rows, document.name, f"its status is '{header.status}', and it holds {held}")
    elif not samples:
        log.warning("%s holds only totals. Run it again without --no-log-samples.", document.name)


def _other_reducers(header: _Log) -> list[str]:
    """The reducers, other than the mean, by which the run combined several epochs."""
    config = header.eval.config or _Config()
    return [name for name in config.epochs_reducer or () if name != "mean"] if (config.epochs or 1) > 1 else []


def _open_json(document: Document) -> tuple[_Log, _Texts]:
    header = jsontext.decode(document.utf8, document.name, _Log)
    samples = enumerate(header.samples or (), 1)
    return header, ((f"{document.name}, sample {number}", memoryview(text)) for number, text in samples)


def _open_archive(document: Document) -> tuple[_Log, _Texts]:
    from goldframe.formats.runs.archive import Archive

    archive = Archive(document.data, document.name)
    header = next((name for name in _HEADERS if name in archive.members), None)
    if header is None:
        raise SourceError(f"{document.name}: this zip file has no {' or '.join(_HEADERS)}, so it is no Inspect log.")
    if any(name.endswith("/sample.json") for name in archive.members):
        raise SourceError(f"{document.name}: its samples are split into chunks. Use the log as Inspect first wrote it.")
    # summaries.json would be quicker to read, but it cuts long inputs short, which would change their ids.
    texts = (
        (f"{document.name}, {name}", archive.read(name)) for name in archive.members if _SAMPLE_MEMBER.fullmatch(name)
    )
    found = jsontext.decode(archive.read(header), f"{document.name}, {header}", _Log)
    if _other_reducers(found) and _REDUCTIONS in archive.members:
        found.reductions = jsontext.decode(
            archive.read(_REDUCTIONS), f"{document.name}, {_REDUCTIONS}", list[Reduction]
        )
    return found, texts


def _input(sample: _Sample, text: Buffer, place: str) -> Any:
    """A message's id is left out, being new in every run. Images are put back from the sample's attachments."""
    input = msgspec.to_builtins(sample.input)
    if _ATTACHMENT.search(jsontext.text(input)):
        input = _attached(input, jsontext.decode(text, place, _Attachments).attachments)
    return {"input": input, "choices": sample.choices} if sample.choices else input


def _attached(value: Any, attachments: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _attached(member, attachments) for key, member in value.items()}
    if isinstance(value, list):
        return [_attached(member, attachments) for member in value]
    reference = _ATTACHMENT.fullmatch(value) if isinstance(value, str) else None
    return attachments.get(reference[1], value) if reference else value


def _add_result(run: RunRows, position: int, model: str, epochs: list[_Sample], scores: dict[str, ToolScore]) -> None:
    """Adds one result for an epoch, or for all those that a reducer scored as one. Its output is that of the first."""
    # The other models that a sample used are its graders and helpers.
    usages = [epoch.model_usage[model] for epoch in epochs if epoch.model_usage and model in epoch.model_usage]
    run.result(
        position,
        model,
        scores,
        error=epochs[0].failure,
        output=_completion(epochs[0].output or _Output()),
        started_at=as_time(epochs[0].started_at),
        latency_ms=total(as_milliseconds(epoch.total_time) for epoch in epochs),
        cost_usd=total(as_amount(usage.total_cost) for usage in usages),
        input_tokens=total(
            usage.input_tokens + (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
            for usage in usages
        ),
        output_tokens=total(usage.output_tokens for usage in usages),
    )


def _completion(output: _Output) -> str | None:
    if output.completion or not output.choices:
        return output.completion or None
    content = output.choices[0].message.content
    if isinstance(content, str):
        return content
    return "\n".join(str(part.get("text")) for part in content if part.get("type") == "text")


def _is_listing(document: Document) -> bool:
    head = document.head
    if not isinstance(head, dict):
        return False
    is_keyed_by_log = bool(head) and all(str(key).endswith((".eval", ".json")) for key in head)
    return {"eval_set_id", "tasks"} <= head.keys() or (is_keyed_by_log and document.stem in ("logs", "listing"))


def _read_listing(document: Document, rows: Rows) -> None:
    raise SourceError(f"{document.name} only lists Inspect's logs. Name a log, or the folder that holds them.")


FORMAT = Format("inspect-log", "Inspect log", "results", (".eval", ".json"), _recognises, _read)
LISTING = Format(
    "inspect-listing", "Inspect's list of logs", "results", (".json",), _is_listing, _read_listing, companion=True
)
