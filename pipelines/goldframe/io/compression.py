"""Reads gzip and Zstandard files, up to a limit on how far they expand."""

import io
import mmap
import re
import tempfile
import zlib
from collections.abc import Iterator

from goldframe.errors import SourceError
from goldframe.io.files import Buffer

SUFFIXES = (".gz", ".zst")
# A file may expand to this size, or by this factor if that is more. Real logs and tables shrink by 5 to 50 times.
ALLOWED_BYTES = 1 << 28
ALLOWED_FACTOR = 200

_BLOCK = 1 << 20
# Zstandard can expand by 32,000 times, and its decompressor gives all that it can of what it is fed.
_FED_BYTES = 1 << 11
# Log rotation adds a number or a date to a name, as in app.jsonl.1 and app.jsonl-20260609.
_ROTATED = re.compile(r"(\.(?:jsonl|ndjson))[.-][\d_.-]*\d$", re.IGNORECASE)


def is_compressed(name: str) -> bool:
    return name[-4:].lower().endswith(SUFFIXES)


def plain_name(name: str) -> str:
    """Returns a file's name without what compression and log rotation added: ``app.jsonl`` for ``app.jsonl.2.gz``."""
    if is_compressed(name):
        name = name.rpartition(".")[0]
    return _ROTATED.sub(r"\1", name) if name[-1:].isdigit() else name


def expanded(data: Buffer, name: str) -> Buffer:
    """Returns the content of a file, decompressed if its name says so. Much is mapped from a temporary file."""
    if not is_compressed(name):
        return data
    limit = max(ALLOWED_BYTES, ALLOWED_FACTOR * len(data))
    try:
        with tempfile.SpooledTemporaryFile(_BLOCK) as file:
            for block in _blocks(memoryview(data), name):
                file.write(block)
                if file.tell() > limit:
                    raise SourceError(
                        f"{name} expands to more than {ALLOWED_BYTES >> 20} MiB and more than {ALLOWED_FACTOR} times "
                        "its size, the limit for a compressed file. If you trust it, unpack it first."
                    )
            size = file.tell()
            file.seek(0, io.SEEK_SET)
            return file.read() if size <= _BLOCK else memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except OSError as error:
        raise SourceError(f"Cannot unpack {name} into {tempfile.gettempdir()}: {error.strerror}.") from None


def _blocks(data: memoryview, name: str) -> Iterator[bytes]:
    """Yields the content of each member in turn. The stream readers would take a Zstandard file cut short as whole."""
    import zstandard

    is_gzip = name.lower().endswith(".gz")
    start = 0
    try:
        while start < len(data):
            member = zlib.decompressobj(wbits=31) if is_gzip else zstandard.ZstdDecompressor().decompressobj()
            while not member.eof:
                if not (fed := data[start : start + _FED_BYTES]):
                    raise SourceError(f"{name}: the compressed data ends early. The file may have been cut short.")
                yield member.decompress(fed)
                start += len(fed) - len(member.unused_data)
    except (zlib.error, zstandard.ZstdError):
        kind = "gzip" if is_gzip else "Zstandard"
        raise SourceError(f"{name}: this is not {kind} data, or it is damaged. If it is plain, rename it.") from None
