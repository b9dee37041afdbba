"""Keeps the results of paid calls on disk, so that an interrupted run can go on where it stopped."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import xxhash

from goldframe.errors import OutputError
from goldframe.io import files, jsontext

Value = TypeVar("Value")

_SYNC_SECONDS = 0.1


def key_of(*parts: Any) -> str:
    """A hash of JSON values."""
    return xxhash.xxh3_128_hexdigest(jsontext.encode(parts))


class Journal:
    """A file with a key and a value on each line. Threads may share one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._next_sync = 0.0
        self._written: set[str] = set()
        self._entries: dict[str, msgspec.Raw] = {}
        for line in bytes(files.read_bytes(path)).splitlines() if path.exists() else ():
            # A crash may have cut a line short. That call is made again.
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                key, value = msgspec.json.decode(line, type=tuple[str, msgspec.Raw])
                self._entries[key] = value

    def __len__(self) -> int:
        """The number of keys, those of this process included."""
        return len(self._entries.keys() | self._written) if self._written else len(self._entries)

    def recall(self, key: str, kind: type[Value]) -> Value | None:
        try:
            return msgspec.json.decode(self._entries[key], type=kind)
        except (KeyError, msgspec.DecodeError, UnicodeDecodeError):
            return None

    def keep(self, key: str, value: Any) -> None:
        try:
            with self._lock, self._path.open("ab") as file:
                # The line break comes first, to end whatever a crash left unfinished.
                file.write(b"\n" + jsontext.encode([key, value]))
                file.flush()
                self._written.add(key)
                # A written line outlives the process. A sync is for a power cut, and would hold up quick calls.
                if time.monotonic() >= self._next_sync:
                    os.fsync(file.fileno())
                    self._next_sync = time.monotonic() + _SYNC_SECONDS
        except OSError as error:
            raise OutputError(f"Cannot write {self._path}: {error.strerror}. Run again to resume.") from None

    def discard(self) -> None:
        self._entries.clear()
        self._written.clear()
        self._path.unlink(missing_ok=True)


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """Opens a journal under a lock. A second run of the same thing waits, rather than take the first's results."""
    with files.locked(path):
        yield Journal(path)
