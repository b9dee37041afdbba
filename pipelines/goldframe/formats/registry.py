"""The list of formats, and how a file is matched to one."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from goldframe.errors import SourceError, UsageError, suggest
from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.evaly import bench_report, dataset, metric_report, writer
from goldframe.formats.output import cases as output_cases
from goldframe.formats.output import traces as output_traces
from goldframe.formats.peers import deepeval, inspect_samples, langfuse_items, openai_evals, promptfoo, pydantic_evals
from goldframe.formats.runs import deepeval as deepeval_runs
from goldframe.formats.runs import inspect_log, langfuse, lm_eval, otel_console, otlp, pydantic_report
from goldframe.formats.runs import promptfoo as promptfoo_results
from goldframe.formats.tabular import tables, text
from goldframe.formats.tabular.layout import parse_map
from goldframe.io import jsontext
from goldframe.model.options import Reading

log = logging.getLogger(__name__)


def _is_evaly(document: Document) -> bool:
    return dataset.FORMAT.recognises(document) and not tables.outweighs_evaly(document)


_EVALY = replace(dataset.FORMAT, recognises=_is_evaly, writer=writer.DATASET, put_back=writer.put_back)
_EVALY_BENCH = replace(
    _EVALY,
    name="evaly-bench",
    title="evalytic dataset in the shape that its bench command runs",
    recognises=lambda _: False,
    writer=writer.FOR_BENCH,
)
_PEERS = (
    promptfoo.FORMAT,
    pydantic_evals.FORMAT,
    langfuse_items.FORMAT,
    openai_evals.FORMAT,
    deepeval.FORMAT,
    inspect_samples.FORMAT,
)

# From the most particular to the most general: the first that recognises a file reads it.
FORMATS: tuple[Format, ...] = (
    otel_console.FORMAT,  # Its files need not be valid JSON, which the others would refuse.
    bench_report.FORMAT,
    metric_report.FORMAT,
    inspect_log.FORMAT,
    inspect_log.LISTING,
    lm_eval.SAMPLES,
    lm_eval.SUMMARY,
    promptfoo_results.FORMAT,
    deepeval_runs.FORMAT,
    pydantic_report.FORMAT,
    otlp.FORMAT,
    langfuse.FORMAT,
    output_traces.FORMAT,
    *_PEERS,
    output_cases.FORMAT,
    _EVALY,
    _EVALY_BENCH,
    *tables.TABLES,
    text.FORMAT,
)

# Formats of equal standing. A file that two of a group recognise is ambiguous.
_RIVALS = (_PEERS, (tables.CSV, text.FORMAT))


def named(name: str) -> Format:
    for format in FORMATS:
        if format.name == name.lower():
            return format
    names = [format.name for format in FORMATS]
    raise UsageError(f"Unknown format '{name}'. {suggest(name, names)} `goldframe formats` describes them.")


def choose(document: Document, reading: Reading) -> Format:
    """Returns the format to read a document in, given the user's options."""
    document.reading = reading
    forced = named(name) if (name := reading.get("from_")) else None
    if document.map:
        parse_map(document.map)  # A mistake in it is reported whatever the format.
    format = forced or recognise(document, tables.TABLES if tables.is_users_table(document) else FORMATS)
    if format in tables.TABLES:
        return tables.fitted(format, document)
    if forced and (reading.get("reshape") or reading.get("no_header")):
        option = "--reshape" if reading.get("reshape") else "--no-header"
        raise UsageError(f"{option} reads a file as a table, and --from {format.name} does not. Leave one of them out.")
    if document.map and (format in _PEERS or forced):
        log.warning("--map was not applied to %s, which is read as %s.", document.name, format.name)
    return format


def recognise(document: Document, among: Sequence[Format] = FORMATS) -> Format:
    while True:
        for format in among:
            if format.recognises(document):
                _refuse_ambiguity(document, format, among)
                return format
        if not document.look_further():
            break
    document.refuse_packed()
    jsontext.refuse_non_data(document.utf8, document.name)
    raise SourceError(
        f"{document.name}: this is no dataset, report or trace that goldframe knows. "
        "`goldframe formats` lists those it does, and --from names one."
    )


def _refuse_ambiguity(document: Document, found: Format, among: Sequence[Format]) -> None:
    rivals = (rival for group in _RIVALS if found in group for rival in group if rival in among)
    names = [rival.name for rival in rivals if rival is found or rival.recognises(document)]
    if len(names) > 1:
        raise SourceError(
            f"{document.name} could be {' or '.join(names)}. Say which, as in --from {names[0]}, "
            "or name its columns with --map."
        )
