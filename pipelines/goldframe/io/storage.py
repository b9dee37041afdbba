"""Lists, reads, writes and removes files, on a disk or under an ``s3://`` prefix."""

import os
import re
import shutil
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from goldframe.errors import OutputError, SourceError, UsageError
from goldframe.io import dependencies, files
from goldframe.io.files import Buffer

T = TypeVar("T")
R = TypeVar("R")

# A name, its size (None for a folder), and when it last changed, in nanoseconds.
Entry = tuple[str, int | None, int]

_SCHEME = "s3://"
_REQUESTS_AT_ONCE = 32
_BLOCK = 1 << 24
_SMALL = 1 << 16
_FOR_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def is_remote(path: str) -> bool:
    return path.startswith(_SCHEME)


def normalised(path: str) -> str:
    if re.match(r"[a-zA-Z]\w+://", path) and not is_remote(path):
        raise UsageError(f"{path}: goldframe works with local paths and s3:// only. Use a copy on a disk or on S3.")
    return path.rstrip("/") if is_remote(path) else os.path.normpath(path).replace(os.sep, "/")


def key(path: str) -> str:
    """A remote path as PyArrow takes it."""
    return path.removeprefix(_SCHEME)


def s3() -> Any:
    """The PyArrow file system for the AWS variables as they are now."""
    dependencies.unrepeatable()
    return _s3(tuple(sorted(item for item in os.environ.items() if item[0].startswith("AWS_"))))


def s3_endpoint() -> str | None:
    """The address of an S3 server other than Amazon's, if the AWS variables name one."""
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")


@cache
def _s3(variables: tuple[tuple[str, str], ...]) -> Any:
    from pyarrow.fs import S3FileSystem

    given = dict(variables)
    return S3FileSystem(
        endpoint_override=s3_endpoint(),
        region=given.get("AWS_REGION") or given.get("AWS_DEFAULT_REGION"),
        allow_delayed_open=True,
    )


def entry(path: str) -> Entry | None:
    """What is at a path, if anything."""
    with _reading(path), suppress(FileNotFoundError, NotADirectoryError):
        if not is_remote(path):
            return (path, None, 0) if Path(path).is_dir() else _file_entry(path, Path(path).stat())
        info = s3().get_file_info(key(path))
        return None if info.type.name == "NotFound" else (path, info.size, info.mtime_ns or 0)
    return None


def entries(folder: str) -> Iterator[Entry]:
    """What a folder holds, in no order. One that is not there holds nothing."""
    with _reading(folder), suppress(FileNotFoundError, NotADirectoryError):
        if is_remote(folder):
            from pyarrow.fs import FileSelector

            for info in s3().get_file_info(FileSelector(key(folder), allow_not_found=True)):
                yield info.base_name, info.size, info.mtime_ns or 0
            return
        with os.scandir(folder) as found:
            for each in found:
                try:
                    if each.is_file():
                        yield _file_entry(each.name, each.stat())
                    elif each.is_dir():
                        yield each.name, None, 0
                except FileNotFoundError:
                    continue  # Rotated away since the folder was opened.


def _file_entry(name: str, state: os.stat_result) -> Entry:
    # Copying can set the modification time back, but not the change time.
    return name, state.st_size, state.st_ctime_ns if os.name == "posix" else state.st_mtime_ns


def read(path: str) -> Buffer:
    """A file's content. A large one is mapped, so that only the parts in use take memory."""
    if not is_remote(path):
        return files.read_bytes(path)
    with _reading(path), s3().open_input_file(key(path)) as remote:
        if remote.size() <= _BLOCK:
            return bytes(remote.read())
        return files.mapped_copy(remote, path)


def read_each(paths: list[str]) -> Iterator[Buffer | SourceError]:
    """The content of each file in turn, or why it could not be had."""
    if is_remote(paths[0]):
        return concurrently(_attempt, paths)
    # A file that is named alone may be a pipe, which cannot be opened twice.
    return map(_attempt_small if len(paths) > 1 else _attempt, paths)


def _attempt(path: str) -> Buffer | SourceError:
    try:
        return read(path)
    except SourceError as error:
        return error


def _attempt_small(path: str) -> Buffer | SourceError:
    """Reads a small file without a file object, which would double the cost."""
    try:
        descriptor = os.open(path, _FOR_READING)
        try:
            if len(data := os.read(descriptor, _SMALL)) < _SMALL:
                return data
        finally:
            os.close(descriptor)
    except OSError:
        pass
    return _attempt(path)


def concurrently(request: Callable[[T], R], subjects: Iterable[T]) -> Iterator[R]:
    """As ``map``, with a limited number of requests under way at once."""
    from concurrent.futures import Future, ThreadPoolExecutor

    waiting: deque[Future[R]] = deque()
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        for subject in subjects:
            waiting.append(pool.submit(request, subject))
            if len(waiting) > _REQUESTS_AT_ONCE:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def put(path: str, data: Buffer) -> None:
    """Writes a file whole or not at all, keeping its mode. It takes no lock, so many machines may write at once."""
    with writing(path):
        if is_remote(path):
            with s3().open_output_stream(key(path), compression=None) as remote:
                remote.write(data)
            return
        temporary = Path(path).with_name(f".{uuid.uuid4().hex}.tmp")
        temporary.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary.open("xb") as file:
                with suppress(FileNotFoundError):
                    shutil.copymode(path, temporary)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def move(path: str, destination: str) -> None:
    """Makes a file appear at ``destination`` in one step. On S3 the original stays as well."""
    with writing(destination):
        if is_remote(path):
            s3().copy_file(key(path), key(destination))
        else:
            Path(destination).parent.mkdir(exist_ok=True)
            Path(path).replace(destination)


def remove(path: str) -> None:
    with writing(path), suppress(FileNotFoundError):
        s3().delete_file(key(path)) if is_remote(path) else Path(path).unlink()


def remove_folder(path: str) -> None:
    with writing(path), suppress(FileNotFoundError):
        s3().delete_dir(key(path)) if is_remote(path) else shutil.rmtree(path)


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise SourceError(f"Cannot read {path}: {_cause(path, error)}") from None


@contextmanager
def writing(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise OutputError(f"Cannot write {path}: {_cause(path, error)}") from None


def _cause(path: str, error: Exception) -> str:
    if is_remote(path):
        return f"{str(error).rstrip('.')}. Check the path, the AWS credentials, AWS_REGION and AWS_ENDPOINT_URL."
    return f"{getattr(error, 'strerror', None) or error}."
