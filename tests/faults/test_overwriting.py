"""No command replaces a person's file without --force."""

import shutil
from pathlib import Path

import pytest

from support import DATA, commands

RUN, LATER, BLOG = "reports/baseline.json", "reports/later.json", "blog --project blog"
# A way to run each command that writes, less its output options.
LINES = {
    "sql": f"'from cases' {RUN}",
    "bench": "--dataset golden.json -m m --command cat --score valid_json --limit 1 -y",
    "score": "run.json --score valid_json -y",
    "check": f"golden.json {LATER}",
    "compare": f"{RUN} {LATER} --model flux-pro",
    "gate": f"--report {RUN} --threshold 1",
    "history": f"{RUN} {LATER} --model flux-pro",
    "review": RUN,
    "convert": "golden.json --allow-loss",
    "snapshot": RUN,
    "dataset from-bench": RUN,
    "dataset create": "-n new",
    "dataset diff": "golden.json golden.json",
    "dataset dedupe": "golden.json",
    "dataset split": "golden.json",
    "dataset sample": "golden.json -n 2",
    "workflow test": f"{BLOG} --cached",
}
NAMES = {"output": "mine.json", "markdown": "README.md", "html": "index.html", "junit": "pom.xml"}
# The argument, where it is not the file itself, and the file.
SPECIAL = {
    "review": ("index.html", "index.html"),
    "snapshot": ("mine", "mine/manifest.json"),
    "dataset split": ("mine/{split}.json", "mine/test.json"),
}
MINE = '{"items": [{"prompt": "I wrote this myself."}]}\n'
OPTIONS = [(name, option.name) for name, command in commands() for option in command.params if option.name in NAMES]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    import goldframe

    folder = tmp_path_factory.mktemp("project") / "data"
    shutil.copytree(DATA, folder, ignore=shutil.ignore_patterns("__pycache__"))
    goldframe.from_bench(folder / RUN, folder / "golden.json")
    (folder / "run.json").write_text('[{"input": "a", "model": "m", "output": "1", "score": 1}]')
    return folder


@pytest.fixture(autouse=True)
def _in_a_copy(project):
    shutil.copytree(project, ".", dirs_exist_ok=True)


def test_every_command_that_writes_takes_force():
    options = {name: {option.name for option in command.params} for name, command in commands()}
    assert [name for name, _ in OPTIONS if "force" not in options[name]] == []


@pytest.mark.parametrize(("name", "option"), OPTIONS)
def test_a_persons_file_stays_until_force_is_given(cli, name, option):
    argument, file = SPECIAL.get(name, (NAMES[option], NAMES[option]))
    (path := Path(file)).parent.mkdir(exist_ok=True)
    path.write_text(MINE)
    line = f"{name} {LINES[name]} {'-o' if option == 'output' else f'--{option}'} {argument}"
    ran = cli(line)
    assert (ran.code, "--force" in ran.err, path.read_text()) == (2, True, MINE), ran.err
    ran = cli(f"{line} --force")
    assert (ran.code < 2, path.read_text() != MINE) == (True, True), ran.err
    if name == "review" or option != "output":
        shutil.copyfile(path, "copy")  # As a checkout or a download would leave it: known by its content alone.
        Path("copy").replace(path)
        path.write_bytes(path.read_bytes() + b"\n")
    if option != "output" or name in ("sql", "review"):
        assert cli(line).code < 2


@pytest.mark.parametrize("line", [f"dataset show {RUN}", f"snapshot {RUN} -o snap"])
def test_the_rejects_replace_no_file_of_a_persons(cli, line):
    Path("mine.jsonl").write_text(MINE)
    ran = cli(f"{line} --rejects mine.jsonl")
    assert (ran.code, Path("mine.jsonl").read_text()) == (2, MINE)
    assert "pass --force" not in ran.err


@pytest.mark.parametrize("flags", ["", "--force"])
def test_a_pipeline_replaces_no_file_of_a_persons(cli, flags):
    Path("p.yaml").write_text(f"steps: [{{sql: {{query: from cases, sources: {RUN}, output: mine.json}}}}]")
    Path("mine.json").write_text(MINE)
    assert (cli(f"run p.yaml {flags}").code, Path("mine.json").read_text()) == (2, MINE)
