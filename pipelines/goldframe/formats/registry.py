"""The list of formats, and how a file is matched to one."""

from dataclasses import replace

from goldframe import jsontext
from goldframe.errors import SourceError, UsageError, suggest
from goldframe.formats import output, runs
from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.evaly import bench_report, dataset, metric_report, writer
from goldframe.options import Reading

# From the most particular to the most general: the first that recognises a file reads it.
FORMATS: tuple[Format, ...] = (
    bench_report.FORMAT,
    metric_report.FORMAT,
    *runs.FORMATS,
    *output.FORMATS,
    replace(dataset.FORMAT, writer=writer.DATASET, put_back=writer.put_back),
    replace(
        dataset.FORMAT,
        name="evaly-bench",
        title="evalytic dataset in the shape that `evaly bench` runs",
        recognises=lambda _: False,
        writer=writer.FOR_BENCH,
    ),
)


def named(name: str) -> Format:
    for format in FORMATS:
        if format.name == name.lower():
            return format
    raise UsageError(f"Unknown format '{name}'. {suggest(name, (format.name for format in FORMATS))}")


def choose(document: Document, reading: Reading) -> Format:
    """The format to read a document in, given ``--from`` and ``--map``."""
    document.map = reading.get("map") or ()
    return named(name) if (name := reading.get("from_")) else recognise(document)


def recognise(document: Document) -> Format:
    while True:
        for format in FORMATS:
            if format.recognises(document):
                return format
        if not document.look_further():
            break
    jsontext.refuse_non_data(document.utf8, document.name)
    raise SourceError(
        f"{document.name}: this is no dataset, report or trace that goldframe knows. "
        "`goldframe formats` lists those it does, and --from names one."
    )
