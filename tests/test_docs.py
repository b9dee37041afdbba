"""The manual is true: its commands and examples run, and its generated pages are current."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import jsonschema
import pytest

from generated import generated
from support import DATA, ROOT, commands, read_json

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL)


def shell_commands(block):
    """A block's commands: a line, with the lines that a backslash, an open quote or a here-document adds to it."""
    command = ""
    for line in block.splitlines(keepends=True):
        command += line
        if marker := re.search(r"<<'?(\w+)", command):
            is_open = line.strip() != marker[1]
        else:
            try:
                is_open = line.endswith("\\\n") or not shlex.split(command, comments=True)
            except ValueError:
                is_open = True
        if not is_open:
            yield command.replace("\\\n", " ").strip()
            command = ""


def run_line(line, cli, monkeypatch):
    words = shlex.split(line, comments=True) if "<<" not in line else [""]
    if words[0] == "cd" and len(words) == 2:
        monkeypatch.chdir(words[1])
        return 0, ""
    if words[0] == "goldframe" and not {"|", ">", ">>", "&&", "||"} & set(words):
        ran = cli("", *words[1:])
        return ran.code, ran.err + ran.out
    ran = subprocess.run(["bash", "-c", line], capture_output=True, text=True, check=False)
    return ran.returncode, ran.stderr + ran.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_print_what_is_shown(page, cli, monkeypatch, on_path, capsys):
    shutil.copytree(DATA, "data")
    Path("pipelines").mkdir()
    for pipeline in (ROOT / "pipelines").glob("*.yaml"):
        shutil.copy(pipeline, "pipelines")
    text, namespace = page.read_text(encoding="utf-8"), {}
    for language, block, shown in BLOCK.findall(text):
        printed = ""
        if language == "python":
            capsys.readouterr()
            exec(compile(block, page.name, "exec"), namespace)
            printed = capsys.readouterr().out
        elif language == "sh":
            for line in shell_commands(block):
                code, output = run_line(line, cli, monkeypatch)
                assert code == (1 if line.endswith("# exits 1") else 0), f"{line}\n{output}"
                printed += output
        for line in filter(lambda line: line not in ("", "..."), map(str.strip, shown.splitlines())):
            assert line in printed
            printed = printed.partition(line)[2]
    for link in re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", text):
        assert (page.parent / link).exists(), link


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_generated_files_are_current():
    stale = [path for path, text in generated().items() if (ROOT / path).read_text(encoding="utf-8") != text]
    assert stale == [], "run `make generated`"


def test_the_dataset_schema_accepts_a_golden_set(cli):
    cli("dataset from-bench -o g.json", DATA / "reports/baseline.json")
    schema = read_json(ROOT / "schemas/dataset.schema.json")
    jsonschema.validate(read_json("g.json"), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"type": "vidoe", "items": []}, schema)


def test_every_help_has_an_example_that_parses(cli):
    for name, command in commands():
        example = cli(f"{name} --help").out.partition("Example:")[2].strip()
        assert example.startswith(f"goldframe {name}")
        command.make_context(name, shlex.split(example)[1 + len(name.split()) :])
