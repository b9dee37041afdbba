import json
import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import jsonschema
import pytest
import yaml

import goldframe
from goldframe.loading.batches import Reader
from goldframe.pipeline.commands import FUNCTIONS
from goldframe.pipeline.steps import json_schema, options_of
from support import DATA, GOLDFRAME, ROOT, commands, read_json, report, write_json

PIPELINE = """\
vars: {floor: 2}
steps:
  - name: make
    dataset from-bench: {reports: r.json, output: out/g.json, min-score: "${floor}"}
  - dataset validate: {sources: out/g.json}
  - name: other
    dataset sample: {source: d.json, n: 1, output: out/s.json}
  - assert:
      query: select text from cases where text like '%${floor}%' or text = 'banned'
      sources: out/g.json
"""


@pytest.fixture
def project():
    report("p/r.json", {"m": {"a": {"q": 4}, "b": {"q": 1}}})
    write_json("p/d.json", ["x", "y"])
    Path("p/p.yaml").write_text(PIPELINE)


def statuses(cli, options=""):
    return [step["status"] for step in cli(f"run p/p.yaml --json {options}").json["steps"]]


def test_steps_run_once_and_then_only_when_content_changes(cli, project):
    assert statuses(cli) == ["ran"] * 4
    assert [item["prompt"] for item in read_json("p/out/g.json")["items"]] == ["a"]
    os.utime("p/r.json", (1, 1))
    assert statuses(cli) == ["skipped"] * 4
    write_json("p/r.json", read_json("p/r.json"), indent=None)
    assert statuses(cli, "--dry-run") == ["would-run", "would-run", "skipped", "would-run"]
    assert statuses(cli) == ["ran", "skipped", "skipped", "skipped"]
    assert statuses(cli, "--set floor=0.5") == ["ran", "ran", "skipped", "ran"]
    Path("p/out/s.json").unlink()
    assert statuses(cli, "--set floor=0.5") == ["skipped", "skipped", "ran", "skipped"]
    assert statuses(cli, "--force") == ["ran"] * 4


def test_a_new_version_runs_everything(cli, project, monkeypatch):
    statuses(cli)
    monkeypatch.setattr(goldframe, "__version__", "99")
    assert statuses(cli) == ["ran"] * 4


def test_its_own_output_is_replaced_and_an_edited_one_is_not(cli, project):
    statuses(cli)
    write_json("p/d.json", ["z"])
    assert statuses(cli)[2] == "ran"
    write_json("p/out/s.json", ["by hand"])
    ran = cli("run p/p.yaml --force")
    assert (ran.code, read_json("p/out/s.json")) == (2, ["by hand"])
    assert "was edited" in ran.err


def test_an_edited_query_result_is_kept_too(cli):
    write_json("d.json", ["x"])
    Path("p.yaml").write_text("steps: [{sql: {query: select text from cases, sources: d.json, output: o.csv}}]")
    cli("run p.yaml")
    Path("o.csv").write_text("mine")
    assert (cli("run p.yaml").code, Path("o.csv").read_text()) == (2, "mine")


def test_a_failed_assertion_shows_its_rows_and_is_never_skipped(cli, project):
    report("p/r.json", {"m": {"banned": {"q": 4}}})
    ran = cli("run p/p.yaml")
    assert ran.code == 1
    assert "│ banned │" in ran.out
    assert statuses(cli) == ["skipped", "skipped", "skipped", "failed"]


def test_check_finds_stale_outputs_in_a_fresh_checkout(cli, project):
    assert cli("run p/p.yaml --check").code == 1
    assert not Path("p/out").exists()
    statuses(cli)
    shutil.copytree("p", "checkout", copy_function=shutil.copy)
    assert cli("run checkout/p.yaml --check").code == 0
    write_json("checkout/d.json", ["changed"])
    ran = cli("run checkout/p.yaml --check")
    assert ran.code == 1
    assert "[stale] other: its input d.json changed" in ran.out


def test_a_new_file_in_a_folder_is_a_change(cli):
    write_json("in/a.json", ["x"])
    Path("p").mkdir()
    Path("p/p.yaml").write_text(
        "steps: [{dataset validate: {sources: ../in}}, {dataset stats: {source: ../in/*.json}}]"
    )
    statuses(cli)
    assert statuses(cli) == ["skipped"] * 2
    write_json("in/b.json", ["y"])
    assert statuses(cli) == ["ran"] * 2


def test_sql_that_reads_other_files_always_runs(cli, project):
    Path("p/x.csv").write_text("a\n1\n")
    Path("p/p.yaml").write_text("""steps: [{sql: {query: "from 'x.csv'", sources: d.json}}]""")
    assert statuses(cli) + statuses(cli) == ["ran", "ran"]


def test_a_step_that_calls_a_target_always_runs(cli, project):
    Path("p/e.yml").write_text("echoed: output = input\n")
    Path("p/p.yaml").write_text(
        "steps: [{bench: {dataset: d.json, model: [m], command: cat, evaluators: e.yml, output: b.json, force: true}}]"
    )
    assert statuses(cli) + statuses(cli) == ["ran", "ran"]


def test_a_source_is_read_once(monkeypatch):
    report("r.json", {"m": {"a": {"q": 4}}})
    Path("p.yaml").write_text(
        "steps: [{dataset stats: {source: r.json}}, {sql: {query: from scores, sources: r.json}},"
        " {dataset from-bench: {reports: r.json, output: g.json}}, {check: {golden: g.json, report: r.json}}]"
    )
    parsed, read = Counter(), Reader.read
    monkeypatch.setattr(Reader, "read", lambda self, path, *rest: parsed.update([path]) or read(self, path, *rest))
    assert goldframe.run_pipeline("p.yaml").passed
    assert parsed["r.json"] == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "dataset sample",
            "dataset sampel",
            "line 7: 'dataset sampel' is not a known step. Did you mean 'dataset sample'?",
        ),
        ("dataset validate", "validate", "line 5: 'validate' is not a known step. Did you mean 'dataset validate'?"),
        (
            "      sources:",
            "      sorces:",
            "line 10: 'sorces' is not a known option of 'assert'. Did you mean 'sources'?",
        ),
        ("n: 1", "n: many", "line 7: the option 'n' does not fit"),
        (" n: 1,", "", "line 7: 'dataset sample' needs the option 'n'"),
        ("%${floor}%", "${flor}", "line 9: the variable 'flor' is not in 'vars'. Did you mean 'floor'?"),
    ],
)
def test_the_whole_file_is_checked_before_anything_runs(cli, project, old, new, message):
    Path("p/p.yaml").write_text(PIPELINE.replace(old, new))
    ran = cli("run p/p.yaml")
    assert (ran.code, Path("p/out").exists()) == (2, False)
    assert message in ran.err


def test_two_runs_at_once_take_turns(project):
    command = [*GOLDFRAME, "run", "p/p.yaml", "--json"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    found = sorted(step["status"] for run in runs for step in json.loads(run.communicate()[0])["steps"])
    assert found == ["ran"] * 4 + ["skipped"] * 4


def test_two_checkouts_make_the_same_bytes(cli):
    for checkout in ("one", "two"):
        shutil.copytree(DATA / "reports", f"{checkout}/data/reports")
        Path(checkout, "pipelines").mkdir()
        shutil.copy(ROOT / "pipelines/golden.yaml", f"{checkout}/pipelines")
        assert cli(f"run {checkout}/pipelines/golden.yaml").code == 0
    for made in ("build/golden/golden.json", "pipelines/golden.record.json"):
        assert Path("one", made).read_bytes() == Path("two", made).read_bytes()


def test_every_command_is_a_step_with_the_same_options():
    found = {name: command for name, command in commands() if name != "run"}
    assert found.keys() | {"assert"} == FUNCTIONS.keys()
    for name, command in found.items():
        flags = {
            next((o for o in option.opts if o.startswith("--")), option.opts[0]).lstrip("-").replace("_", "-")
            for option in command.params
        } - {"json", "yes", "runs" * (name == "compare")}  # Its arguments stand for --baseline and --candidate.
        assert flags == options_of(name).keys() - {"yes"}, name


def test_the_schema_accepts_the_examples():
    validator = jsonschema.Draft202012Validator(json_schema())
    validator.check_schema(validator.schema)
    for path in (ROOT / "pipelines").glob("*.yaml"):
        validator.validate(yaml.safe_load(path.read_text()))
    assert not validator.is_valid(yaml.safe_load(PIPELINE.replace("min-score", "min_score")))


def test_a_variable_may_use_those_above_it(cli, project):
    steps = "steps: [{dataset sample: {source: d.json, n: 1, output: '${file}'}}]"
    Path("p/p.yaml").write_text("vars: {out: a, file: '${out}/s.json'}\n" + steps)
    assert (cli("run p/p.yaml --set out=b").code, Path("p/b/s.json").exists()) == (0, True)
    Path("p/p.yaml").write_text("vars: {file: '${out}/s.json', out: a}\n" + steps)
    assert "line 1: the variable 'out' is not defined above" in cli("run p/p.yaml").err


def test_options_may_be_spelt_as_on_the_command_line(cli, project):
    Path("p/p.yaml").write_text("steps: [{dataset add: {path: d.json, prompt: z, id: 7, tag: one}}]")
    assert statuses(cli) == ["ran"]
    assert read_json("p/d.json")[2] == {"item_id": "7", "prompt": "z", "tags": ["one"]}


def test_a_changed_or_removed_edit_leaves_no_trace(cli, project):
    make = "steps:\n- dataset from-bench: {reports: r.json, output: g.json}\n"
    for added in (["one"], ["two"], []):
        edits = "".join(f"- dataset add: {{path: g.json, prompt: {prompt}}}\n" for prompt in added)
        Path("p/p.yaml").write_text(make + edits)
        assert cli("run p/p.yaml --check").code == 1
        assert set(statuses(cli)) == {"ran"}
        assert [item["prompt"] for item in read_json("p/g.json")["items"]] == ["a", "b", *added]
        assert set(statuses(cli)) == {"skipped"}


def test_editing_a_persons_file_does_not_make_it_the_pipelines_own(cli, project):
    write_json("p/g.json", ["by hand"])
    Path("p/p.yaml").write_text("steps: [{dataset from-bench: {reports: r.json, update: g.json}}]")
    assert statuses(cli) == ["ran"]
    Path("p/p.yaml").write_text("steps: [{dataset from-bench: {reports: r.json, output: g.json}}]")
    ran = cli("run p/p.yaml")
    assert (ran.code, read_json("p/g.json")[0]) == (2, "by hand")
    assert "force: true" in ran.err


def test_a_step_put_in_before_another_does_not_disown_its_output(cli, project):
    step = "- dataset sample: {{source: d.json, n: 1, output: {}.json}}\n"
    Path("p/p.yaml").write_text("steps:\n" + step.format("old"))
    statuses(cli)
    write_json("p/d.json", ["z"])
    Path("p/p.yaml").write_text("steps:\n" + step.format("new") + step.format("old"))
    assert statuses(cli) == ["ran", "ran"]
