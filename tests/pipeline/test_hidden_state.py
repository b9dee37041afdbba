"""A pipeline's result depends on its files, and not on the working directory or on what ran before."""

import os
import shutil
from pathlib import Path

import pytest

import goldframe
from support import DATA, read_json, write_json

SECRET = "sk-proj-" + "Zq8Lm3Xc7Vb2Nn5Kd9Hs4Jf6Tg1Ry0Wp" * 2


def statuses(cli, line="p/p.yaml"):
    return [step["status"] for step in cli(f"run {line} --json").json["steps"]]


def pipeline(text):
    Path("p").mkdir(exist_ok=True)
    Path("p/p.yaml").write_text(text)


def test_the_working_directory_is_never_changed(monkeypatch):
    write_json("p/d.json", ["x"])
    pipeline("steps: [{dataset create: {name: new}}, {dataset split: {source: d.json, output: parts}}]")
    monkeypatch.setattr(os, "chdir", lambda _: pytest.fail("chdir"))
    assert goldframe.run_pipeline("p/p.yaml").passed
    assert Path("p/new.json").is_file()
    assert (sorted(path.name for path in Path().iterdir()), Path("p/parts").is_dir()) == (["p"], True)


def test_the_same_bytes_are_made_from_any_folder(cli, monkeypatch, tmp_path):
    for checkout, start, path in (("one", "one/p", "p.yaml"), ("two", ".", tmp_path / "two/p/p.yaml")):
        shutil.copytree(DATA / "reports", f"{checkout}/runs")
        Path(checkout, "p").mkdir()
        Path(checkout, "p/p.yaml").write_text(
            "steps:\n- dataset from-bench: {reports: ../runs/baseline.json, output: g.json}\n"
            "- snapshot: {sources: ../runs, output: snap}\n"
            "- sql: {query: select source from sources order by all, sources: [snap, g.json], output: names.csv}\n"
        )
        with monkeypatch.context() as patch:
            patch.chdir(start)
            assert cli("run", path).code == 0
    for made in ("g.json", "names.csv"):
        assert Path("one/p", made).read_bytes() == Path("two/p", made).read_bytes()
    assert Path("two/p/names.csv").read_text().split()[1] == "../runs/baseline.json"


@pytest.mark.parametrize(
    "query",
    [
        "select get_current_timestamp()::varchar",
        "select age(timestamp '2020-01-01')::varchar",
        "select gen_random_uuid()::varchar",
        "select text from cases tablesample 50%",
    ],
)
def test_sql_that_uses_the_time_or_chance_always_runs(cli, query):
    write_json("p/d.json", ["x"])
    pipeline(f'steps: [{{sql: {{query: "{query}", sources: d.json}}}}]')
    assert statuses(cli) + statuses(cli) == ["ran", "ran"]


@pytest.mark.parametrize("query", ["from 'x.csv'", "from read_csv($f)", "from query_table($f)"])
def test_a_file_that_sql_reads_is_an_input(cli, query):
    write_json("p/d.json", ["x"])
    Path("p/x.csv").write_text("a\n1\n")
    param = ", param: {f: x.csv}" * ("$f" in query)
    pipeline(f'steps: [{{sql: {{query: "{query}", sources: d.json, output: o.csv{param}}}}}]')
    assert statuses(cli) == ["ran"]
    Path("p/x.csv").write_text("a\n2\n")
    assert cli("run p/p.yaml --check").code == 1
    assert (statuses(cli), Path("p/o.csv").read_text()) == (["ran"], "a\n2\n")


def test_a_new_source_named_like_a_record_is_a_change(cli):
    write_json("p/in/a.json", ["x"])
    pipeline("steps: [{dataset validate: {sources: in}}]")
    assert statuses(cli) + statuses(cli) == ["ran", "skipped"]
    write_json("p/in/b.record.json", ["y"])
    assert statuses(cli) == ["ran"]


def test_a_bench_step_replaces_its_own_report_and_no_edited_one(cli):
    write_json("p/d.json", ["x"])
    Path("p/e.yml").write_text("echoed: output = input\n")
    pipeline("steps: [{bench: {dataset: d.json, model: m, command: cat, evaluators: e.yml, output: b.json}}]")
    assert statuses(cli) + statuses(cli) == ["ran", "ran"]
    write_json("p/b.json", read_json("p/b.json") | {"note": "mine"})
    assert (statuses(cli), read_json("p/b.json")["note"]) == (["failed"], "mine")


def test_each_project_runs_its_own_modules(cli):
    steps = ""
    for name in ("one", "two"):
        write_json(f"p/{name}/d.json", ["x"])
        Path(f"p/{name}/prompts.py").write_text(f"ANSWER = '{name}'\n")
        Path(f"p/{name}/app.py").write_text("def answer(input):\n    import prompts\n    return prompts.ANSWER\n")
        Path(f"p/{name}/e.yml").write_text("answered: output is not null\n")
        options = f"project: {name}, evaluators: {name}/e.yml, output: {name}.json"
        steps += f"- bench: {{dataset: {name}/d.json, model: m, target: 'app:answer', {options}}}\n"
    pipeline("steps:\n" + steps)
    assert statuses(cli) == ["ran", "ran"]
    assert goldframe.load("p/one.json", "p/two.json").results["output"].to_list() == ['"one"', '"two"']


@pytest.mark.parametrize("value", [SECRET, "hunter2"])
def test_a_value_from_the_command_line_is_not_recorded(cli, value):
    write_json("p/d.json", ["x"])
    pipeline("vars: {key: ''}\nsteps: [{sql: {query: select length($k), sources: d.json, param: {k: '${key}'}}}]")
    line = f"p/p.yaml --set key={value}"
    assert statuses(cli, line) + statuses(cli, line) + statuses(cli, f"{line}x") == ["ran", "skipped", "ran"]
    assert value not in Path("p/p.record.json").read_text()
