import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import goldframe
from support import DATA, GOLDFRAME, commands, write_json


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


def test_help_lists_every_command_by_job_with_its_whole_summary(cli):
    shown = " ".join(cli("--help").out.split())
    for name, command in commands():
        assert f"{name} {' '.join(command.help.partition(chr(10) * 2)[0].split())}" in shown
    assert shown.index("dataset show") < shown.index(" bench ") < shown.index(" check ")


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_an_unusable_stderr_changes_neither_the_result_nor_the_exit_code(redirection):
    Path("d.jsonl").write_text('{"input": "a"}\n{oops\n')
    line = shlex.join([*GOLDFRAME, "dataset", "show", "d.jsonl", "--rejects", "r.jsonl", "--json"])
    ran = subprocess.run(f"{line} {redirection}", shell=True, capture_output=True, text=True)
    assert (ran.returncode, json.loads(ran.stdout)["items"]) == (0, 1)


def test_users_code_gets_an_ordinary_process_and_cannot_print_into_the_json():
    write_json("d.json", ["x"])
    Path("app.py").write_text("import os\ndef answer(input):\n    os.system('echo noise')\n    return input\n")
    Path("judges.py").write_text(
        "import gc, goldframe, pandera.pandas\n"
        "@goldframe.evaluator\n"
        "def ordinary(output):\n    return gc.get_threshold()[0] < 10_000\n"
    )
    line = "bench --dataset d.json -m m --target app:answer --evaluators judges.py -o r.json --json -y"
    ran = subprocess.run([*GOLDFRAME, *line.split()], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout)
    assert "noise" in ran.stderr
    assert goldframe.load("r.json").scores["score"].to_list() == [1.0]
