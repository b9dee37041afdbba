from pathlib import Path

import pytest

from output_project import DATASETS, write_cases

CASES = """
cached: {input: {}, last_output: {output: null, date: D1}, last_eval: {output: {}, date: D2}}
fresh: {input: {}}
"""


def test_the_three_forms_are_outputs(cli):
    write_cases(cases=CASES)
    path = str((DATASETS / "cases.yml").absolute())
    assert cli("workflow dataset list blog --json").json == [
        {"name": "cached", "path": path, "hasLastOutput": True, "lastOutputDate": "D1", "lastEvalDate": "D2"},
        {"name": "fresh", "path": path, "hasLastOutput": False},
    ]
    text = "cached (cached) [output: D1] [eval: D2]\nfresh (no output)\n\n2 cases in blog.\n"
    assert cli("workflow dataset list blog -f text").out == text
    table = [
        [cell.strip() for cell in line.split("│")[1:-1]] for line in cli("workflow dataset list blog").out.split("\n")
    ]
    assert [row[:4] for row in table if row] == [
        ["Name", "Output Date", "Eval Date", "Has Output"],
        ["cached", "D1", "D2", "Yes"],
        ["fresh", "-", "-", "No"],
    ]


def test_broken_files_and_cases_are_named_and_hide_no_others(cli):
    write_cases(a="x: [1", b="bad: {}\ngood: {input: {}}", c="name: old\ninput: {}", d="good: {input: {}}")
    ran = cli("workflow dataset list blog --json")
    assert (ran.code, [case["name"] for case in ran.json]) == (1, ["good", "old", "good"])
    for cause in ("a.yml, line 2", "b.yml, case bad: `input` is missing", "d.yml, case good: the name is already used"):
        assert cause in ran.err


def test_an_unknown_workflow_suggests_the_near_one(cli):
    write_cases()
    assert cli("workflow dataset list blog --json").json == []
    ran = cli("workflow dataset list blgo")
    assert ran.code == 2
    assert "Did you mean 'blog'?" in ran.err


@pytest.mark.parametrize(
    ("folder", "name"), [("workflows/blog", "blog"), ("src/workflows/llm/blog", "blog"), ("workflows/a/b", "a_b")]
)
def test_a_workflow_is_found_under_the_base_that_dotenv_names(cli, folder, name):
    datasets = Path("app", folder, "tests/datasets")
    datasets.mkdir(parents=True)
    (datasets / ".hidden.yaml").write_text("one: {input: {}}")
    Path(".env").write_text("OUTPUT_WORKFLOWS_DIR=app\n")
    assert [case["name"] for case in cli("workflow dataset list --json", name).json] == ["one"]


def test_helper_processes_keep_the_order(cli, monkeypatch):
    monkeypatch.setattr("goldframe.operations.workflows.store.MANY_FILES", 1)
    names = [f"case{number:03d}" for number in range(450)]
    write_cases(**{name: f"name: {name}\ninput: {{}}" for name in names})
    assert [case["name"] for case in cli("workflow dataset list blog --json").json] == names
