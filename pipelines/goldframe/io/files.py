"""Reading bytes, and writing files so that a crash or a second writer never leaves a mixture."""

import codecs
import io
import mmap
import os
import re
import shutil
import signal
import stat
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, BinaryIO

import xxhash

from goldframe.errors import OutputError, SourceError, UsageError
from goldframe.io import dependencies, overwrite
from goldframe.io.overwrite import OutputKind
from goldframe.io.paths import StrPath

Buffer = bytes | memoryview

# An output's header holds this placeholder until `sealed` swaps in the hash of the rest.
SEAL = "xxh3:" + "-" * 32
_MAP_ABOVE = 1 << 24
_BLOCK = 1 << 20
_STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]

_held: set[tuple[int, str]] = set()


def read_bytes(path: StrPath) -> Buffer:
    """A file's content. That of a large one is mapped, so that only the parts in use take memory."""
    dependencies.depends_on(path)
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - a Path costs more than reading a small file
            if os.fstat(file.fileno()).st_size <= _MAP_ABOVE:
                return file.read()
            # Touching a mapped file that was cut short kills the process, and rotation cuts logs short.
            return mapped_copy(file, path) if _may_be_log(file, os.fspath(path)) else _mapped(file)
    except FileNotFoundError:
        raise SourceError(f"File not found: {path}") from None
    except OSError as error:
        raise SourceError(f"Cannot read {path}: {error.strerror}.") from None


def _may_be_log(file: BinaryIO, name: str) -> bool:
    """False for Parquet and for one JSON document, which cannot be appended to."""
    if not name.endswith(".json"):
        return not name.endswith(".parquet")
    opening = file.read(_MAP_ABOVE)
    file.seek(0)
    return b"\n{" in opening


def mapped_copy(file: BinaryIO, name: StrPath) -> Buffer:
    """The rest of an open file, mapped from a temporary copy that nobody else can change."""
    try:
        with tempfile.TemporaryFile() as copy:
            if sys.platform == "linux" and isinstance(file, io.FileIO):
                while os.sendfile(copy.fileno(), file.fileno(), None, 1 << 30):
                    pass
            else:
                shutil.copyfileobj(file, copy, _BLOCK)
            copy.flush()
            return _mapped(copy) if os.fstat(copy.fileno()).st_size else b""
    except OSError as error:
        raise SourceError(
            f"Cannot copy {name} to {tempfile.gettempdir()} to read it: {error.strerror or error}. "
            "If that folder is full, name another in TMPDIR."
        ) from None


def _mapped(file: IO[bytes]) -> Buffer:
    return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def release(data: Buffer) -> None:
    """Gives back the memory of what has been read of a mapped file. It is read again if it is needed."""
    if isinstance(data, memoryview) and isinstance(data.obj, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        data.obj.madvise(mmap.MADV_DONTNEED)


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
    """The hash by which goldframe knows any content: ``xxh3:`` and 32 hex digits."""
    if len(data) <= _MAP_ABOVE:
        return "xxh3:" + xxhash.xxh3_128_hexdigest(data)
    return _hash_of(_blocks(memoryview(data)))


def file_hash(path: StrPath) -> str:
    """The ``content_hash`` of a file, read a block at a time. Raises OSError."""
    with Path(path).open("rb", buffering=0) as file:
        return _hash_of(iter(partial(file.read, _BLOCK), b""))


def _hash_of(blocks: Iterable[Buffer]) -> str:
    digest = xxhash.xxh3_128()
    for block in blocks:
        digest.update(block)
    return "xxh3:" + digest.hexdigest()


def _blocks(data: memoryview) -> Iterator[Buffer]:
    for start in range(0, len(data), _MAP_ABOVE):
        yield data[start : start + _MAP_ABOVE]
        release(data)


@contextmanager
def locked(path: StrPath) -> Iterator[None]:
    """Keeps other writers of ``path`` waiting. Makes missing folders, and may be nested."""
    _refuse_remote(path)
    target = Path(os.path.realpath(path))
    holder = (threading.get_ident(), str(target))
    if holder in _held or _is_device(path):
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


def write(path: StrPath, *parts: Buffer) -> None:
    """Replaces a file atomically, whatever it held. It is for edits in place and for goldframe's own state."""
    with writing_output(path, force=True) as temporary, temporary.open("wb") as file:
        file.writelines(parts)


def write_output(
    path: StrPath, data: Buffer, *, force: bool = False, inputs: Iterable[StrPath] = (), kind: OutputKind = "dataset"
) -> None:
    """Writes a command's output, unless that would destroy an input or something that a person wrote."""
    with writing_output(path, force=force, inputs=inputs, kind=kind) as temporary:
        temporary.write_bytes(data)


@contextmanager
def writing_output(
    path: StrPath, *, force: bool = False, inputs: Iterable[StrPath] = (), kind: OutputKind = "dataset"
) -> Iterator[Path]:
    """Yields a temporary file to fill, which then replaces the output by the rules of ``write_output``."""
    with writing_outputs([path], force=force, inputs=inputs, kind=kind) as (temporary,):
        yield temporary


@contextmanager
def writing_outputs(
    paths: Sequence[StrPath], *, force: bool = False, inputs: Iterable[StrPath] = (), kind: OutputKind = "dataset"
) -> Iterator[list[Path]]:
    """Yields a temporary file for each path. Then all take their places, keeping modes and links, or none does."""
    inputs = list(inputs)
    for path in paths:
        _check_name(path, inputs)
    on_disk = [path for path in paths if not _is_device(path)]
    if len(set(map(os.path.realpath, on_disk))) < len(on_disk):
        raise OutputError(f"Two of the outputs are one file: {', '.join(map(str, paths))}. Give each its own.")
    with ExitStack() as held:
        for path in sorted(on_disk, key=os.path.realpath):
            held.enter_context(locked(path))
        temporaries = [held.enter_context(_temporary_for(path)) for path in paths]
        with _reported(" or ".join(map(str, paths))):
            yield temporaries
        written = list(zip(paths, temporaries, strict=True))
        for path, temporary in written:
            if path in on_disk:
                _prepare(path, temporary, force, kind)
        for path, temporary in written:
            if path not in on_disk:
                _copy_to_device(temporary, path)
        with _uninterrupted():
            for path, temporary in written:
                if path in on_disk:
                    with _reported(path):
                        temporary.replace(os.path.realpath(path))
                    dependencies.wrote(path)
            held.close()


def check_output(
    path: StrPath,
    data: Buffer | None = None,
    *,
    force: bool = False,
    inputs: Iterable[StrPath] = (),
    kind: OutputKind = "dataset",
) -> None:
    """Raises where ``write_output`` would refuse, for a command to ask before costly work.

    A dataset whose ``data`` is not known yet is taken to be new and sealed.
    """
    _check_name(path, inputs)
    if not force and not _is_device(path):
        _refuse_foreign(path, kind, data)


def _check_name(path: StrPath, inputs: Iterable[StrPath]) -> None:
    name = os.fspath(path)
    _refuse_remote(name)
    if name in ("", "-") or name.endswith(("/", os.sep)):
        raise OutputError(f"Cannot write {name or repr(name)}: name a file.")
    with _reported(path):
        if Path(path).is_dir():
            raise OutputError(f"Cannot write {path}: it is a folder. Name a file.")
        if Path(path).is_file():
            refuse_input(path, inputs)


def _refuse_remote(path: StrPath) -> None:
    if "://" in os.fspath(path):
        raise OutputError(f"Cannot write {path}: only a snapshot can go to object storage. Name a local file.")


def _refuse_foreign(path: StrPath, kind: OutputKind, new: Buffer | Path | None) -> None:
    """Raises unless replacing what is at ``path`` loses nothing."""
    old = Path(path)
    with _reported(path):
        if not old.is_file() or not old.stat().st_size:
            return
        found = file_hash(old)
        if found == dependencies.vouched(path) or overwrite.is_own(old, kind, found):
            return
        if new is not None and found == (file_hash(new) if isinstance(new, Path) else content_hash(new)):
            return
        if kind == "dataset" and _is_sealed(old) and (new is None or _is_sealed(new)):
            return
    if kind == "rejects":
        raise OutputError(f"{path} already exists, and is no unedited list of rejects. Give --rejects another file.")
    raise OutputError(
        f"{path} already exists, and was edited or not written by this command. "
        "Choose another output, or pass --force to replace it."
    )


def _prepare(path: StrPath, temporary: Path, force: bool, kind: OutputKind) -> None:
    """Does all that could fail before a file is replaced."""
    with _reported(path):
        if not force:
            _refuse_foreign(path, kind, temporary)
        if kind != "dataset":
            overwrite.stamp(temporary, kind, file_hash(temporary))
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        if Path(path).exists():
            shutil.copymode(path, temporary)


@contextmanager
def _temporary_for(path: StrPath) -> Iterator[Path]:
    if _is_device(path):
        with tempfile.TemporaryDirectory(prefix="goldframe-") as folder:
            (temporary := Path(folder, "output")).touch()
            yield temporary
        return
    # Under the lock the name can be fixed, so the next write clears what a killed one left.
    target = Path(os.path.realpath(path))
    temporary = _beside(target, "tmp")
    try:
        with _reported(path):
            temporary.unlink(missing_ok=True)
            temporary.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        yield temporary
    finally:
        with suppress(OSError):
            temporary.unlink()


def _descriptor(path: StrPath) -> int | None:
    """The open file of this process that a name such as /dev/stdout stands for."""
    name = os.fspath(path)
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", name)
    return int(numbered[1]) if numbered else {"/dev/stdout": 1, "/dev/stderr": 2}.get(name)


def _is_device(path: StrPath) -> bool:
    with suppress(OSError, ValueError):
        mode = Path(path).stat().st_mode
        return _descriptor(path) is not None or not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))
    return False


def _copy_to_device(temporary: Path, path: StrPath) -> None:
    # Opened anew, a redirected stdout would be written from its start, over what the process prints.
    descriptor = _descriptor(path)
    with (
        _reported(path),
        temporary.open("rb") as content,
        Path(path).open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb") as device,
    ):
        shutil.copyfileobj(content, device)


def _raise_each(signals: list[int]) -> None:
    for number in signals:
        signal.raise_signal(number)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Puts off the signals that ask a process to stop. A mask would not do, since Polars has threads of its own."""
    caught: list[int] = []
    with ExitStack() as undo:
        undo.callback(_raise_each, caught)
        if threading.current_thread() is threading.main_thread():
            for number in _STOP_SIGNALS:
                if (handler := signal.getsignal(number)) is not None:
                    signal.signal(number, lambda received, _: caught.append(received))
                    undo.callback(signal.signal, number, handler)
        yield


def refuse_input(path: StrPath, inputs: Iterable[StrPath]) -> None:
    """Raises if an output is one of the command's inputs, under any name."""
    for source in inputs:
        with suppress(OSError):
            if Path(path).samefile(source):
                raise OutputError(f"{path} is an input of this command. Choose another output.")


def sealed(data: bytes) -> bytes:
    """Swaps the first ``SEAL`` for a hash of the content, by which the file is later known to be unedited."""
    return data.replace(SEAL.encode(), content_hash(data).encode(), 1)


def _is_sealed(content: Buffer | Path) -> bool:
    if isinstance(content, Path):
        with content.open("rb") as file:  # A seal is in a header, and a file without one may be huge.
            return b"xxh3:" in (opening := file.read(_MAP_ABOVE)) and _is_sealed(opening + file.read())
    # Git may check a file out with other line ends, which is no edit.
    text = bytes(content).replace(b"\r\n", b"\n")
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
