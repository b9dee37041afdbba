"""Reads lm-evaluation-harness's samples, and the summary that it writes beside them."""

import fnmatch
import logging
import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from goldframe.errors import SourceError
from goldframe.formats import records
from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.rows import Rows
from goldframe.formats.runs.fields import as_number, first_record, present
from goldframe.formats.runs.result import Run, Score
from goldframe.formats.values import as_name, text_of
from goldframe.io import files, jsontext, storage

log = logging.getLogger(__name__)

_FILE_NAME = re.compile(r"(?:samples_)?(?P<task>.*?)(?:_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+))?", re.DOTALL)
_QUESTION_KEYS = ("question", "problem", "prompt", "query", "input", "goal", "sentence")
_NOT_METRICS = frozenset(
    (
        *("doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"),
        *("doc_hash", "prompt_hash", "target_hash"),
    )
)

_Row = dict[str, Any]


class _Metric(msgspec.Struct):
    metric: Any = None
    aggregation: Any = None
    higher_is_better: Any = None


class _Task(msgspec.Struct):
    metric_list: list[_Metric] | None = None


class _Summary(msgspec.Struct):
    results: dict[str, Any] = {}
    configs: dict[str, _Task] = {}
    model_name: Any = None


def _is_sample(row: _Row) -> bool:
    return {"doc_id", "doc"} <= row.keys() and ("filtered_resps" in row or "resps" in row)


def _read_samples(document: Document, rows: Rows) -> None:
    named = _FILE_NAME.fullmatch(document.stem)
    assert named  # Every part of the pattern is optional.
    task, time = named.groups()
    summary = _summary_beside(document.name, task, time)
    folder = Path(os.path.abspath(document.name)).parent.name  # noqa: PTH100 - a link's own folder names the model
    model = as_name(summary.model_name) or folder.replace("__", "/") or None
    documents = _by_document(document, rows)
    has_filters = len({name for attempts in documents for attempt in attempts for name in attempt}) > 1
    dimensions: dict[str, Score] = {}
    run = Run(rows)
    for attempts in documents:
        position = _add_case(rows, next(iter(attempts[0].values())), task)
        for by_filter in attempts:
            outputs = {name: _output(row) for name, row in by_filter.items()}
            output = outputs if has_filters else next(iter(outputs.values()))
            scores = _scores(by_filter, has_filters)
            run.result(position, model, scores, output=output)
            dimensions |= scores
    lower = _lower_is_better(summary.configs.get(task, _Task()), list(dimensions))
    rows.header = {
        "name": task,
        "created_at": time,
        "extra": present(results=summary.results.get(task), lower_is_better=lower),
    }


def _summary_beside(path: str, task: str, time: str | None) -> _Summary:
    """The summary of the run that wrote the samples: the one of the same time, or else the only one with their task."""
    folder = os.path.dirname(path) or "."  # noqa: PTH120 - a Path would spoil "s3://"
    found = []
    with suppress(SourceError):
        for name in fnmatch.filter((name for name, _, _ in storage.entries(folder)), f"results_{time or '*'}.json"):
            found.append(jsontext.decode(files.as_utf8(storage.read(f"{folder}/{name}"), name), name, _Summary))
    found = [summary for summary in found if task in summary.results]
    return found[0] if len(found) == 1 else _Summary()


def _by_document(document: Document, rows: Rows) -> list[list[dict[str, _Row]]]:
    """For each document, its attempts, each of which has one row per filter."""
    documents: dict[bytes, list[dict[str, _Row]]] = defaultdict(lambda: [{}])
    for place, row in (pair for batch in records.batches(document, rows) for pair in batch.placed()):
        if not _is_sample(row):
            rows.reject("unreadable", place, "an lm-eval sample needs doc_id, doc and filtered_resps.")
            continue
        attempts = documents[jsontext.encode((row["doc_id"], row["doc"]))]
        # Older files repeat a document for each filter too, but do not name the filter.
        name = as_name(row.get("filter")) or f"filter-{len(attempts[-1]) + 1}"
        if name in attempts[-1]:
            attempts.append({})
        attempts[-1][name] = row
    return list(documents.values())


def _add_case(rows: Rows, row: _Row, task: str) -> int:
    return rows.case(
        input=row["doc"],
        text=_question(row),
        ground_truth=row.get("target"),
        metadata={"task": task},
        extra={"doc_id": row["doc_id"]},
    )


def _question(row: _Row) -> str | None:
    """The document's question, else the whole prompt, which may start with worked examples."""
    doc, arguments = row["doc"], row.get("arguments")
    for key in _QUESTION_KEYS if isinstance(doc, dict) else ():
        if isinstance(doc.get(key), str):
            return str(doc[key])
    match arguments:
        case {"gen_args_0": {"arg_0": str(prompt)}} | [[str(prompt), *_], *_] if prompt:
            return prompt
    return text_of(doc)


def _scores(by_filter: dict[str, _Row], has_filters: bool) -> dict[str, Score]:
    return {
        f"{metric},{name}" if has_filters else metric: Score(as_number(value))
        for name, row in by_filter.items()
        for metric, value in _metrics(row).items()
    }


def _metrics(row: _Row) -> dict[str, Any]:
    """A list is no score of one document: it is material for a figure over all of them, such as corpus BLEU."""
    names = row["metrics"] if isinstance(row.get("metrics"), list) else [key for key in row if key not in _NOT_METRICS]
    return {name: row.get(name) for name in map(str, names) if not isinstance(row.get(name), list | dict)}


def _output(row: _Row) -> Any:
    responses = row.get("filtered_resps")
    return responses[0] if isinstance(responses, list) and len(responses) == 1 else responses


def _lower_is_better(task: _Task, dimensions: list[str]) -> list[str]:
    # Under another aggregation the direction is that of the total: perplexity is logged as a log-likelihood.
    metrics = [m.metric for m in task.metric_list or () if m.higher_is_better is False and m.aggregation == "mean"]
    lower = [dimension for dimension in dimensions if dimension.partition(",")[0] in metrics]
    return [*lower, "overall"] if lower and len(dimensions) == 1 else lower


def _is_summary(document: Document) -> bool:
    head = document.head
    return isinstance(head, dict) and isinstance(head.get("results"), dict) and {"configs", "n-shot"} <= head.keys()


def _read_summary(document: Document, rows: Rows) -> None:
    summary = jsontext.decode(document.utf8, document.name, _Summary)
    rows.header = {"models": list(filter(None, [as_name(summary.model_name)])), "extra": {"results": summary.results}}
    log.warning("%s holds only totals. The cases are in the samples_*.jsonl that --log_samples writes.", document.name)


SAMPLES = Format(
    "lm-eval",
    "lm-evaluation-harness samples",
    "results",
    (".jsonl", ".json"),
    lambda document: _is_sample(first_record(document)),
    _read_samples,
)
SUMMARY = Format(
    "lm-eval-summary", "lm-evaluation-harness totals", "results", (".json",), _is_summary, _read_summary, companion=True
)
