import json
import os
import shlex
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from goldframe.cli.app import run
from support import SHARED

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_sessionstart():
    # A shell starts a background job with Ctrl-C ignored, and some tests send it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if os.environ.get("CI") == "true" and not SHARED.is_dir():
        raise pytest.UsageError("../shared is absent, and under CI=true the tests that read it may not be skipped.")


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COLUMNS", raising=False)


@pytest.fixture
def cli(capsys):
    """Runs a command line in this process: `cli("dataset stats --json", path)`. Only the first argument is split."""

    def invoke(line, *arguments):
        capsys.readouterr()
        code = run([*shlex.split(line), *map(str, arguments)])
        return Ran(code, *capsys.readouterr())

    return invoke


@pytest.fixture
def shared():
    """The folder of sample files that may not be copied into the project."""
    if not SHARED.is_dir():
        pytest.skip("../shared is absent")
    return SHARED


@pytest.fixture
def on_path(monkeypatch):
    """Puts this environment's `goldframe` and `python` first on the PATH."""
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
