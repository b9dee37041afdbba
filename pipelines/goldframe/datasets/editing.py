"""Opens an evaly dataset to be edited in place."""

from typing import Any

from goldframe import files
from goldframe.errors import SourceError
from goldframe.formats.document import Document
from goldframe.formats.evaly.kinds import container_of
from goldframe.jsonedit import JsonEdit
from goldframe.need import Need
from goldframe.sources import find_files, read
from goldframe.tables import Header, Tables


def read_editable(path: str, need: Need) -> Tables:
    if find_files(path) != [path]:
        raise SourceError(f"{path} is not a file. Name one dataset file.")
    tables = read(path, need, {})
    header = tables.header
    if header.holds != "cases":
        raise SourceError(f"{path} is a report ({header.format}), not a dataset. `dataset from-bench` makes one of it.")
    if header.format != "evaly":
        raise SourceError(
            f"{path} is a {header.format} file, and only evaly datasets are edited in place. See `convert`."
        )
    return tables


def append_items(path: str, header: Header, items: list[dict[str, Any]]) -> None:
    """Appends where the readers read: to the array, else to the first of ``items``, ``prompts`` and ``inputs``."""
    document = Document(path)
    container = None if isinstance(header.record, list) else container_of(header.record)
    if document.syntax == "yaml":
        from goldframe import yamltext

        text = str(document.data, "utf-8")
        for item in items:
            text = yamltext.appended(text, path, container, item)
        files.write(path, text.encode())
        return
    edit = JsonEdit(document.data)
    span = edit.root if container is None else edit.members(edit.root).get(container)
    if span is None:
        edit.set(edit.root, {"items": items})
    else:
        edit.append(span, items)
    files.write(path, *edit.parts())
