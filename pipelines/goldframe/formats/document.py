"""One file, parsed no further than recognising or reading it asks."""

import json
import re
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, Literal

import msgspec

from goldframe.errors import SourceError
from goldframe.io import compression, files, jsontext
from goldframe.io.files import Buffer
from goldframe.model.options import Reading

Syntax = Literal["json", "jsonl", "yaml", "other"]

MAX_BYTES = {"json": 1 << 33, "yaml": 1 << 28}
_HEAD_BYTES = 1 << 18
_CHUNK_BYTES = 1 << 20
_LINE_END = re.compile(rb"\n")
_ARRAY = re.compile(rb"\s*\[")
_OPENING = re.compile(rb"\s*[\[{]")
_FIRST_LINE_THEN_MORE = re.compile(rb"\s*(\{[^\r\n]*\})[ \t]*[\r\n]\s*\S")


class Document:
    """A file's content, with what has been parsed of it so far.

    Attributes:
        name: The file's name as it was given, for tables and messages.
        location: Where the file is, which differs from ``name`` under a pipeline's base folder.
        suffix: The extension that tells the syntax: ``.csv`` for ``cases.csv.gz`` too.
        reading: The user's options, some of which tell where a table's header is.
    """

    def __init__(self, name: str, data: Buffer | None = None, encoding: str | None = None) -> None:
        self.name = name
        self.location: str = name
        self.data = files.read_bytes(name) if data is None else data
        self.encoding = encoding
        self.suffix = "." + compression.plain_name(name).rpartition(".")[2].lower()
        self.head_bytes = _HEAD_BYTES
        self.reading: Reading = {}

    @property
    def map(self) -> Sequence[str]:
        """The user's ``--map``."""
        return self.reading.get("map") or ()

    @cached_property
    def path(self) -> str:
        """A local file that holds exactly ``data``, for a library that opens files itself."""
        file = Path(self.location)
        is_itself = file.suffix.lower() == self.suffix and file.is_file() and file.stat().st_size == len(self.data)
        if is_itself:
            return self.location
        copy = tempfile.NamedTemporaryFile(prefix="goldframe-", suffix=self.suffix)  # noqa: SIM115
        weakref.finalize(self, copy.close)
        copy.write(self.data)
        copy.flush()
        return copy.name

    @property
    def stem(self) -> str:
        return PurePath(compression.plain_name(self.name)).stem

    @cached_property
    def utf8(self) -> Buffer:
        return files.as_utf8(self.data, self.name, self.encoding)

    @cached_property
    def text(self) -> str:
        return files.as_text(self.data, self.name, self.encoding)

    @cached_property
    def syntax(self) -> Syntax:
        syntax = self._syntax()
        if len(self.data) > (limit := MAX_BYTES.get(syntax, len(self.data))):
            raise SourceError(
                f"{self.name} is larger than {limit >> 20:,} MiB, the limit for one {syntax.upper()} document. "
                "Divide it among the files of a folder, or use JSON Lines or Parquet."
            )
        return syntax

    def _syntax(self) -> Syntax:
        if self.suffix in (".yaml", ".yml"):
            return "yaml"
        if self.suffix in (".jsonl", ".ndjson"):
            return "json" if _ARRAY.match(self.utf8) else "jsonl"
        if self.suffix in (".csv", ".tsv", ".xlsx", ".parquet"):
            return "other"
        if self.suffix != ".json" and not _OPENING.match(self.utf8):
            return "other"
        line = _FIRST_LINE_THEN_MORE.match(self.utf8[: self.head_bytes])
        if line and _is_json(line[1]):
            return "jsonl"
        # A prompt may start with a bracket too.
        return "other" if self.suffix == ".txt" and not _is_json(bytes(self.utf8)) else "json"

    @cached_property
    def value(self) -> Any:
        """The whole of a JSON or YAML document."""
        if self.syntax == "yaml":
            from goldframe.io import yamltext

            return yamltext.load(self.text, self.name)
        return jsontext.decode(self.utf8, self.name)

    @cached_property
    def head(self) -> Any:
        """The start of the document's value, to recognise it by. JSON Lines give a list of their first rows."""
        if self.syntax == "other":
            return None
        if self.syntax == "jsonl":
            lines = bytes(self.utf8[: self.head_bytes]).splitlines()[:50]
            return list(_readable(lines))
        if self.syntax == "json" and len(self.utf8) > self.head_bytes:
            try:
                return jsontext.peek(self.utf8, self.head_bytes)
            except ValueError:
                pass  # Reading the whole names the fault.
        return self.value

    @property
    def is_all_seen(self) -> bool:
        return self.syntax not in ("json", "jsonl") or self.head_bytes >= len(self.utf8)

    def look_further(self) -> bool:
        """Makes ``head`` longer. False once it is the whole document."""
        if self.is_all_seen:
            return False
        self.head_bytes *= 64
        self.__dict__.pop("head", None)
        return True

    def refuse_packed(self) -> None:
        if bytes(self.data[:4]).startswith((b"\xd0\xcf\x11\xe0", b"PK\x03\x04", b"\x1f\x8b")):
            raise SourceError(
                f"{self.name}: this is a workbook or an archive, not text. Unpack it, or save it as CSV or xlsx."
            )

    def chunks(self, size: int = _CHUNK_BYTES) -> Iterator[bytes]:
        """Yields the text in pieces of about ``size`` bytes that end with a line."""
        data, start = self.utf8, 0
        while start < len(data):
            found = _LINE_END.search(data, start + size)
            end = found.end() if found else len(data)
            chunk = bytes(data[start:end])
            files.release(data)
            yield chunk
            start = end

    def texts(self) -> Iterator[str]:
        """The chunks, decoded."""
        for chunk in self.chunks():
            try:
                yield chunk.decode()
            except UnicodeDecodeError:
                files.as_text(self.data, self.name)  # Decoding the whole names the line.
                raise

    def members(self) -> list[tuple[str, msgspec.Raw]]:
        """The members of a JSON object, repeats included, with their values unparsed."""
        found = jsontext.decode(self.utf8, self.name, dict[jsontext.Key, msgspec.Raw])
        return [(key.name, value) for key, value in found.items()]


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _readable(lines: list[bytes]) -> Iterator[Any]:
    for line in lines:
        with suppress(ValueError):
            yield jsontext.peek(line, len(line))
