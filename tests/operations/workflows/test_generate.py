import shutil
import subprocess
from pathlib import Path

import pytest

import goldframe
from operations.running.output_server import server_fixture  # noqa: F401
from output_project import BLOG, DATASETS, START, case_in, folder_text, node, trace, write_cases, write_trace
from support import DATA, GOLDFRAME, write_json

TIDES = {"topic": "tides"}


@pytest.fixture
def generate(cli):
    write_json(BLOG / "scenarios" / "tides.json", TIDES)
    return lambda line, *arguments: cli(f"workflow dataset generate blog {line}", *arguments)


def test_a_scenario_runs_through_the_api_and_its_time_is_cached(generate, server):
    server.workflows["blog"] = lambda input: {"title": input["topic"].title()}
    server.latency = 0.01
    assert generate("tides.json -c main").code == 0
    case = case_in("tides")
    assert (case["name"], case["input"], case["last_output"]["output"]) == ("tides", TIDES, {"title": "Tides"})
    assert case["last_output"]["executionTimeMs"] >= 10
    assert server.requests[-1].body["catalog"] == "main"


def test_an_input_runs_through_a_function_a_command_or_nothing(generate):
    Path("writer.py").write_text("async def write(input):\n    return input['topic'].upper()\n")
    generate("tides -n function --target writer.py:write")
    generate("-n command --command cat --input", '{"topic": "$(touch x) \'"}')
    generate("--no-run --input", write_json("saved.json", TIDES))
    assert case_in("function")["last_output"]["output"] == "TIDES"
    assert case_in("command")["last_output"]["output"] == {"topic": "$(touch x) '"}
    assert case_in("saved") == {"name": "saved", "input": TIDES}


def test_a_scenario_may_be_given_by_its_path(generate):
    assert generate("--no-run", BLOG / "scenarios" / "tides.json").code == 0
    assert case_in("tides") == {"name": "tides", "input": TIDES}


def test_unnamed_inputs_get_a_case_each(generate):
    for input in ('{"a": 1}', '{"a": 2}', '{"a": 1.0}'):
        assert generate("--no-run --input", input).code == 0
    assert len(folder_text()) == 2


def test_a_failed_run_under_http_200_is_never_cached(generate, server):
    server.workflows["blog"] = lambda input: 1 / 0
    ran = generate("tides")
    assert (ran.code, DATASETS.exists()) == (1, False)
    assert "division by zero" in ran.out
    ran = generate("tides --include-failed")
    assert (ran.code, case_in("tides")) == (0, {"name": "tides", "input": TIDES})
    assert "division by zero" in ran.out
    generate("tides --command cat")
    good = folder_text()
    generate("tides --include-failed --force")
    assert folder_text() == good


KEPT = """\
# Reviewed in June.
base: &base {input: {n: 9007199254740993}}
sea:
  name: tides  # renamed
  input: {topic: tides}
  ground_truth: {min: 012}
  last_output:
    output: old
    date: '2026-06-09T10:13:20.000Z'
  last_eval: {output: {}, date: '2026-06-09T10:14:00.000Z'}
copy: *base
""".replace("\n", "\r\n")


def test_a_case_is_updated_in_whichever_file_holds_it_and_the_rest_keeps_its_bytes(generate):
    write_cases(all=KEPT)
    assert generate("tides --command cat --json").json["cases"][0]["status"] == "updated"
    [text] = folder_text().values()
    assert text.startswith(KEPT[: KEPT.index(" old")] + "\r\n      topic: tides\r\n")
    assert text.endswith("\r\ncopy: *base\r\n")
    assert "last_eval" not in text
    assert generate("tides --command cat --json").json["cases"][0]["status"] == "unchanged"
    assert folder_text() == {"all.yml": text}


def test_another_input_is_replaced_only_with_force_and_ground_truth_never(generate):
    write_cases(all=KEPT)
    ran = generate("-n tides --command 'touch ran' --input", '{"topic": "moon"}')
    assert (ran.code, folder_text(), Path("ran").exists()) == (1, {"all.yml": KEPT}, False)
    assert "--force" in ran.out
    assert "old ground truth" in generate("-n tides --no-run --force --input", '{"topic": "moon"}').err
    assert case_in("all")["sea"] == {"name": "tides", "input": {"topic": "moon"}, "ground_truth": {"min": 12}}


def test_a_single_file_stays_single_and_a_broken_one_is_left_alone(generate):
    write_cases(tides="name: tides\ninput: {topic: tides}\n", moon="- a list\n")
    generate("tides --command cat --shape keyed")
    assert list(case_in("tides")) == ["name", "input", "last_output"]
    ran = generate("tides -n moon --no-run")
    assert (ran.code, folder_text()["moon.yml"], len(folder_text())) == (1, "- a list\n", 2)


def test_an_input_edited_after_caching_is_noticed(generate):
    generate("tides --command cat")
    write_cases(tides=folder_text()["tides.yml"].replace("topic: tides", "topic: moon", 1))
    assert [finding.rule for finding in goldframe.validate(DATASETS).findings] == ["stale-output"]


def test_new_files_take_the_shape_of_the_folder_else_of_the_project(generate):
    write_json("package.json", {"devDependencies": {"@outputai/cli": "0.11.0"}})
    generate("tides --no-run -n a")
    Path("package.json").unlink()
    generate("tides --no-run -n b")
    generate("tides --no-run -n c --shape single")
    assert [list(case_in(name)) for name in "abc"] == [["a"], ["b"], ["name", "input"]]


def test_names_cannot_escape_the_folder_or_share_a_file(generate):
    names = ["../../up", "a/b", "a:b", "A_b", "提灯", "灯提", "x" * 300, "nul", "007"]
    for name in names:
        assert generate("tides --no-run --name", name).code == 0
    assert sorted(case.name for case in goldframe.list_cases("blog").cases) == sorted(names)
    assert len({name.lower() for name in folder_text()}) == len(list(Path().rglob("*.yml"))) == len(names)


def test_writers_at_once_lose_nothing():
    write_cases(all="".join(f"c{n}:\n  input: {{}}\n" for n in range(2)))
    line = [*GOLDFRAME, "workflow", "dataset", "generate", "blog", "-i", "{}", "--command", "cat", "-n"]
    writers = [subprocess.Popen([*line, name], stdout=subprocess.DEVNULL) for name in ("c0", "c1", "a/b", "a:b")]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert [case.has_output for case in goldframe.list_cases("blog").cases] == [True] * 4


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("blgo -i {} --no-run", "Did you mean 'blog'?"),
        ("../blog -i {} --no-run", "is no workflow's name"),
        ("blog tdies --no-run", "Did you mean 'tides'?"),
        ("blog", "Give one of"),
        ("blog tides --trace x", "not a scenario and --trace"),
        ("blog --download --name x", "--name does not go with --download"),
        ("blog tides --no-run --command cat", "only one of"),
        ("blog -i [1] --no-run", "must be an object"),
        ("blog -i {a:1} --no-run", "invalid JSON"),
        ("blog -i absent.json --no-run", "neither a JSON object nor a file"),
    ],
)
def test_a_mistake_is_named_and_makes_nothing(cli, generate, line, message):
    before = set(Path().rglob("*"))
    ran = cli(f"workflow dataset generate {line}")
    assert (ran.code, set(Path().rglob("*"))) == (2, before)
    assert message in ran.err


def test_the_catalog_says_where_a_workflow_of_another_name_lives(cli, generate, server):
    server.catalog = [{"name": "writePost", "path": "/app/dist/workflows/blog/workflow.js"}]
    server.workflows["writePost"] = len
    assert cli("workflow dataset generate writePost tides").code == 0
    assert case_in("tides")["last_output"]["output"] == 1
    assert cli("workflow dataset generate writePots -i {}").code == 2
    assert [path.name for path in BLOG.parent.iterdir()] == ["blog"]


def test_a_trace_becomes_the_same_case_every_time(generate):
    path = write_trace("wf", trace(TIDES, output={"title": "Tides"}))
    assert generate("--trace logs").code == 0
    cached = case_in("wf")["last_output"]
    assert cached == cached | {"output": {"title": "Tides"}, "executionTimeMs": 950, "date": "2026-06-09T10:13:20.950Z"}
    before = folder_text()
    assert (generate("--trace", path).code, folder_text()) == (0, before)
    generate("--name chosen --trace", path)
    assert case_in("chosen")["input"] == TIDES


NO_RESULT = {
    "failed": {"error": {"message": "no such page"}},
    "not finish": {"endedAt": None, "output": "<<Workflow did not finish yet. More.>>"},
    "continued": {"output": "<<continued_as_new>>"},
    "continued as": {"output": {"output": "<continued_as_new>", "trace": {"destinations": {}}}},
}


@pytest.mark.parametrize(("cause", "fields"), NO_RESULT.items())
def test_a_trace_without_a_result_gives_its_input_at_most(generate, cause, fields):
    write_trace("wf", trace(TIDES, **fields))
    ran = generate("--trace logs")
    assert (ran.code, DATASETS.exists()) == (1, False)
    assert cause in ran.out
    assert generate("--trace logs --include-failed").code == 0
    assert case_in("wf") == {"name": "wf", "input": TIDES}


def test_traces_of_other_inputs_and_workflows_are_listed_and_skipped(generate):
    for name, input in {"text": "tides", "list": [1], "none": None, "good": {}}.items():
        write_trace(name, trace(input, output=1))
    other = write_trace("other", trace(TIDES, output=1, name="newsletter"))
    ran = generate("--trace logs --json --force")
    statuses = {entry["name"]: entry["status"] for entry in ran.json["cases"]}
    assert (ran.code, statuses) == (
        0,
        dict.fromkeys(("text", "list", "none", "other"), "skipped") | {"good": "created"},
    )
    assert "a run of newsletter" in ran.out
    assert [generate(f"{force} --trace", other).code for force in ("", "--force")] == [1, 0]


def test_a_continued_workflow_is_one_case_of_its_first_input_and_last_output(generate):
    write_trace("wf", trace({"page": 1}, output="<<continued_as_new>>"), second=20)
    write_trace("wf", trace({"page": 2}, output="done"), second=21)
    generate("--trace logs --include-failed")
    cases = [case_in(Path(name).stem) for name in folder_text()]
    found = {case["name"]: (case["input"]["page"], "last_output" in case) for case in cases}
    assert found == {"wf": (1, True)}


def test_sql_picks_the_dearest_and_skipped_traces_do_not_use_up_the_limit(generate):
    for n in range(1, 6):
        call = node("g", "llm", attributes={"llm:usage": {"total": n / 100}})
        ending = {"error": "boom"} if n == 4 else {"output": n}
        write_trace(f"wf{n}", trace({"n": n}, call, endedAt=START + n, **ending))
    generate("--trace logs/**/*.json --where 'latency_ms < 5' --order-by 'cost_usd desc' --limit 2")
    assert list(folder_text()) == ["wf2.yml", "wf3.yml"]
    ran = generate("--trace logs --where false")
    assert (ran.code, ran.out) == (1, "Nothing was saved: no trace meets the condition.\n")


def test_a_redacted_input_is_recorded_and_may_be_filled_in(generate):
    write_trace("wf", trace({"auth": {"token": "s3cret"}, "slug": "my-task-management-for-remote-teams"}, output=1))
    assert "Redacted 1 value" in generate("--trace logs").err
    case = case_in("wf")
    assert case["input"] == {"auth": {"token": "[REDACTED]"}, "slug": "my-task-management-for-remote-teams"}
    assert case["redacted"] == ["input.auth.token"]
    write_cases(wf=folder_text()["wf.yml"].replace("[REDACTED]", "test-token"))
    filled = folder_text()
    assert (generate("--trace logs").code, folder_text()) == (0, filled)
    assert goldframe.validate(DATASETS).findings == []


def test_a_targets_output_is_redacted_but_not_the_input_that_a_person_wrote(generate):
    assert "Redacted 1 value" in generate("-n a --command cat --input", '{"password": "x"}').err
    case = case_in("a")
    assert (case["input"], case["last_output"]["output"]) == ({"password": "x"}, {"password": "[REDACTED]"})


def test_another_tools_trace_is_wrapped_as_a_mapping(generate):
    write_json("langfuse.json", {"id": "t1", "input": "Why tides?", "output": "The moon.", "observations": []})
    assert generate("--trace langfuse.json --from langfuse").code == 0
    assert (case_in("t1")["input"], case_in("t1")["last_output"]["output"]) == ({"input": "Why tides?"}, "The moon.")


def test_the_example_project_is_reached_from_outside(cli):
    shutil.copytree(DATA / "blog", "site")
    assert cli("workflow dataset generate blog sourdough --target blog.py:write --project site").code == 0
    assert cli("workflow dataset generate blog --trace site/logs --project site").code == 0
    assert cli("workflow dataset migrate blog --shape keyed --project site").code == 0
    assert [case["hasLastOutput"] for case in cli("workflow dataset list blog --json --project site").json] == [
        True
    ] * 7
    assert goldframe.validate("site" / DATASETS).findings == []
    assert "There is no folder stie" in cli("workflow dataset list blog --project stie").err


def test_the_sample_traces_give_four_cases(cli, shared):
    ran = cli("workflow dataset generate ticket_router --json --trace", shared / "samples/output/traces_generated")
    created = [entry["name"] for entry in ran.json["cases"] if entry["status"] == "created"]
    assert created == ["child_workflow", "completed", "completed_wrapped_v0_10", "retried_step"]
