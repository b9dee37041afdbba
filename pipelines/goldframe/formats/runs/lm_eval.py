"""Reads lm-evaluation-harness's samples, and the summary that it writes beside them."""

import fnmatch
import logging
import math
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
from goldframe.formats.runs.lm_eval_metrics import MetricColumn, metric_column
from goldframe.formats.runs.result import RunRows, report_unfinished, report_unread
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
_Attempt = dict[str, _Row]  # A document's row under each filter.


class _Metric(msgspec.Struct):
    metric: Any = None
    higher_is_better: Any = None


class _Task(msgspec.Struct):
    metric_list: list[_Metric] | None = None


class _Summary(msgspec.Struct):
    results: dict[str, dict[str, Any]] = {}
    configs: dict[str, _Task] = {}
    higher_is_better: dict[str, dict[str, Any] | None] | None = None
    sizes: dict[str, dict[str, Any]] = msgspec.field(name="n-samples", default_factory=dict)
    model_name: Any = None

    def is_lower_better(self, task: str, metric: str) -> bool:
        listed = self.configs.get(task, _Task()).metric_list or ()
        stated = ((self.higher_is_better or {}).get(task) or {}).get(metric)
        return stated is False or any(each.metric == metric and each.higher_is_better is False for each in listed)


class _Dimensions:
    """The scores of a task's attempts, a column for each metric and filter, checked against the run's totals."""

    def __init__(self, attempts: list[_Attempt], task: str, summary: _Summary) -> None:
        self._task, self._summary = task, summary
        self.columns: dict[str, MetricColumn] = {}
        self.lower_is_better: list[str] = []
        self.unread: list[str] = []
        self.differences: list[str] = []
        filters = dict.fromkeys(name for attempt in attempts for name in attempt)
        self.has_filters = len(filters) > 1
        for filter in filters:
            rows = [attempt.get(filter, {}) for attempt in attempts]
            for metric in dict.fromkeys(name for row in rows for name in _metric_names(row)):
                self._add(metric, filter, [row.get(metric) for row in rows])

    def _add(self, metric: str, filter: str, values: list[Any]) -> None:
        suffix = f",{filter}" if self.has_filters else ""
        column = metric_column(metric, values)
        if column is None:
            self.unread.append(f"{metric}{suffix} (it has no number for one document)")
            return
        name = column.name + suffix
        self.columns[name] = column
        if column.name != metric:
            return
        if self._summary.is_lower_better(self._task, metric):
            self.lower_is_better.append(name)
        own = as_number(self._summary.results.get(self._task, {}).get(f"{metric},{filter}"))
        numbers = [score.value for score in column.scores if score.value is not None]
        mean = sum(number / len(numbers) for number in numbers)
        if numbers and own is not None and not math.isclose(mean, own, rel_tol=1e-6, abs_tol=1e-9):
            self.differences.append(f"the mean of {name} is {mean:.6g} here, and its total is {own:.6g}")


def _is_sample(row: _Row) -> bool:
    return {"doc_id", "doc"} <= row.keys() and ("filtered_resps" in row or "resps" in row)


def _read_samples(document: Document, rows: Rows) -> None:
    named = _FILE_NAME.fullmatch(document.stem)
    assert named  # Every part of the pattern is optional.
    task, time = named.groups()
    summary = _summary_beside(document.location, task, time)
    folder = Path(os.path.abspath(document.location)).parent.name  # noqa: PTH100 - a link's own folder names the model
    model = as_name(summary.model_name) or folder.replace("__", "/") or None
    documents = _by_document(document, rows)
    dimensions = _Dimensions([attempt for attempts in documents for attempt in attempts], task, summary)
    scores = {name: iter(column.scores) for name, column in dimensions.columns.items()}
    run = RunRows(rows)
    for attempts in documents:
        position = _add_case(rows, next(iter(attempts[0].values())), task)
        for attempt in attempts:
            outputs = {name: _output(row) for name, row in attempt.items()}
            output = outputs if dimensions.has_filters else next(iter(outputs.values()))
            run.result(position, model, {name: next(column) for name, column in scores.items()}, output=output)
    lower = dimensions.lower_is_better
    rows.header = {
        "name": task,
        "created_at": time,
        "extra": present(
            results=summary.results.get(task),
            lower_is_better=[*lower, "overall"] if lower and len(scores) == 1 else lower,
            evaluators={name: column.version for name, column in dimensions.columns.items() if column.version},
        ),
    }
    report_unread(rows, document.name, dimensions.unread)
    size = summary.sizes.get(task, {}).get("effective")
    if type(size) is int and len(documents) < size:
        report_unfinished(rows, document.name, f"it holds {len(documents)} of the run's {size} documents")
    elif dimensions.differences:
        log.warning("%s: the run's totals are not plain means: %s.", document.name, "; ".join(dimensions.differences))


def _summary_beside(path: str, task: str, time: str | None) -> _Summary:
    """The summary of the run that wrote the samples: the one of the same time, or else the only one with their task."""
    folder = os.path.dirname(path) or "."  # noqa: PTH120 - a Path would spoil "s3://"
    found = []
    with suppress(SourceError):
        for name in fnmatch.filter((name for name, _, _ in storage.entries(folder)), f"results_{time or '*'}.json"):
            found.append(jsontext.decode(files.as_utf8(storage.read(f"{folder}/{name}"), name), name, _Summary))
    found = [summary for summary in found if task in summary.results]
    return found[0] if len(found) == 1 else _Summary()


def _by_document(document: Document, rows: Rows) -> list[list[_Attempt]]:
    """For each document, its attempts, each of which has one row per filter."""
    documents: dict[bytes, list[_Attempt]] = defaultdict(lambda: [{}])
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


def _metric_names(row: _Row) -> list[str]:
    """Files of 2024 do not list their metrics, which are then the keys that are left over."""
    listed = row.get("metrics")
    return list(map(str, listed)) if isinstance(listed, list) else [key for key in row if key not in _NOT_METRICS]


def _output(row: _Row) -> Any:
    responses = row.get("filtered_resps")
    return responses[0] if isinstance(responses, list) and len(responses) == 1 else responses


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
