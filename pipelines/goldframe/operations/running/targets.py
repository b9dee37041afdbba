"""Targets, which turn a case's input into an output: a Python function, a command or the Output API."""

import functools
import inspect
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import IO, Any

import msgspec

from goldframe.errors import SourceError, TargetError, UsageError, suggest
from goldframe.formats.output.case_file import date_text
from goldframe.io import dependencies, jsontext
from goldframe.io.text import shortened
from goldframe.operations.running import calls
from goldframe.operations.running.calls import CallError

MAX_OUTPUT_BYTES = 256 << 20
MAX_OUTPUT_DEPTH = 90

# Takes an input and a model. Raises CallError where that run failed, and TargetError where every run would.
Invoke = Callable[[Any, str | None], Any]


class Run(msgspec.Struct, frozen=True):
    """One call of a target. ``output`` means something only where ``error`` is None."""

    output: Any
    error: str | None
    started_at: str | None = None
    latency_ms: float | None = None


@dataclass(frozen=True)
class Target:
    """Threads may share one. ``redact`` sees every output and error before anything else does."""

    invoke: Invoke
    redact: Callable[[Any], Any]

    def run(self, input: Any, model: str | None = None) -> Run:
        started_at, start = timestamp(), time.perf_counter()
        try:
            output, error = self.invoke(input, model), None
            _check_depth(output)
        except CallError as failure:
            output, error = None, str(failure)
        latency_ms = round((time.perf_counter() - start) * 1000)
        return Run(self.redact(output), self.redact(error), started_at, latency_ms)


def timestamp() -> str:
    return date_text(datetime.now(UTC))


@contextmanager
def open_target(
    *,
    target: str | None,
    command: str | None,
    redact: Callable[[Any], Any],
    timeout: float = calls.TIMEOUT,
    workflow: str = "",
    catalog: str | None = None,
    models: Sequence[str] = (),
    root: str = ".",
) -> Iterator[Target]:
    """The function, else the command, else ``workflow`` on the Output API. Leaving stops any command still running."""
    if target is not None and command is not None:
        raise UsageError("Give --target or --command, not both.")
    dependencies.unrepeatable()
    with ExitStack() as stack:
        if target is not None:
            invoke = _function(target, root, timeout, len(models))
        elif command is not None:
            invoke = _Command(command, root, timeout)
            stack.callback(invoke.stop)
        else:
            invoke = stack.enter_context(_workflow(workflow, catalog, timeout))
        yield Target(invoke, redact)


def _function(name: str, root: str, timeout: float, model_count: int) -> Invoke:
    module_name, _, attribute = name.rpartition(":")
    if not (module_name and attribute):
        raise UsageError(f"The target '{name}' must be module:function or path/to/file.py:function.")
    module = calls.load_module(module_name, root)
    function: Any = module
    for step in attribute.split("."):
        function = getattr(function, step, None)
    if not callable(function):
        defined = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise TargetError(f"{module_name} has no function '{attribute}'. {suggest(attribute, defined)}")
    takes_model = model_count > 0 and _accepts(function, model="")
    if not takes_model and not _accepts(function):
        usage = "Write it as f(input) or f(input, model); only `bench -m` gives it a model."
        raise TargetError(f"The target {name} cannot be called with an input alone. {usage}")
    if model_count > 1 and not takes_model:
        raise TargetError(f"The target {name} cannot tell {model_count} models apart. Give it a `model` parameter.")

    def invoke(input: Any, model: str | None) -> Any:
        bound = functools.partial(function, calls.copied(input), **({"model": model} if takes_model else {}))
        return calls.as_json(calls.call(bound, timeout))

    return invoke


def _accepts(function: Callable[..., Any], **keywords: str) -> bool:
    try:
        inspect.signature(function).bind(None, **keywords)
    except TypeError:
        return False
    except ValueError:
        return not keywords  # Some built-in functions have no signature.
    return True


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_OUTPUT_DEPTH + 1):
        nested = [item.values() if type(item) is dict else item for item in level if type(item) in (dict, list)]
        if not nested:
            return
        level = [member for members in nested for member in members]
    raise CallError(f"the output is nested more than {MAX_OUTPUT_DEPTH} levels deep")


class _Command:
    """A shell command. A case reaches it on stdin and in a variable, and never as part of the command line."""

    def __init__(self, line: str, root: str, timeout: float) -> None:
        if not line.strip():
            raise UsageError("--command is empty. Give a program that reads JSON on stdin and prints JSON.")
        self._line, self._root, self._timeout = line, root, timeout
        self._running: set[subprocess.Popen[bytes]] = set()

    def __call__(self, input: Any, model: str | None) -> Any:
        try:
            with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stderr:
                stdin.write(jsontext.encode(input) + b"\n")
                stdin.seek(0)
                code, printed = self._execute(stdin, stderr, model)
                stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - 20_000))
                last_line = stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
        except OSError as error:
            raise TargetError(f"The command cannot be run: {error.strerror}. Check that the disk has room.") from None
        if code in {126, 127}:
            raise TargetError(f"The command cannot be run: {shortened(last_line, 300)}")
        if code:
            raise CallError(f"the command exited with {code}" + (f": {last_line}" if last_line else ""))
        advice = "Print one JSON value on stdout, and anything else on stderr."
        if not printed.strip():
            raise CallError(f"the command printed nothing. {advice}")
        try:
            return jsontext.decode(printed.removeprefix(b"\xef\xbb\xbf"), "the command's output")
        except SourceError as error:
            raise CallError(f"{error} {advice}") from None

    def _execute(self, stdin: IO[bytes], stderr: IO[bytes], model: str | None) -> tuple[int, bytes]:
        deadline = time.monotonic() + self._timeout
        with subprocess.Popen(
            self._line,
            shell=True,
            cwd=self._root,
            env={**os.environ, "GOLDFRAME_MODEL": model or ""},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
        ) as process:
            assert process.stdout
            self._running.add(process)
            timer = threading.Timer(self._timeout, _kill, [process])
            timer.daemon = True
            timer.start()
            printed = process.stdout.read(MAX_OUTPUT_BYTES + 1)
            if len(printed) > MAX_OUTPUT_BYTES:
                _kill(process)
            code = process.wait()
            timer.cancel()
            self._running.discard(process)
        if len(printed) > MAX_OUTPUT_BYTES:
            raise CallError(f"the command printed more than the limit of {MAX_OUTPUT_BYTES >> 20} MiB")
        if code and time.monotonic() >= deadline:
            raise CallError(f"no answer within {self._timeout:g} s")
        return code, printed

    def stop(self) -> None:
        for process in self._running.copy():
            _kill(process)


def _kill(process: subprocess.Popen[bytes]) -> None:
    """Ends the shell together with whatever it started."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def _workflow(workflow: str, catalog: str | None, timeout: float) -> Iterator[Invoke]:
    from goldframe.operations.running.output_api import ApiError, OutputApi, UnreachableError

    def invoke(input: Any, _model: str | None) -> Any:
        try:
            result = api.run(workflow, input, timeout)
        except ApiError as error:
            if isinstance(error, UnreachableError) or error.status not in {None, 400, 408, 413, 500, 502, 504}:
                raise
            raise CallError(str(error)) from None
        if result.failure:
            raise CallError(result.failure)
        return result.output

    with OutputApi.from_environment(catalog) as api:
        yield invoke
