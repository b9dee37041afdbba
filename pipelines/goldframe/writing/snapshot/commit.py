"""Claims a snapshot's folder, and makes the staged files its content in one step."""

import ctypes
import os
import re
import shutil
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from goldframe.errors import OutputError
from goldframe.io import files, storage
from goldframe.loading.snapshot import manifest as manifests
from goldframe.loading.snapshot.manifest import INVENTORY, NAME, STAGING, TABLES, File, Manifest
from goldframe.loading.snapshot.read import checked
from goldframe.writing.snapshot.inventory import MARKS
from goldframe.writing.snapshot.parts import staged

_FOLDERS = (*TABLES, INVENTORY)
_OUR_FILE = re.compile(r"[0-9a-f]{32}\.parquet")
_LEASES = ".goldframe-writers"
_LEASE_SECONDS = 10.0


@contextmanager
def exclusively(folder: str) -> Iterator[None]:
    """Keeps other writers of the snapshot waiting."""
    with _leased(folder) if storage.is_remote(folder) else files.locked(folder):
        yield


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
            checked(folder, list(manifest.listed()))
    except manifests.DamagedError:
        if not force:
            raise
        return None
    return manifest


def commit(folder: str, staging: str, old: Manifest | None, manifest: Manifest, marks: File | None) -> None:
    """Where the system can exchange two folders, even a reader that only globs sees the old files or the new.

    Elsewhere the new files appear, then the manifest, and then the old files go.
    """
    with storage.writing(folder), _twin_of(folder) as twin:
        is_exchanged = twin and manifest != old and _fill(twin, Path(folder))
        _apply(str(twin) if is_exchanged else folder, staging, old, manifest, marks)
        if twin and is_exchanged:
            _exchange(twin, Path(folder))
        storage.remove_folder(f"{folder}/{STAGING}")


def _apply(folder: str, staging: str, old: Manifest | None, manifest: Manifest, marks: File | None) -> None:
    present = {(table, name) for table in _FOLDERS for name, _, _ in storage.entries(f"{folder}/{table}")}
    listed = {(table, file.name): file for table, file in manifest.listed()}
    kept = set(old.listed()) if old else set()
    moves = [(file, f"{folder}/{table}/{name}") for (table, name), file in listed.items() if (table, file) not in kept]
    moves += [(marks, f"{folder}/{MARKS}")] if marks else []
    list(storage.concurrently(lambda move: storage.move(staged(staging, move[0]), move[1]), moves))
    if manifest != old:
        storage.put(f"{folder}/{NAME}", manifests.encode(manifest))
    unlisted = [f"{folder}/{table}/{name}" for table, name in present - listed.keys() if _OUR_FILE.fullmatch(name)]
    list(storage.concurrently(storage.remove, unlisted))


@contextmanager
def _twin_of(folder: str) -> Iterator[Path | None]:
    """A free name beside the folder. It is always the same, so that what a killed run left there is cleared."""
    if storage.is_remote(folder):
        yield None
        return
    twin = Path(folder).with_name(f".{Path(folder).name}.goldframe-next")
    shutil.rmtree(twin, ignore_errors=True)
    try:
        yield twin
    finally:
        shutil.rmtree(twin, ignore_errors=True)


def _fill(twin: Path, folder: Path) -> bool:
    """Makes a copy of hard links, to be changed out of sight. False where it could not take the folder's place."""
    has_other_folders = any(entry.is_dir() and entry.name not in (*_FOLDERS, STAGING) for entry in folder.iterdir())
    if has_other_folders or Path.cwd().is_relative_to(folder):
        return False
    try:
        shutil.copytree(folder, twin, symlinks=True, copy_function=os.link, ignore=shutil.ignore_patterns(STAGING))
        # Network file systems have no exchange, and a mount point cannot be linked out of.
        trials = twin / STAGING, folder / STAGING / "trial"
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
    """S3 has no lock. Each writer keeps an object of its own fresh, and goes on only if it sees no other fresh one."""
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
