import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import goldframe
from operations.running.project import PYTHON, evaluators, write
from support import DATA, GOLDFRAME, read_json, write_json

BENCH = "bench --dataset set.json --target app.py:run --evaluators evaluators.py --concurrency 1"
APP = """
    import os, signal, time
    from pathlib import Path

    def run(input, model="usual"):
        prompt = input["prompt"]
        if prompt == os.environ.get("STOP_AT"):
            os.kill(os.getpid(), int(os.environ["STOP_WITH"]))
            time.sleep(0.3)
        with open("calls", "a") as log:
            print(prompt, file=log)
        if prompt == "fails":
            raise RuntimeError("no credit")
        return {"text": f"{model}: {prompt}", "cost_usd": 0.25, "call": len(Path("calls").read_text().split())}
"""
JUDGE = "@evaluator(scale=(1, 5))\ndef quality(): return 4"


def dataset(*items, **header):
    items = [{"prompt": item} if isinstance(item, str) else item for item in items]
    return write_json("set.json", {**header, "items": items})


def calls(log="calls"):
    """Reads and clears the target's log."""
    made = Path(log).read_text().split() if Path(log).exists() else []
    Path(log).unlink(missing_ok=True)
    return made


def rows(query, report="report.json"):
    return goldframe.load(report).sql(query).rows()


@pytest.fixture(autouse=True)
def _project():
    write("app.py", APP)
    evaluators(JUDGE, folder=".")
    dataset("a", "b", "c")


@pytest.fixture
def cut_short(cli, monkeypatch):
    """Runs a bench that stops when it comes to write its report, as on a full disk."""

    def run(line):
        with monkeypatch.context() as patch:
            patch.setattr("goldframe.operations.running.report.report_document", lambda *_, **__: sys.exit(9))
            ran = cli(line)
        assert ran.code == 9
        calls()
        return ran

    return run


def test_the_sneakers_example_passes_and_then_catches_a_worse_model(cli, monkeypatch):
    monkeypatch.chdir(shutil.copytree(DATA / "sneakers", "sneakers"))
    check = "bench -m flux-schnell --dataset sneakers.json --check-expected -y"
    for line in (
        'dataset create -n sneakers -d "Product photo test set"',
        'dataset add sneakers.json --prompt "White sneakers on marble" -m category=footwear'
        " -e visual_quality:4.5 -e prompt_adherence:4.0",
        "bench -m flux-schnell --dataset sneakers.json -o report.json -y",
        check,
        "dataset from-bench report.json --min-score 4.0 -o golden.json",
    ):
        assert cli(line).code == 0, line
    assert read_json("golden.json")["items"][0]["expected"]["overall"] == 4.8
    monkeypatch.setenv("STUDIO_STEPS", "1")
    worse = cli(check, "--json")
    assert (worse.code, len(worse.json["checks"]["flux-schnell"]["violations"])) == (1, 2)
    assert list(cli("bench --dataset golden.json --json").json["summary"]) == ["flux-schnell"]


def test_models_and_attempts_reach_the_report_and_the_standard_fields_hold_the_mean(cli):
    dataset("a")
    evaluators("@evaluator\ndef quality(output): return Verdict.score(output['call'], 'why')", folder=".")
    ran = cli(BENCH, "-m", "one", "-m", "two", "--repeat", 2, "-o", "report.json")
    assert "4 calls to the target and 4 to Python evaluators" in ran.err
    assert rows("select model, attempt, output->>'text', overall, cost_usd from results order by all") == [
        ("one", 1, "one: a", 1, 0.25),
        ("one", 2, "one: a", 2, 0.25),
        ("two", 1, "two: a", 3, 0.25),
        ("two", 2, "two: a", 4, 0.25),
    ]
    report = read_json("report.json")
    assert report["items"][0]["results"]["two"]["scores"] == {"quality": {"score": 3.5, "explanation": "why"}}
    assert (report["winner"], report["summary"]["one"]["total_generation_cost_usd"]) == ("two", 0.5)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("set.json", '[{"prompt": "café"}, {"prompt": "café"}, {"prompt": "x", "item_id": "mine"}]'),
        ("set.json", '[{"image_url": "mug.jpg", "instruction": "add steam", "tags": ["edit"]}]'),
        ("set.json", '[{"query": "Why?", "response": "So.", "contexts": ["c"], "reference": "Because."}]'),
        ("set.json", '[{"input": "2+2", "output": "5", "expected": "4", "metadata": {"level": 1}}]'),
        ("set.jsonl", '{"id": "q-17", "input": [{"role": "user", "content": "Hi"}], "target": "Hello"}\n'),
    ],
)
def test_a_case_is_the_same_in_the_dataset_and_in_the_report(name, content):
    write(name, content)
    assert goldframe.bench(name, command="cat", evaluators="evaluators.py", output="report.json").passed
    query = "select case_id, name, text, input, ground_truth, metadata, tags from cases order by position"
    assert rows(query) == rows(query, name)


@pytest.mark.parametrize(
    ("second", "scale", "overall"),
    [
        ("@evaluator\ndef other(): return 3", [0, 5], 3.5),
        ("@evaluator\ndef other(): return 0.3", None, None),
        ("@evaluator\ndef other(): return 120", None, None),
        ("@evaluator(scale=(0, 10))\ndef other(): return 3", None, None),
    ],
)
def test_overall_exists_only_on_a_shared_scale(cli, second, scale, overall):
    evaluators(f"{JUDGE}\n{second}", folder=".")
    assert cli(BENCH, "-o", "report.json").code == 0
    assert (read_json("report.json")["scale"], rows("select distinct overall from results")) == (scale, [(overall,)])


def test_verdicts_are_scored_one_a_half_and_zero(cli):
    dataset("pass", "partial", "fail")
    evaluators(sql="echo: input->>'prompt'", folder=".")
    cli("bench --dataset set.json --command cat --evaluators evaluators.yml -o report.json")
    assert rows("select verdict, score from scores order by score") == [("fail", 0), ("partial", 0.5), ("pass", 1)]


def test_failures_have_no_score_and_fail_the_bench(cli):
    dataset("a", "fails", "unjudged")
    evaluators(JUDGE + "\n@evaluator\ndef picky(input): return {'a': 2}[input['prompt']]", folder=".")
    ran = cli(BENCH, "-o", "report.json", "--json")
    assert (ran.code, [problem["evaluator"] for problem in ran.json["problems"]]) == (1, [None, "picky"])
    assert ran.json["summary"]["default"]["dimension_averages"] == {"quality": 4, "picky": 2}
    query = "select text, status = 'failed', overall from cases natural join results order by text"
    assert rows(query) == [("a", False, 3), ("fails", True, None), ("unjudged", False, None)]


def test_without_settings_the_lines_to_add_are_shown(cli):
    write("pyproject.toml", "[project]\nname = 'x'")
    ran = cli("bench --dataset set.json")
    assert ran.code == 2
    assert '[tool.goldframe.bench]\ntarget = "my_module:generate"' in ran.err
    assert 'evaluators = "evaluators.py"' in ran.err


def test_settings_are_found_from_a_subfolder_and_flags_win(cli, monkeypatch):
    write("pyproject.toml", "[tool.goldframe.bench]\ntarget = 'app:run'\nevaluators = ['evaluators.py']")
    monkeypatch.chdir(write("inner/.keep", "").parent)
    assert cli("bench --dataset ../set.json --command cat").code == 0
    assert calls() == []
    assert cli("bench --dataset ../set.json").code == 0
    assert sorted(calls()) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("[tool.goldframe.bench]\ntraget = 'a:b'", "unknown field `traget`"), ("[tool", "invalid TOML")],
)
def test_bad_settings_are_named(cli, text, message):
    write("pyproject.toml", text)
    assert message in cli("bench --dataset set.json").err


@pytest.mark.parametrize(
    ("items", "flags", "message"),
    [
        ([], "", "has no cases"),
        (["a", " "], "", "item 2: the input is empty"),
        (["a"], "--repeat 0", "--repeat must be at least 1"),
        (["a"], "-m ''", "name is blank"),
        (["a"], "--command cat", "not both"),
        (["a"], "--evaluators missing.py", "File not found: missing.py"),
        (["a"], "--check-expected", "no expected scores"),
        ([{"prompt": "a", "expected": {"qualty": 4}}], "--check-expected", "Did you mean 'quality'?"),
        (["a"], "-o set.json --force", "is an input"),
        (["a"], "-o report.csv", "ends in .json"),
        ([{"prompt": "[REDACTED]", "item_id": "mine"}], "", "case mine: the input holds a redacted value"),
        (["a"], "-o app.py", "pass --force"),
        (["a"], "-o . --force", "is a folder"),
        (["a"], "-o app.py/report.json", "Cannot write"),
    ],
)
def test_everything_is_checked_before_the_first_call(cli, items, flags, message):
    dataset(*items)
    ran = cli(f"{BENCH} {flags}")
    assert (ran.code, calls()) == (2, [])
    assert message in ran.err


def test_reading_options_apply_to_the_dataset_alone(cli):
    Path("set.json").write_text('[{"prompt": "café", "expected": {"quality": 4}}]', encoding="utf-16")
    assert cli(BENCH, "--check-expected", "--encoding", "utf-16", "--from", "evaly").code == 0


def test_a_finished_report_needs_force_and_its_results_are_not_reused(cli):
    assert [cli(f"{BENCH} -o report.json {flag}").code for flag in ("", "", "--force")] == [0, 2, 0]
    assert calls() == ["a", "b", "c"] * 2


def test_a_report_is_saved_even_when_none_is_named(cli):
    assert rows("select count(*) from scores", cli(BENCH, "--json").json["report"]) == [(3,)]


@pytest.mark.parametrize(("flags", "answer", "made"), [("", "n", 0), ("", "y", 3), ("-y", "n", 3)])
def test_a_terminal_is_asked_first(cli, monkeypatch, flags, answer, made):
    with write("typed", f"{answer}\n").open() as typed:
        monkeypatch.setattr(typed, "isatty", lambda: True)
        monkeypatch.setattr(sys, "stdin", typed)
        ran = cli(f"{BENCH} {flags}")
    assert (len(calls()), ran.code) == (made, 0 if made else 2)


@pytest.mark.parametrize(("stop", "left"), [(signal.SIGKILL, ["b", "c"]), (signal.SIGINT, ["c"])])
def test_a_stopped_bench_resumes_without_repeating_calls(cli, monkeypatch, stop, left):
    write("app.py", APP + "\n    signal.signal(signal.SIGINT, signal.default_int_handler)")
    with monkeypatch.context() as patch:
        patch.setenv("STOP_AT", "b")
        patch.setenv("STOP_WITH", str(stop.value))
        stopped = subprocess.run([*GOLDFRAME, *BENCH.split(), "-o", "report.json"], capture_output=True, text=True)
    assert stopped.returncode != 0
    assert "Traceback" not in stopped.stderr
    calls()
    (journal,) = Path(".goldframe/bench").glob("*.jsonl")
    journal.write_bytes(journal.read_bytes() + b'\n["cut sh')

    assert cli(BENCH, "-o", "report.json").code == 0
    assert (calls(), rows("select count(*) from scores")) == (left, [(3,)])
    assert [path.name for path in journal.parent.iterdir()] == [".gitignore"]


@pytest.mark.parametrize(
    ("change", "flags", "again"),
    [
        (lambda: dataset("c", "B", "a"), "", ["B"]),
        (lambda: evaluators(JUDGE.replace("4", "3"), folder="."), "", []),
        (lambda: write("app.py", APP.replace("0.25", "0.5")), "", ["a", "b", "c"]),
        (lambda: write("prompts.py", "SYSTEM = 'Be rude.'"), "", ["a", "b", "c"]),
        (lambda: None, "-m other", ["a", "b", "c"]),
        (lambda: None, "--repeat 2", ["a", "b", "c"]),
        (lambda: None, "--redact usual", ["a", "b", "c"]),
        (lambda: None, "--restart", ["a", "b", "c"]),
        (lambda: write("app.py", APP.replace("0.25", "0.5")), "--resume", []),
        (lambda: write("notes.csv", "written since"), "", []),
    ],
)
def test_only_results_of_the_same_code_model_and_input_are_reused(cli, cut_short, change, flags, again):
    write("prompts.py", "SYSTEM = 'Be kind.'")
    write("app.py", APP + "\n    import prompts")
    cut_short(BENCH)
    change()
    assert cli(f"{BENCH} {flags}").code == 0
    assert calls() == again


LAZY = "def run(input):\n    import wording\n    return wording.STYLE"
READER = "def run(input):\n    with open('style.txt') as file:\n        return file.read()"
PRINTER = "import json, wording\nprint(json.dumps(wording.STYLE))"


@pytest.mark.parametrize(
    ("target", "script", "source", "changed"),
    [
        ("--target gen:run", "gen.py", LAZY, "wording.py"),
        ("--target ../app/t.py:run", "../app/t.py", LAZY, "../app/wording.py"),
        ("--target gen:run", "gen.py", READER, "style.txt"),
        (f"--command '{PYTHON} -B -m gen'", "gen.py", PRINTER, "wording.py"),
        (f"--command 'cd sub && {PYTHON} -B gen.py'", "sub/gen.py", PRINTER, "sub/wording.py"),
        (f"--command 'cd ../app && {PYTHON} -B gen.py'", "../app/gen.py", PRINTER, "../app/wording.py"),
    ],
)
def test_outputs_of_two_versions_are_never_mixed(cli, cut_short, monkeypatch, target, script, source, changed):
    evaluators(JUDGE, folder="work")
    monkeypatch.chdir("work")
    line = f"bench --dataset ../set.json --evaluators evaluators.py -o report.json {target}"
    write(script, source)
    write(changed, "STYLE = 'old'")
    cut_short(line)
    assert "Resuming with 3 outputs" in cut_short(line).err
    write(changed, "STYLE = 'newer'")
    assert f"{changed} has changed" in cli(line).err
    assert rows("select count(*) from results where output like '%newer%'") == [(3,)]


def test_an_edit_during_the_run_is_not_reported_as_one_version(cli):
    write("prompt.txt", "old")
    write("run.sh", "echo call >> calls; grep -q '\"b\"' && echo new > prompt.txt; echo 1")
    line = "bench --dataset set.json --evaluators evaluators.py --command 'sh run.sh' --concurrency 1 -o report.json"
    ran = cli(line)
    assert (ran.code, "prompt.txt changed during the run" in ran.err, len(calls())) == (2, True, 3)
    assert (cli(line, "--resume").code, calls()) == (0, [])


def test_a_check_that_cannot_be_made_does_not_cost_the_report(cli):
    dataset({"prompt": "a", "expected": {"quality": 4}})
    assert cli(BENCH, "--check-expected", "--rule", "calibrated", "-o", "report.json").code == 2
    assert rows("select score from scores") == [(4,)]


def test_a_run_whose_every_call_failed_does_not_pass_its_check(cli):
    dataset({"prompt": "fails", "expected": {"quality": 4}})
    assert [cli(f"{BENCH} --check-expected {flag}").code for flag in ("", "--allow-missing")] == [1, 1]


def test_a_file_that_the_target_writes_is_no_change(cli, cut_short):
    write("calls", "earlier\n")
    cut_short(BENCH)
    assert (cli(BENCH).code, calls()) == (0, [])


@pytest.mark.parametrize(("resume", "made"), [(False, 6), (True, 3)])
def test_a_function_in_memory_resumes_only_when_told_to(resume, made):
    inputs = []

    def broken():
        raise KeyError

    goldframe.bench("set.json", target=inputs.append, evaluators=broken)
    goldframe.bench("set.json", target=inputs.append, score="valid_json", resume=resume)
    assert len(inputs) == made


def test_evaluators_see_a_secret_that_no_file_holds_and_a_kept_redacted_output_is_made_again(cli, cut_short):
    write("app.py", APP.replace('"cost_usd"', '"password": "hunter2", "cost_usd"'))
    evaluators("@evaluator\ndef leak(output): return Verdict.equals(output['password'], None)", folder=".")
    cut_short(BENCH)
    kept = "".join(path.read_text() for path in Path(".goldframe").rglob("*.jsonl"))
    evaluators(
        "@evaluator\ndef leak(output): return Verdict(output['password'] != 'hunter2', output['password'])", folder="."
    )
    saved = cli(BENCH, "--json").json["report"]
    assert (calls(), rows("select distinct score, reason from scores", saved)) == (["a", "b", "c"], [(0, "[REDACTED]")])
    assert "[REDACTED]" in kept
    assert "hunter2" not in kept + Path(saved).read_text()


def test_frames_and_functions_go_in_and_the_run_is_a_source():
    def exact(output, ground_truth):
        return output == ground_truth

    tables = goldframe.load([{"question": f"q{n}", "answer": f"Q{n}", "tags": ["billing"]} for n in range(9)])
    smoke = goldframe.sample(tables.where("'billing' in tags"), n=5).tables
    run = goldframe.bench(smoke, target=str.upper, evaluators=[exact])
    goldframe.from_bench(run, "golden.json")
    assert goldframe.check("golden.json", run).passed
    assert not goldframe.check("golden.json", goldframe.bench(smoke, target=str.lower, evaluators=[exact])).passed


def test_overall_follows_directions_and_leaves_out_what_decides_nothing(cli):
    source = """
        @evaluator
        def correct(): return 0.8
        @evaluator(lower_is_better=True)
        def hallucination(): return 0.4
        @evaluator(criticality="informational")
        def words(): return 120
        @evaluator
        def cited(input): return None if input["prompt"] == "a" else 0.1
    """
    evaluators(source, folder=".")
    assert cli(BENCH, "-o", "report.json").code == 0
    assert rows("select round(overall, 4) from results") == [(0.7,), (0.5,), (0.5,)]
    assert rows("select dimension, verdict from scores where score is null") == [("cited", "not_applicable")]
    report = read_json("report.json")
    assert (report["target"], report["lower_is_better"], report["informational"]) == (
        "app.py:run",
        ["hallucination"],
        ["words"],
    )
    assert report["items"][0]["results"]["default"]["overall_score"] == pytest.approx(0.7)


def test_a_human_score_beside_the_mean_is_read_and_no_confidence_is_made_up(cli):
    evaluators("@evaluator\ndef quality(): return Verdict.score(4)", folder=".")
    cli(BENCH, "-o", "report.json", "--repeat", 2)
    report = read_json("report.json")
    assert "confidence" not in str(report)
    report["items"][0]["results"]["default"]["scores"]["quality"]["human_score"] = 2
    goldframe.from_bench(write_json("report.json", report), "golden.json", human_scores=True)
    assert [item["expected"]["quality"] for item in read_json("golden.json")["items"]] == [2, 4, 4]


@pytest.mark.parametrize(("item", "is_picture"), [({"prompt": "a"}, True), ({"input": "a", "output": ""}, False)])
def test_only_an_image_datasets_output_names_a_picture(item, is_picture):
    dataset(item)
    run = goldframe.bench("set.json", target=lambda _: {"image_url": "https://example.com/a"}, score="valid_json")
    assert ("image_url" in read_json(run.report)["items"][0]["results"]["default"]) == is_picture


def test_a_named_case_whose_input_changed_is_run_again(cli, cut_short):
    dataset({"item_id": "mine", "prompt": "old"})
    cut_short(BENCH)
    dataset({"item_id": "mine", "prompt": "new"})
    cli(BENCH)
    assert calls() == ["new"]


@pytest.mark.parametrize(("script", "again"), [("echo call >> $1; cat", 0), ("echo call >> $1; echo 2", 3)])
def test_a_command_resumes_unless_its_script_changed(cli, cut_short, script, again):
    line = "bench --dataset set.json --evaluators evaluators.py --command 'sh run.sh calls'"
    write("run.sh", "echo call >> $1; cat")
    cut_short(line)
    write("run.sh", script)
    cli(line)
    assert len(calls()) == again


def test_judges_are_not_paid_twice_unless_what_they_see_changed(cli, cut_short):
    evaluators(
        "@evaluator\ndef logged(input):\n with open('judged', 'a') as f: return print(input['prompt'], file=f) or 1",
        folder=".",
    )
    cut_short(BENCH)
    assert calls("judged") == ["a", "b", "c"]
    dataset("a", {"prompt": "b", "expected_text": "new"}, "c")
    cli(BENCH)
    assert (calls(), calls("judged")) == ([], ["b"])


def test_a_broken_judge_does_not_cost_the_outputs(cli):
    evaluators("@evaluator\ndef quality(output): return output['typo']", folder=".")
    broken = cli(BENCH)
    assert (broken.code, "The outputs are kept" in broken.err, len(calls())) == (1, True, 3)
    evaluators(JUDGE, folder=".")
    assert (cli(BENCH).code, calls()) == (0, [])
