import shutil

import pytest

import goldframe
from goldframe.operations.workflows.project import Project, find_workflow
from goldframe.operations.workflows.store import read_folder
from output_project import DATASETS, folder_text, write_cases

SINGLE = "# Why.\nname: '007' # the agent\ninput:\n  # The topic.\n  topic: |\n    a\n\n    b\n  n: 012\n"
KEYED = "# Why.\n'007': # the agent\n  input:\n    # The topic.\n    topic: |\n      a\n\n      b\n    n: 012\n"


def records():
    cases = read_folder(find_workflow("blog", Project.at(None)).datasets).cases
    return sorted((case.name, repr({k: v for k, v in case.record.items() if k != "name"})) for case in cases)


@pytest.mark.parametrize(("bom", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_case_goes_there_and_back_with_its_comments(cli, bom, newline):
    single, keyed = (bom + text.replace("\n", newline) for text in (SINGLE, KEYED))
    write_cases(bond=single)
    assert cli("workflow dataset migrate blog --shape keyed").code == 0
    assert folder_text() == {"bond.yml": keyed}
    assert cli("workflow dataset migrate blog --shape keyed --json").json["unchanged"] == 1
    cli("workflow dataset migrate blog --shape single")
    assert folder_text() == {"bond.yml": single}


def test_a_file_of_several_cases_is_split(cli):
    write_cases(
        all="# A.\na:\n  input: &in {n: 1}\n  # Of a.\n\n# B.\nb/c:\n  input: *in # same\nd: {name: e, input: {}}\n"
    )
    cli("workflow dataset migrate blog --shape single")
    assert folder_text() == {
        "a.yml": "# A.\nname: a\ninput: &in {n: 1}\n# Of a.\n",
        "b_c.yml": "# B.\n# same\nname: b/c\ninput:\n  'n': 1\n",
        "e.yml": "name: e\ninput: {}\n",
    }


def test_an_interrupted_split_is_finished_by_the_next(cli):
    write_cases(all="a:\n  input: {n: 1}\nb:\n  input: {}\n", a="name: a\ninput: {n: 1}\n")
    assert cli("workflow dataset migrate blog --shape single").code == 0
    assert list(folder_text()) == ["a.yml", "b.yml"]


def test_a_file_that_is_edited_meanwhile_is_left_alone(cli, monkeypatch):
    edited = "a:\n  input: {}\nb:\n  input: {}  # later\n"
    write_cases(all=edited.replace("  # later", ""))
    monkeypatch.setattr("goldframe.operations.workflows.store.names_in_use", lambda _: write_cases(all=edited) or set())
    ran = cli("workflow dataset migrate blog --shape single")
    assert (ran.code, folder_text()) == (2, {"all.yml": edited})
    assert "edited meanwhile" in ran.err


@pytest.mark.parametrize("other", ["x: [1", "name: a\ninput: {n: 2}"])
def test_nothing_changes_in_a_folder_with_a_problem(cli, other):
    write_cases(all="a:\n  input: {n: 1}\n", other=other)
    before = folder_text()
    assert (cli("workflow dataset migrate blog --shape single").code, folder_text()) == (2, before)


@pytest.mark.parametrize(("samples", "shape"), [("legacy", "keyed"), ("keyed", "single")])
def test_the_samples_keep_their_values(shared, samples, shape):
    shutil.copytree(shared / "samples/output" / samples, DATASETS, ignore=shutil.ignore_patterns("simple_alias*"))
    before = records()
    assert goldframe.migrate_cases("blog", shape=shape).unchanged == 0
    assert records() == before
