import importlib
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import goldframe
from goldframe.operations.running import calls
from goldframe.operations.running.user_code import ProjectCode
from operations.running.project import write

APP = """
    import os
    def run(input):
        import prompts
        from lib.words import WORD
        return [prompts.TEXT, WORD, os.environ.setdefault("GOLDFRAME_TEST_MODEL", WORD)]
"""
EVALUATORS = """
    from goldframe import Verdict, evaluator
    @evaluator
    def own(output):
        import helpers
        return Verdict.equals(output, [helpers.WANTED] * 3)
"""


def project(name):
    home = Path(name)
    write(home / "app.py", APP)
    write(home / "prompts.py", f"TEXT = '{name}'")
    write(home / "lib/words.py", f"WORD = '{name}'")
    write(home / "src/workflows/wf/tests/evals/evaluators.py", EVALUATORS)
    write(home / "src/workflows/wf/tests/evals/helpers.py", f"WANTED = '{name}'")
    write(home / "src/workflows/wf/tests/datasets/a.yml", "a: {input: {}}")
    return home


def output_of(home):
    outcome = goldframe.evaluate_workflow("wf", project=home, target="app:run")
    return outcome.passed, outcome.trials[0].output


def test_each_project_runs_its_own_modules_and_leaves_nothing_behind():
    path = list(sys.path)
    for name in ("one", "two", "one"):
        assert output_of(project(name)) == (True, [name] * 3)
    assert (sys.path, {"app", "prompts", "helpers", "lib"} & sys.modules.keys()) == (path, set())
    assert "GOLDFRAME_TEST_MODEL" not in os.environ


def test_projects_in_threads_do_not_mix():
    names = ["one", "two", "six", "ten"]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(output_of, list(map(project, names)))) == [(True, [name] * 3) for name in names]


def test_a_step_that_fails_alone_fails_after_another_projects_step(cli):
    project("one")
    write(project("two") / "prompts.py", "TEXT = 'one'")
    write("two/lib/words.py", "WORD = 'one'")
    steps = [f"- workflow test: {{workflow: wf, project: {name}, target: 'app:run'}}" for name in ("one", "two")]
    write("pipeline.yaml", "\n".join(["steps:", *steps]))
    assert [step["status"] for step in cli("run pipeline.yaml --json").json["steps"]] == ["ran", "failed"]


def test_an_edit_within_the_same_second_is_seen():
    home = project("one")
    for text in ("aaa", "bbb", "ccc"):
        write(home / "prompts.py", f"TEXT = '{text}'")
        assert output_of(home)[1][0] == text


def test_the_callers_module_of_the_same_name_is_hidden_and_then_put_back(monkeypatch):
    monkeypatch.syspath_prepend(project("mine").absolute())
    mine = importlib.import_module("prompts")
    try:
        assert output_of(project("two")) == (True, ["two"] * 3)
        assert sys.modules["prompts"] is mine
    finally:
        del sys.modules["prompts"]


def test_two_folders_of_one_project_each_get_their_own_helpers():
    for folder in ("target", "judges"):
        write(f"{folder}/helpers.py", f"NAME = '{folder}'")
        write(
            f"{folder}/main.py", "import helpers\ndef names():\n from helpers import NAME\n return helpers.NAME, NAME"
        )
    with ProjectCode() as code:
        modules = [code.load(f"{folder}/main.py") for folder in ("target", "judges")]
        assert [module.names() for module in modules] == [("target", "target"), ("judges", "judges")]


def test_the_files_in_use_include_late_imports_and_no_library():
    home = project("one")
    with ProjectCode(home) as code:
        code.load("app").run({})
        assert [path.relative_to(home.resolve()).as_posix() for path in code.files()] == [
            *("app.py", "lib/words.py", "prompts.py")
        ]


def attempt(function, timeout):
    try:
        return calls.call(function, timeout)
    except calls.CallError as error:
        return str(error)


def test_calls_that_timed_out_count_against_the_concurrency():
    under_way, counts = set(), []

    def slow(number):
        under_way.add(number)
        counts.append(len(under_way))
        time.sleep(0.3 if number < 4 else 0)
        under_way.remove(number)
        return "done"

    results = dict(calls.concurrently(lambda number: attempt(lambda: slow(number), 0.15), range(6), 2))
    assert [results[number] for number in range(6)] == ["no answer within 0.15 s"] * 4 + ["done"] * 2
    assert max(counts) == 2


def test_calls_that_never_end_fail_the_rest_and_do_not_hang_the_run(monkeypatch):
    monkeypatch.setattr(calls, "GRACE_SECONDS", 0.05)
    release = threading.Event()
    results = [result for _, result in calls.concurrently(lambda _: attempt(release.wait, 0.05), range(50), 2)]
    release.set()
    assert sorted(result[:11] for result in results) == ["no answer w"] * 2 + ["not started"] * 48
