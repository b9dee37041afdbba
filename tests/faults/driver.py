"""Runs commands under each kind of fault, and prints what they left. A fork per trial spares the imports.

Usage: driver.py FOLDER, with a JSON list of command lines on stdin, of which the last is put at risk.
A kill is tried before a few of its changes to the disk, or before each with EVERY_KILL=1.
"""

import ctypes
import importlib
import itertools
import json
import os
import re
import resource
import shlex
import shutil
import signal
import sys
from pathlib import Path

import goldframe
from goldframe.cli.app import run
from goldframe.io.startup import own_the_process

CHANGES = {"os.rename", "os.remove", "os.link", "os.mkdir", "os.rmdir", "os.chmod", "ctypes.call_function"}
VARYING = re.compile(rb'\d{4}-\d\d-\d\dT[\d:.]+|(?<=TimeMs: )[\d.]+|(?<=_ms": )[\d.]+|(?<=seconds": )[\d.]+|xxh3:\w+')


def killed_at(count):
    def hook(event, arguments):
        nonlocal count
        if event in CHANGES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            count -= 1
            if count < 0:
                os.kill(os.getpid(), signal.SIGKILL)

    return lambda: sys.addaudithook(hook)


def full_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8))


def read_only():
    for folder in (Path(), *filter(Path.is_dir, Path().rglob("*"))):
        folder.chmod(0o555)
    if os.geteuid() == 0:
        # Root ignores modes until it gives up its capabilities.
        assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()) == 0


def start(line, fault=None):
    if child := os.fork():
        return child
    code = 99
    try:
        sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
        if fault:
            fault()
        code = run(shlex.split(line))
    finally:
        os._exit(code)


def wait(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def contents():
    """What the visible files hold. A snapshot is one entry, since it must change as a whole."""
    found = {}
    for path in sorted(Path().rglob("*")):
        if path.is_file() and not any(part[0] in "._" for part in path.parts):
            is_snapshot = path.parts[0] == "snapshot"
            key = "snapshot" if is_snapshot else str(path)
            content = path.name if is_snapshot else VARYING.sub(b"", path.read_bytes()).decode("latin-1")
            found[key] = found.get(key, "") + content
    return found


def trials(base, lines):
    *setup, line = lines

    def reset(source):
        os.chdir(base.parent)
        shutil.rmtree("trial", ignore_errors=True)
        shutil.copytree(source, "trial")
        os.chdir("trial")

    def outcome(fault, codes):
        for folder in (Path(), *filter(Path.is_dir, Path().rglob("*"))):
            folder.chmod(0o755)
        left = contents()
        mixed = [key for key in left | old if left.get(key) not in (old.get(key), new.get(key))]
        if left != new:
            wait(start(line))
        return {"fault": fault, "codes": codes, "mixed": mixed, "recovered": contents() == new}

    reset(base)
    assert [wait(start(each)) for each in setup] == [0] * len(setup), setup
    shutil.rmtree(ready := base.with_name("ready"), ignore_errors=True)
    shutil.copytree(".", ready)
    old = contents()
    assert wait(start(line)) == 0, line
    new = contents()
    assert new != old, line
    for fault in (full_disk, read_only):
        reset(ready)
        yield outcome(fault.__name__, [wait(start(line, fault))])
    reset(ready)
    yield outcome("second_writer", sorted(map(wait, [start(line), start(line)])))
    for count in itertools.count() if os.environ.get("EVERY_KILL") else (3**power + 2 for power in itertools.count()):
        reset(ready)
        if wait(start(line, killed_at(count))) == 0:
            return
        yield outcome("kill", [count])


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    own_the_process()
    for module in ("goldframe.loading.batches", "filelock"):
        importlib.import_module(module)
    for name in goldframe.__all__:
        getattr(goldframe, name)
    folder = Path(sys.argv[1]).resolve()
    print(json.dumps(list(trials(folder, json.load(sys.stdin)))))
