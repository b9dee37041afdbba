"""Opens an evaly dataset to be edited in place."""

from typing import Any

from goldframe.errors import SourceError
from goldframe.formats import registry
from goldframe.formats.document import Document
from goldframe.formats.evaly import dataset
from goldframe.formats.evaly.kinds import container_of
from goldframe.io import files
from goldframe.io.jsonedit import JsonEdit
from goldframe.loading.sources import read_leniently
from goldframe.model.projection import Projection
from goldframe.model.tables import Header, Tables


def read_editable(path: str, projection: Projection) -> Tables:
    document = Document(path)
    format = registry.recognise(document)
    if format.holds != "cases":
        raise SourceError(f"{path} is a report ({format.name}), not a dataset. `dataset from-bench` makes one of it.")
    # An array of prompts with keys of the user's own reads as a table, and is an evaly dataset all the same.
    if format.name not in ("evaly", "json") or not dataset.FORMAT.recognises(document):
        raise SourceError(f"{path} is a {format.name} file, and only evaly datasets are edited in place.")
    tables = read_leniently(path, projection, {"from_": "evaly"})
    for finding in tables.findings:
        if finding.unreadable:
            raise SourceError(f"{finding} Nothing was changed; `goldframe dataset validate` lists every fault.")
    return tables


def rewrite(document: Document, new: Any) -> None:
    """Edits a file until it holds ``new``, which has all the keys and items that it has now."""
    if document.syntax == "yaml":
        from goldframe.io import yamltext

        text = yamltext.updated(str(document.data, "utf-8"), document.name, document.value, new)
        files.write(document.name, text.encode())
    else:
        edit = JsonEdit(document.data)
        edit.update(edit.root, document.value, new)
        files.write(document.name, *edit.parts())


def append_items(path: str, header: Header, items: list[dict[str, Any]]) -> None:
    """Appends where the readers read: to the array, else to the first of ``items``, ``prompts`` and ``inputs``."""
    document = Document(path)
    container = None if isinstance(header.record, list) else container_of(header.record)
    if document.syntax == "yaml":
        from goldframe.io import yamltext

        text = str(document.data, "utf-8")
        for item in items:
            text = yamltext.appended(text, path, container, item)
        files.write(path, text.encode())
        return
    edit = JsonEdit(document.data)
    span = edit.root if container is None else edit.members(edit.root).get(container)
    if span is None:
        edit.update(edit.root, document.value, document.value | {"items": items})
    else:
        edit.append(span, items)
    files.write(path, *edit.parts())
