import os
import subprocess
import sys

import yaml

import goldframe
from support import DATA, GOLDFRAME


def test_version(cli):
    assert cli("--version").out == f"goldframe {goldframe.__version__}\n"


def test_completion(on_path):
    asked = {"_GOLDFRAME_COMPLETE": "complete_bash", "COMP_WORDS": "goldframe dataset fr", "COMP_CWORD": "2"}
    assert (
        subprocess.run(["goldframe"], env=os.environ | asked, capture_output=True, text=True).stdout == "from-bench\n"
    )


def imported(*arguments):
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", *GOLDFRAME[1:], *arguments], capture_output=True, text=True
    )
    assert ran.returncode == 0
    return {line.rpartition("|")[2].strip().rpartition(".")[0] for line in ran.stderr.splitlines()}


def test_light_commands_import_nothing_heavy():
    heavy = {"polars", "pandera", "duckdb", "numpy", "pandas", "pyarrow", "httpx"}
    assert imported("--help") & heavy == imported("dataset", "create", "-n", "d") & heavy == set()
    assert imported("dataset", "stats", DATA / "reports/baseline.json") & heavy == {"polars", "pandera", "duckdb"}


def test_the_pre_commit_hook_names_a_real_command(cli):
    (hook,) = yaml.safe_load((DATA.parent / ".pre-commit-hooks.yaml").read_text())
    cli("dataset from-bench -o golden.json", DATA / "reports/baseline.json")
    assert cli(hook["entry"].removeprefix("goldframe "), "golden.json").code == 0
