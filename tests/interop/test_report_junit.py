"""The JUnit report of each command, as junitparser reads and judges it."""

import shutil
import subprocess
import sys

import pytest
from junitparser import JUnitXml

from support import DATA, report

AWKWARD = "A <fox> & \x1b[31m]]>"


@pytest.fixture(autouse=True)
def _runs(cli):
    scores = {prompt: {"quality": 4} for prompt in [AWKWARD, *(f"case {n}" for n in range(11))]}
    report("old.json", {"small": scores})
    report("new.json", {"small": scores | {AWKWARD: {"quality": 1}, "case 0": None}})
    cli("dataset from-bench old.json -o golden.json")


def test_failures_errors_and_passes_are_told_apart(cli):
    cli("check golden.json new.json --junit junit.xml")
    xml = JUnitXml.fromfile("junit.xml")
    cases = [test for suite in xml for test in suite if test.classname == "goldframe.check.cases"]
    assert [[type(result).__name__ for result in test.result] for test in cases] == [["Failure"], ["Error"], *[[]] * 10]
    assert cases[0].name.startswith(r"A <fox> & \x1b[31m]]>")
    assert "timed out" in cases[1].result[0].message
    written = (xml.tests, xml.failures, xml.errors, xml.skipped)
    xml.update_statistics()
    assert written == (xml.tests, xml.failures, xml.errors, xml.skipped)


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("check golden.json old.json", 0),
        ("check golden.json new.json", 1),
        ("check golden.json new.json --tolerance 3 --allow-missing", 0),
        ("compare old.json new.json", 1),
        ("compare old.json new.json --allow-missing", 0),
    ],
)
def test_the_reader_reaches_the_commands_verdict(cli, line, code):
    assert (cli(line, "--junit", "junit.xml").code, verified()) == (code, code)


def test_a_workflows_cases_are_tests(cli, monkeypatch):
    monkeypatch.chdir(shutil.copytree(DATA / "blog", "blog"))
    ran = cli("workflow test blog --cached --json --junit junit.xml")
    tests = [test for suite in JUnitXml.fromfile("junit.xml") for test in suite if test.classname.endswith(".cases")]
    assert {test.name: test.is_passed for test in tests} == {
        case["datasetName"]: case["verdict"] != "fail" for case in ran.json["cases"]
    }
    assert tests
    assert verified() == ran.code


def verified():
    done = subprocess.run([sys.executable, "-m", "junitparser", "verify", "junit.xml"], capture_output=True)
    assert done.stderr == b""
    return done.returncode
