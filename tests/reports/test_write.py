from pathlib import Path

import pytest

from support import report


@pytest.fixture(autouse=True)
def _runs():
    for path, score in (("old.json", 4.0), ("runs/new.json", 2.0)):
        report(path, {"small": {f"prompt {n}": {"quality": score + n % 3 / 10} for n in range(12)}})


def test_earlier_reports_are_replaced_freely_and_come_out_the_same(cli):
    line = "compare old.json runs --junit out/r.xml --markdown out/r.md --html out/r.html"
    assert cli(line).code == 1
    first = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert cli(line).code == 1
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == first
    assert len(first) == 3


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--html old.json", "is an input"),
        ("--markdown runs/new.json", "is an input"),
        ("--html out --junit ./out", "both name"),
        ("--markdown other.json", "not written by this command"),
        ("--html runs", "is a folder"),
    ],
)
def test_a_report_never_replaces_an_input_or_another_report(cli, options, complaint):
    Path("other.json").write_text("[]")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    ran = cli(f"compare old.json runs {options}")
    assert ran.code == 2
    assert complaint in ran.err
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


@pytest.mark.parametrize("option", ["--html", "--markdown", "--junit"])
def test_a_persons_file_is_replaced_only_by_force(cli, option):
    Path("README.md").write_text("# My project\n")
    assert (cli(f"compare old.json runs {option} README.md").code, Path("README.md").read_text()) == (
        2,
        "# My project\n",
    )
    assert cli(f"compare old.json runs {option} README.md --force").code == 1
    assert "goldframe" in Path("README.md").read_text()


@pytest.mark.parametrize("option", ["--html", "--markdown", "--junit"])
def test_a_copy_of_an_earlier_report_is_replaced_as_in_a_fresh_checkout(cli, option):
    cli(f"compare old.json old.json {option} first")
    Path("copy").write_bytes(Path("first").read_bytes())
    assert cli(f"compare old.json runs {option} copy").code == 1
    assert Path("copy").read_bytes() != Path("first").read_bytes()
