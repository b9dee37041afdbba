import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from goldframe import OutputError
from goldframe.io import files

KINDS = ("dataset", "query", "report", "rejects")


@pytest.mark.parametrize("kind", KINDS)
def test_a_persons_file_is_replaced_only_by_force_and_keeps_its_mode(kind):
    (path := Path("notes.md")).write_text("# goldframe notes\n")
    path.chmod(0o640)
    with pytest.raises(OutputError, match="another file" if kind == "rejects" else "--force"):
        files.write_output(path, b"new", kind=kind)
    assert (path.read_text(), [each.name for each in Path().iterdir()]) == ("# goldframe notes\n", ["notes.md"])
    files.write_output(path, b"new", kind=kind, force=True)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o640)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("old", [b"", b"new"])
def test_an_empty_or_equal_file_is_replaced(kind, old):
    Path("out").write_bytes(old)
    files.write_output("out", b"new", kind=kind)
    assert Path("out").read_bytes() == b"new"


def test_a_query_result_is_replaced_until_it_is_edited_or_copied():
    files.write_output("a.csv", b"n\n1\n", kind="query")
    files.write_output("a.csv", b"n\n2\n", kind="query")
    shutil.copyfile("a.csv", "copy.csv")
    assert Path("a.csv").read_bytes() == b"n\n2\n"
    Path("a.csv").write_bytes(b"n\n3\n")
    for path in ("a.csv", "copy.csv"):
        with pytest.raises(OutputError, match="--force"):
            files.write_output(path, b"n\n4\n", kind="query")


def test_one_kind_of_output_does_not_replace_another():
    files.write_output("golden.json", files.sealed(files.SEAL.encode()))
    with pytest.raises(OutputError):
        files.write_output("golden.json", b"[]", kind="query")


@pytest.mark.parametrize(
    "old",
    [
        "## ❌ goldframe check: Failed\n\n3 cases fell.\n",
        "## goldframe dataset diff\r\n\r\n1 added.\r\n",
        '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="goldframe check" tests="1"/>\n',
        '<!doctype html>\n<html><style>a{}</style><p class="subject"><b>goldframe check</b>',
    ],
)
def test_a_report_is_known_by_its_content(old):
    Path("report").write_bytes(old.encode())
    files.write_output("report", b"new", kind="report")
    assert Path("report").read_bytes() == b"new"


@pytest.mark.parametrize("text", ["## goldframe notes\n\nMine.\n", "# Ours\n\n## ✅ goldframe check: Passed\n"])
def test_a_page_about_goldframe_is_no_report(text):
    Path("README.md").write_text(text)
    with pytest.raises(OutputError):
        files.write_output("README.md", b"new", kind="report")


def test_devices_are_written_through(capfd):
    files.write_output(os.devnull, b"gone")
    files.write_output("/dev/stdout", b"one ")
    files.write_output("/dev/stdout", b"two")
    assert capfd.readouterr().out == "one two"


def test_no_file_of_several_is_written_when_one_is_refused():
    Path("b").write_text("mine")
    with pytest.raises(OutputError), files.writing_outputs(["a", "b"]) as (first, second):  # noqa: PT012
        first.write_text("new")
        second.write_text("new")
    assert [each.name for each in Path().iterdir()] == ["b"]


def test_sigterm_between_two_renames_waits_for_the_second():
    script = """
import os, signal, time, polars
from goldframe.io import files
rename = os.replace
os.replace = lambda *paths: (rename(*paths), os.kill(os.getpid(), signal.SIGTERM), time.sleep(0.05))
with files.writing_outputs(["a", "b"]) as temporaries:
    for temporary in temporaries:
        temporary.write_text("new")
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -signal.SIGTERM
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"a": "new", "b": "new"}
