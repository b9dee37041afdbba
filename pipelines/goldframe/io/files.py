"""Reading bytes, and writing files so that a crash or a second writer never leaves a mixture."""

import codecs
import mmap
import os
import re
import shutil
import stat
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import xxhash

from goldframe.errors import OutputError, SourceError, UsageError
from goldframe.io import dependencies
from goldframe.io.paths import StrPath

Buffer = bytes | memoryview

# An output's header holds this placeholder until `sealed` swaps in the hash of the rest.
SEAL = "xxh3:" + "-" * 32
_MAP_ABOVE = 1 << 20

_held: set[tuple[int, str]] = set()


def read_bytes(path: StrPath) -> Buffer:
    """A file's content. Large files are mapped, so that only the parts in use take memory."""
    dependencies.depends_on(path)
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - a Path costs more than reading a small file
            if os.fstat(file.fileno()).st_size > _MAP_ABOVE:
                return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            return file.read()
    except FileNotFoundError:
        raise SourceError(f"File not found: {path}") from None
    except OSError as error:
        raise SourceError(f"Cannot read {path}: {error.strerror}.") from None


def as_utf8(data: Buffer, name: str, encoding: str | None = None) -> Buffer:
    """Text as UTF-8 without a BOM. UTF-8 input is not copied: its parser checks it."""
    if encoding:
        data = as_text(data, name, encoding).encode(errors="replace")
    return memoryview(data)[3:] if data[:3] == codecs.BOM_UTF8 else data


def as_text(data: Buffer, name: str, encoding: str | None = None) -> str:
    try:
        return str(data, encoding or "utf-8-sig")
    except LookupError:
        raise UsageError(f"Unknown encoding '{encoding}'. Try utf-16, cp1252 or latin-1.") from None
    except UnicodeDecodeError as error:
        line = bytes(data[: error.start]).count(b"\n") + 1
        raise SourceError(
            f"{name}, line {line}: the text is not {encoding or 'UTF-8'}. "
            "Save it as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from None


def content_hash(data: Buffer) -> str:
    return "xxh3:" + xxhash.xxh3_128_hexdigest(data)


@contextmanager
def locked(path: StrPath) -> Iterator[None]:
    """Keeps other writers of ``path`` waiting. Makes missing folders, and may be nested."""
    if "://" in os.fspath(path):
        raise OutputError(f"Cannot write {path}: only a snapshot can go to object storage. Name a local file.")
    target = Path(os.path.realpath(path))
    holder = (threading.get_ident(), str(target))
    if holder in _held:
        yield
        return
    marker = _beside(target, "lock")
    with _reported(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        descriptor = _acquire(marker)
    _held.add(holder)
    try:
        yield
    finally:
        _held.discard(holder)
        with suppress(OSError):
            marker.unlink()
        os.close(descriptor)


def _acquire(marker: Path) -> int:
    import filelock

    while True:
        descriptor = os.open(marker, os.O_RDWR | os.O_CREAT, 0o666)
        filelock.lock_descriptor(descriptor, poll_interval=0.01)
        # The last holder removed the marker on leaving, and a lock on a removed file excludes nobody.
        if os.fstat(descriptor).st_nlink:
            return descriptor
        os.close(descriptor)


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yields a temporary path to write, which then replaces ``path`` in one step, keeping its mode and any link."""
    target = Path(os.path.realpath(path))
    if (name := os.fspath(path)) == "-" or name.endswith(("/", os.sep)):
        raise OutputError(f"Cannot write {name}: name a file.")
    with _reported(path):
        if target.exists() and not stat.S_ISREG(target.stat().st_mode):
            raise OutputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    # Under the lock the name can be fixed, so the next write clears what a killed one left.
    temporary = _beside(target, "tmp")
    with locked(path), _reported(path):
        try:
            temporary.unlink(missing_ok=True)
            temporary.touch(exist_ok=False)
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())
            temporary.replace(target)
            dependencies.wrote(path)
        finally:
            temporary.unlink(missing_ok=True)


def write(path: StrPath, *parts: Buffer) -> None:
    """Replaces a file atomically, whatever it held."""
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.writelines(parts)


def write_output(path: StrPath, data: Buffer, *, force: bool = False, inputs: Iterable[StrPath] = ()) -> None:
    """Writes a generated file, unless that would destroy an input or something that a person wrote."""
    with locked(path):
        check_output(path, data, force=force, inputs=inputs)
        write(path, data)


def check_output(path: StrPath, data: Buffer | None, *, force: bool = False, inputs: Iterable[StrPath] = ()) -> None:
    """Raises where ``write_output`` would refuse. Without ``data``, where it would refuse new, sealed content."""
    refuse_input(path, inputs)
    if force or not Path(path).is_file():
        return
    old = read_bytes(path)
    is_known = content_hash(old) in (dependencies.vouched(path), None if data is None else content_hash(data))
    if not is_known and not ((data is None or _is_sealed(data)) and _is_sealed(old)):
        raise OutputError(
            f"{path} already exists, and was edited or not written by this command. "
            "Choose another output, or pass --force to replace it."
        )


def refuse_input(path: StrPath, inputs: Iterable[StrPath]) -> None:
    for source in inputs:
        with suppress(OSError):
            if Path(path).samefile(source):
                raise OutputError(f"{path} is an input of this command. Choose another output.")


def sealed(data: bytes) -> bytes:
    """Swaps the first ``SEAL`` for a hash of the content, by which the file is later known to be unedited."""
    return data.replace(SEAL.encode(), content_hash(data).encode(), 1)


def _is_sealed(data: Buffer) -> bool:
    # Git may check a file out with other line ends, which is no edit.
    text = bytes(data).replace(b"\r\n", b"\n")
    seal = re.search(rb"xxh3:[0-9a-f]{32}", text)
    return seal is not None and content_hash(text.replace(seal[0], SEAL.encode(), 1)).encode() == seal[0]


def _beside(target: Path, suffix: str) -> Path:
    return target.with_name(f".goldframe-{xxhash.xxh3_64_hexdigest(os.fsencode(target.name))}.{suffix}")


@contextmanager
def _reported(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror or error}.") from None
