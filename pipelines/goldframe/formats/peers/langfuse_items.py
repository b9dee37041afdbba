"""The items of a Langfuse dataset, as its table exports them or its API lists them."""

from contextlib import suppress

from goldframe.errors import SourceError
from goldframe.formats.peers.dialect import Dialect, is_cells
from goldframe.formats.records import Row
from goldframe.formats.tabular import cells, delimited, documents
from goldframe.io import jsontext


def _prepare(item: Row, header: Row) -> Row:
    """CSV holds objects, lists and some texts as JSON."""
    for key in ("input", "expectedOutput") if is_cells(header) else ():
        if key in item:
            item[key] = cells.structure(text := item[key])
            if text.startswith('"'):
                with suppress(SourceError):
                    item[key] = jsontext.decode(text, key)
    return item


FORMAT = Dialect(
    (documents.Documents((".json",), "data"), documents.JSONL, delimited.CSV),
    lambda keys: "expectedOutput" in keys and not keys.isdisjoint(("input", "datasetId")),
    {"id": "id", "input": "input", "ground_truth": "expectedOutput", "metadata": "metadata"},
    ("status", "sourceTraceId", "sourceObservationId", "datasetId", "datasetName", "createdAt", "updatedAt"),
    _prepare,
).format("langfuse-dataset", "Langfuse dataset items")
