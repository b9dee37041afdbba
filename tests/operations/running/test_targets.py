import os
import signal
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from goldframe import TargetError, UsageError
from goldframe.operations.running import shell, targets
from goldframe.operations.running.calls import concurrently
from goldframe.operations.running.user_code import ProjectCode
from operations.running.project import write
from support import GOLDFRAME

SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
JSON = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)


@contextmanager
def opened(target=None, command=None, **options):
    with (
        ProjectCode() as code,
        targets.open_target(target=target, command=command, code=code, redact=lambda value: value, **options) as found,
    ):
        yield found


def run_once(input=None, model=None, **options):
    with opened(**options) as target:
        return target.run(input, model)


def returning(expression, **options):
    imports = "import asyncio, datetime, pathlib, sys, time, numpy"
    write("app.py", f"{imports}\ndef run(input):\n    return {expression}")
    return run_once(target="app.py:run", **options)


@given(JSON)
def test_any_json_value_survives_a_command(value):
    run = run_once(value, command="cat")
    assert (run.output, run.error) == (value, None)


def test_a_case_never_reaches_the_shell():
    text = "$(touch one); `touch two` '\" {input}"
    assert run_once({"text": text}, text, command='printf %s "$GOLDFRAME_MODEL" > model; cat').output == {"text": text}
    assert [path.name for path in Path().iterdir()] == ["model"]
    assert Path("model").read_text() == text


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("echo starting >&2; echo no credit >&2; exit 3", "the command exited with 3: no credit"),
        ("echo '{}'; exit 1", "the command exited with 1"),
        ("true", "printed nothing"),
        ("echo Loading; echo '{}'", "line 1, column 1: invalid JSON"),
        ("yes", "more than the limit of 1 MiB"),
        ("sleep 30 & sleep 30", "no answer within 0.5 s"),
        ("printf '[%.0s' $(seq 95); printf ']%.0s' $(seq 95)", "nested more than 90 levels"),
    ],
)
def test_a_command_that_misbehaves_fails_that_run(command, reason, monkeypatch):
    monkeypatch.setattr(shell, "MAX_OUTPUT_BYTES", 1 << 20)
    assert reason in run_once(command=command, timeout=0.5).error


SLEEPER = "sh -c 'echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 40'"


def soon(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def sleeper_has_ended():
    try:
        return psutil.Process(int(Path("pid").read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    "command", [f"timeout 40 {SLEEPER}", f"(setsid {SLEEPER} &); sleep 40", f"env -i setsid -w {SLEEPER}"]
)
def test_a_timeout_ends_the_whole_process_tree(command):
    assert run_once(command=command, timeout=1).error == "no answer within 1 s"
    assert soon(sleeper_has_ended)


def test_a_command_does_not_outlive_a_terminated_bench():
    write("set.csv", "input\na\n")
    line = ["bench", "--dataset", "set.csv", "--score", "valid_json", "--command", f"timeout 40 {SLEEPER}"]
    with subprocess.Popen([*GOLDFRAME, *line], stderr=subprocess.DEVNULL) as bench:
        assert soon(Path("pid").exists)
        bench.terminate()
    assert (bench.returncode != 0, soon(sleeper_has_ended)) == (True, True)


def test_only_the_end_of_stderr_is_kept():
    run = run_once(command="yes noise | head -c 30000000 >&2; test -p /dev/stderr && echo piped >&2; exit 1")
    assert run.error == "the command exited with 1: piped"


def test_a_missing_program_stops_everything():
    with pytest.raises(TargetError, match=r"cannot be run.*no-such-program"):
        run_once(command="no-such-program")


def test_a_function_cannot_alter_the_case():
    input = {"items": [1]}
    assert returning("input['items'].pop()", input=input).output == 1
    assert input == {"items": [1]}


@pytest.mark.parametrize(
    ("expression", "output"),
    [
        ("asyncio.sleep(0, 'awaited')", "awaited"),
        ("{1: (numpy.float32(0.5), numpy.arange(2))}", {"1": [0.5, [0, 1]]}),
        ("[pathlib.Path('a.png'), datetime.date(2026, 2, 13)]", ["a.png", "2026-02-13"]),
        ("[float('nan'), 'cut \\ud83d']", [None, "cut \ufffd"]),
    ],
)
def test_python_values_become_json(expression, output):
    run = returning(expression)
    assert (run.output, run.error) == (output, None)


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero (app.py, line 3)"),
        ("sys.exit(4)", "SystemExit: 4 (app.py, line 3)"),
        ("object()", "the result cannot be written as JSON: it holds a value of type object"),
        ("time.sleep(2)", "no answer within 0.2 s"),
        ("asyncio.sleep(30)", "no answer within 0.2 s"),
    ],
)
def test_a_function_that_misbehaves_fails_that_run(expression, reason):
    assert returning(expression, timeout=0.2).error == reason


def test_async_calls_share_one_loop_and_outlive_an_exit():
    source = """
        import asyncio, sys
        async def run(input):
            return sys.exit() if input else id(asyncio.get_running_loop())
    """
    write("app.py", source)
    with opened("app:run") as target:
        first, exited, last = (target.run(input) for input in (False, True, False))
    assert exited.error.startswith("SystemExit")
    assert first.output == last.output is not None


@pytest.mark.parametrize(
    ("target", "models", "message"),
    [
        ("app", [], "must be module:function"),
        ("nowhere:run", [], "No module named 'nowhere'"),
        ("app:rnu", [], "Did you mean 'run'"),
        ("broken:run", [], "Cannot import broken: SyntaxError"),
        ("app:with_model", [], "cannot be called with an input alone"),
        ("app:run", ["a", "b"], "cannot tell 2 models apart"),
    ],
)
def test_an_unusable_function_is_refused_before_any_call(target, models, message):
    write("app.py", "def run(input): ...\ndef with_model(input, model): ...")
    write("broken.py", "def run(:")
    with pytest.raises((TargetError, UsageError), match=message), opened(target, models=models):
        pass


def test_no_more_calls_run_at_once_than_allowed():
    together, running, peaks = threading.Barrier(3, timeout=20), set(), []

    def work(item):
        running.add(item)
        together.wait()
        peaks.append(len(running))
        running.discard(item)

    assert sorted(item for item, _ in concurrently(work, range(12), 3)) == list(range(12))
    assert max(peaks) == 3


@pytest.mark.parametrize("stop", [TargetError, KeyboardInterrupt])
def test_calls_under_way_finish_after_a_stop_and_no_more_start(stop):
    def work(item):
        time.sleep(0.05)
        if item == 0 and stop is TargetError:
            raise stop
        if item == 0:
            os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.2)

    previous, finished = signal.signal(signal.SIGINT, signal.default_int_handler), []
    with pytest.raises(stop):
        finished.extend(item for item, _ in concurrently(work, range(9), 2))
    signal.signal(signal.SIGINT, previous)
    assert set(finished) - {0} == {1}


def test_a_target_may_be_a_method_of_an_object():
    write("app.py", "class Chain:\n    def invoke(self, input):\n        return [input]\nchain = Chain()")
    assert run_once(1, target="app:chain.invoke").output == [1]
