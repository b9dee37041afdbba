"""The package works outside the checkout, however it was installed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import DATA, ROOT
from test_docs import BLOCK, shell_commands


def installed(requirement):
    """Runs shell lines in an empty folder, with nothing but the package in their environment."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", "env/bin/python", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, "--constraint", ROOT / "constraints.txt", requirement], check=True)
    environment = {"PATH": f"{Path('env/bin').resolve()}{os.pathsep}/usr/bin{os.pathsep}/bin"}
    Path("empty").mkdir()
    return lambda line: subprocess.run(line, shell=True, cwd="empty", env=environment, capture_output=True, text=True)


@pytest.fixture(params=["wheel", "git"])
def shell(request):
    if request.param == "git":
        return installed(f"git+{ROOT.as_uri()}")
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", "dist", ROOT], check=True)
    return installed(next(Path("dist").resolve().glob("*.whl")))


def test_the_readme_and_the_main_job_run(shell):
    shutil.copytree(DATA, "empty/data")
    blocks = [
        block for language, block, _ in BLOCK.findall((ROOT / "README.md").read_text("utf-8")) if language == "sh"
    ]
    for block in blocks:
        lines = [f"{{ {line}\n}}; test $? = {int(line.endswith('# exits 1'))}" for line in shell_commands(block)]
        ran = shell(" && ".join(f"{{ {line}; }}" for line in lines))
        assert ran.returncode == 0, ran.stderr
    Path("empty/pipelines").mkdir()
    for name in ("golden", "nightly"):
        shutil.copy(ROOT / f"pipelines/{name}.yaml", "empty/pipelines")
        assert shell(f"goldframe run pipelines/{name}.yaml").returncode == 0
    for line, extra in (("convert golden.json -o g.xlsx", "xlsx"), ("snapshot golden.json -o s --scheduler x", "dask")):
        ran = shell(f"goldframe {line}")
        assert ran.returncode == 2
        assert f'pip install ".[{extra}]"' in ran.stderr
