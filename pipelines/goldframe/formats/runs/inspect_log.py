"""Reads Inspect's logs, as JSON and as ``.eval`` archives, and knows the lists that it keeps beside them."""

import logging
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from goldframe.errors import SourceError
from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.rows import Rows
from goldframe.formats.runs.fields import as_count, as_milliseconds, as_number, as_time, present
from goldframe.formats.runs.result import Run, Score
from goldframe.formats.values import as_name, as_score
from goldframe.io import jsontext
from goldframe.io.files import Buffer
from goldframe.io.text import counted

log = logging.getLogger(__name__)

_HEADERS = ("header.json", "_journal/start.json")  # An unfinished run has only the second.
_SAMPLE_MEMBER = re.compile(r"samples/.*_epoch_\d+\.json", re.DOTALL)
_GRADES = {"C": (1.0, "pass"), "P": (0.5, "partial"), "I": (0.0, "fail"), "N": (0.0, "fail")}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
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


class _Score(msgspec.Struct, gc=False):
    value: Any = None
    explanation: Any = None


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
    scores: dict[str, _Score] | None = None
    score: _Score | None = None  # Logs of version 1 have one scorer, and do not name it.
    error: _Error | None = None
    invalidation: Any = None
    model_usage: dict[str, _Usage] | None = None
    started_at: Any = None
    total_time: Any = None


class _Attachments(msgspec.Struct):
    attachments: dict[str, str] = {}


class _Dataset(msgspec.Struct):
    samples: int | None = None


class _Eval(msgspec.Struct):
    task: str
    model: str
    created: Any = None
    dataset: _Dataset | None = None
    task_args: Any = None


class _Log(msgspec.Struct):
    eval: _Eval
    status: str = "started"
    results: Any = None
    samples: list[msgspec.Raw] | None = None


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
    run = Run(rows)
    for sample, input in samples:
        position = run.case(
            sample.id,
            name=None if are_positions else as_name(sample.id),
            input=input,
            ground_truth=None if sample.target == "" else sample.target,
            metadata=sample.metadata or None,
            extra={"inspect_id": sample.id} if are_positions else None,
        )
        _add_result(run, position, header.eval.model, sample)
    rows.header = {
        "name": header.eval.task,
        "created_at": as_name(header.eval.created),
        "models": [header.eval.model],
        "extra": present(status=header.status, results=header.results),
    }
    if header.status != "success":
        held = counted(len(samples), "sample")
        log.warning("%s: the run did not finish (its status is '%s'); it holds %s.", document.name, header.status, held)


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
    return jsontext.decode(archive.read(header), f"{document.name}, {header}", _Log), texts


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


def _add_result(run: Run, position: int, model: str, sample: _Sample) -> None:
    error = (sample.error.message or "The sample failed.") if sample.error else None
    # The other models that a sample used are its graders and helpers.
    usage = (sample.model_usage or {}).get(model)
    cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0) if usage else 0
    run.result(
        position,
        model,
        _scores(sample),
        error="The sample was marked as invalid." if sample.invalidation else error,
        output=_completion(sample.output or _Output()),
        started_at=as_time(sample.started_at),
        latency_ms=as_milliseconds(sample.total_time),
        cost_usd=as_score(usage.total_cost) if usage else None,
        input_tokens=as_count(usage.input_tokens + cached) if usage else None,
        output_tokens=as_count(usage.output_tokens) if usage else None,
    )


def _completion(output: _Output) -> str | None:
    if output.completion or not output.choices:
        return output.completion or None
    content = output.choices[0].message.content
    if isinstance(content, str):
        return content
    return "\n".join(str(part.get("text")) for part in content if part.get("type") == "text")


def _scores(sample: _Sample) -> dict[str, Score]:
    scores: dict[str, Score] = {}
    for scorer, score in (sample.scores or ({"score": sample.score} if sample.score else {})).items():
        reason = as_name(score.explanation)
        if isinstance(score.value, dict):
            scores |= {f"{scorer}.{key}": _score(value, reason) for key, value in score.value.items()}
        else:
            scores[scorer] = _score(score.value, reason)
    return scores


def _score(value: Any, reason: str | None) -> Score:
    """As Inspect converts it, except that a value that is no number is unscored, where Inspect counts a zero."""
    if not isinstance(value, str):
        return Score(as_number(value), None, reason)
    if value in _GRADES:
        return Score(*_GRADES[value], reason)
    return Score(_WORDS.get(value.lower(), as_score(value)), None, reason)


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
