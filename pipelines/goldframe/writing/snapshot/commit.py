"""Claims a snapshot's folder, and makes the staged files its content in one step."""

import ctypes
import os
import re
import shutil
import sys
import threading
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from goldframe.errors import GoldframeError, OutputError
from goldframe.io import conditional, files, storage
from goldframe.loading.snapshot import manifest as manifests
from goldframe.loading.snapshot.manifest import INVENTORY, NAME, SPANS, STAGING, TABLES, File, Manifest
from goldframe.loading.snapshot.read import verify_files
from goldframe.writing.snapshot.inventory import MARKS
from goldframe.writing.snapshot.staging import Staging

_FOLDERS = (*TABLES, INVENTORY, SPANS)
_OUR_FILE = re.compile(r"[0-9a-f]{32}\.parquet")
_LEASES = ".goldframe-writers"
_LEASE_SECONDS = 10.0


@dataclass(frozen=True)
class Claim:
    """A writer's turn at a snapshot. On S3, ``version`` is the manifest's ETag when the turn began."""

    folder: str
    version: str | None = None

    def is_overtaken(self) -> bool:
        """Whether another writer has committed since."""
        return storage.is_remote(self.folder) and conditional.version_of(f"{self.folder}/{NAME}") != self.version


class OvertakenError(OutputError):
    """A writer stalled past its lease, and another committed first."""

    def __init__(self, folder: str) -> None:
        super().__init__(
            f"Another writer changed {folder} while this run was stalled, so this run lost the race and added nothing. "
            "The snapshot is whole. Run the command again."
        )


@contextmanager
def claimed(folder: str) -> Iterator[Claim]:
    """Keeps other writers of the snapshot waiting."""
    if storage.is_remote(folder):
        with _leased(folder):
            yield Claim(folder, conditional.version_of(f"{folder}/{NAME}"))
    else:
        with files.locked(folder):
            yield Claim(folder)


def previous(folder: str, force: bool) -> Manifest | None:
    """The snapshot to be brought up to date. Raises if the folder holds anything else, unless forced."""
    found = storage.entry(folder)
    if found and found[1] is not None:
        raise OutputError(f"{folder} is a file, and a snapshot is a folder. Choose another output.")
    if not manifests.is_snapshot(folder):
        if not force and any(not name.startswith(".") for name, _, _ in storage.entries(folder)):
            raise OutputError(
                f"{folder} is not empty and is not a snapshot. Choose another output, or pass --force to write there."
            )
        return None
    try:
        manifest = manifests.read(folder)
        if manifest:
            verify_files(folder, list(manifest.listed()))
    except manifests.DamagedError:
        if not force:
            raise
        return None
    return manifest


def commit(claim: Claim, staging: Staging, old: Manifest | None, manifest: Manifest, marks: File | None) -> None:
    """Makes ``manifest`` the snapshot.

    Where the system can exchange two folders, even a reader that only globs sees the old files or the new.
    Elsewhere the new files appear, then the manifest, and then the old files go.
    """
    folder = claim.folder
    with storage.writing(folder), _shadow_of(folder) as shadow:
        is_exchanged = shadow and manifest != old and _fill(shadow, Path(folder))
        _apply(replace(claim, folder=str(shadow)) if is_exchanged else claim, staging, old, manifest, marks)
        if shadow and is_exchanged:
            _exchange(shadow, Path(folder))
        with suppress(OutputError):  # The run has succeeded, and the next one clears what is left.
            storage.remove_folder(f"{folder}/{STAGING}")


def strays(folder: str, manifest: Manifest) -> list[str]:
    """The files in a snapshot's folders that look like its own, and that ``manifest`` does not list."""
    present = {(table, name) for table in _FOLDERS for name, _, _ in storage.entries(f"{folder}/{table}")}
    unlisted = present - {(table, file.name) for table, file in manifest.listed()}
    return [f"{folder}/{table}/{name}" for table, name in unlisted if _OUR_FILE.fullmatch(name)]


def _apply(claim: Claim, staging: Staging, old: Manifest | None, manifest: Manifest, marks: File | None) -> None:
    folder, is_remote = claim.folder, storage.is_remote(claim.folder)
    # A stalled writer may still commit the files that it has put in place, until a new manifest rules that out.
    doomed = [] if is_remote and manifest == old else strays(folder, manifest)
    added = set(manifest.listed()) - set(old.listed() if old else ())
    moves = {f"{folder}/{table}/{file.name}": file for table, file in added}
    moves |= {f"{folder}/{MARKS}": marks} if marks else {}
    try:
        list(storage.concurrently(lambda path: storage.move(staging.path(moves[path]), path), moves))
        if manifest != old and not is_remote:
            storage.put(f"{folder}/{NAME}", manifests.encode(manifest))
        elif manifest != old and not conditional.put_if_unchanged(
            f"{folder}/{NAME}", manifests.encode(manifest), claim.version
        ):
            raise OvertakenError(folder)
    except OutputError:
        _withdraw(claim, moves)
        raise
    list(storage.concurrently(storage.remove, doomed))


def _withdraw(claim: Claim, paths: Collection[str]) -> None:
    """Removes what an overtaken writer put in place, which a program that globs would take for data."""
    with suppress(GoldframeError):
        if claim.is_overtaken() and (winner := manifests.read(claim.folder)):
            list(storage.concurrently(storage.remove, set(paths) & set(strays(claim.folder, winner))))


@contextmanager
def _shadow_of(folder: str) -> Iterator[Path | None]:
    """Yields the path beside the folder at which its next version is built, after clearing a killed run's."""
    if storage.is_remote(folder):
        yield None
        return
    shadow = Path(folder).with_name(f".{Path(folder).name}.goldframe-next")
    shutil.rmtree(shadow, ignore_errors=True)
    try:
        yield shadow
    finally:
        shutil.rmtree(shadow, ignore_errors=True)


def _fill(shadow: Path, folder: Path) -> bool:
    """Makes a copy of hard links, to be changed out of sight. False where it could not take the folder's place."""
    has_other_folders = any(entry.is_dir() and entry.name not in (*_FOLDERS, STAGING) for entry in folder.iterdir())
    if has_other_folders or Path.cwd().is_relative_to(folder):
        return False
    try:
        shutil.copytree(folder, shadow, symlinks=True, copy_function=os.link, ignore=shutil.ignore_patterns(STAGING))
        # Network file systems have no exchange, and a mount point cannot be linked out of.
        trials = shadow / STAGING, folder / STAGING / "trial"
        for trial in trials:
            trial.mkdir(exist_ok=True)
        _exchange(*trials)
        trials[0].rmdir()
    except (OSError, AttributeError):
        return False
    return True


def _exchange(one: Path, other: Path) -> None:
    if sys.platform == "win32":
        raise OSError("Windows cannot exchange two folders")
    library, at_cwd, swap = ctypes.CDLL(None, use_errno=True), -100, 2
    if sys.platform == "darwin":
        failed = library.renamex_np(bytes(one), bytes(other), swap)
    else:
        failed = library.renameat2(at_cwd, bytes(one), at_cwd, bytes(other), swap)
    if failed:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextmanager
def _leased(folder: str) -> Iterator[None]:
    """Has writers on S3 take turns, so that none works in vain. Safety comes from the conditional write alone.

    Each keeps an object of its own fresh, and goes on only if it sees no other fresh one.
    """
    leases, name = f"{folder}/{_LEASES}", uuid.uuid4().hex
    while True:
        storage.put(f"{leases}/{name}", b"")
        times = {other: changed for other, _, changed in storage.entries(leases)}
        now = times.pop(name, 0)  # By the server's clock.
        if now and all(now - changed > _LEASE_SECONDS * 1e9 for changed in times.values()):
            break
        storage.remove(f"{leases}/{name}")
        time.sleep(0.2 + uuid.uuid4().int % 800 / 1000)
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(_LEASE_SECONDS / 5):
            with suppress(OutputError):
                storage.put(f"{leases}/{name}", b"")

    renewing = threading.Thread(target=renew, daemon=True)
    renewing.start()
    try:
        yield
    finally:
        ended.set()
        renewing.join()
        for lease in (*times, name):
            storage.remove(f"{leases}/{lease}")
