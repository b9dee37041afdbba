"""Targets, which turn a case's input into an output: a Python function, a command or a built-in model."""

import functools
import inspect
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import msgspec

from goldframe.errors import TargetError, UsageError, suggest
from goldframe.formats.output.case_file import date_text
from goldframe.io import dependencies
from goldframe.operations.running import calls
from goldframe.operations.running.calls import CallError
from goldframe.operations.running.pacing import FinalError, Pacer
from goldframe.operations.running.user_code import ProjectCode

MAX_OUTPUT_DEPTH = 90

# Takes an input and a model, and gives a JSON value or a Reply. Raises CallError where that call failed, and
# TargetError where every call would.
Invoke = Callable[[Any, str | None], Any]


class Reply(msgspec.Struct, frozen=True):
    """A built-in model's output, with what the provider says that it used."""

    output: Any
    cost_usd: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None


class TargetResult(msgspec.Struct, frozen=True):
    """One call of a target, without its secrets. ``output`` means something only where ``error`` is None."""

    output: Any
    error: str | None
    started_at: str | None = None
    latency_ms: float | None = None
    cost_usd: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None


@dataclass(frozen=True)
class Target:
    """Makes the calls, times them and redacts what they give. Threads may share one."""

    invoke: Invoke
    redact: Callable[[Any], Any]
    pacer: Pacer = field(default_factory=Pacer)
    is_builtin: bool = False

    def run(self, input: Any, model: str | None = None) -> TargetResult:
        """The result of one call, as it may be stored."""
        return self.call(input, model)[0]

    def call(self, input: Any, model: str | None = None) -> tuple[TargetResult, Any]:
        """The result of one call, and its output with nothing redacted. The latency is that of the last try."""
        started_at, start = timestamp(), time.perf_counter()

        def try_once() -> Reply:
            nonlocal start
            start = time.perf_counter()
            given = self.invoke(input, model)
            reply = given if isinstance(given, Reply) else _with_own_figures(given)
            _check_depth(reply.output)
            return reply

        try:
            reply, error = self.pacer.call(try_once, built_in=self.is_builtin), None
        except CallError as failure:
            reply, error = Reply(None), self.redact(str(failure))
        latency_ms = round((time.perf_counter() - start) * 1000)
        usage = (reply.cost_usd, reply.input_tokens, reply.output_tokens)
        return TargetResult(self.redact(reply.output), error, started_at, latency_ms, *usage), reply.output


def timestamp() -> str:
    """The present moment, as reports and case files write it."""
    return date_text(datetime.now(UTC))


@contextmanager
def open_target(
    *,
    target: str | Callable[..., Any] | None,
    command: str | None,
    code: ProjectCode,
    redact: Callable[[Any], Any],
    timeout: float = calls.TIMEOUT,
    models: Sequence[str] = (),
    pacer: Pacer | None = None,
) -> Iterator[Target]:
    """The user's function, given or named, or else their command. Leaving stops any command still running."""
    if target is not None and command is not None:
        raise UsageError("Give --target or --command, not both.")
    dependencies.unrepeatable()
    pacer = pacer or Pacer()
    if target is not None:
        function = _named_function(target, code) if isinstance(target, str) else target
        yield Target(_invoker(function, target_name(target), timeout, len(models)), redact, pacer)
        return
    from goldframe.operations.running.shell import ShellCommand

    shell = ShellCommand(command or "", str(code.root), timeout)
    with shell.supervised():
        yield Target(shell, redact, pacer)


def target_name(target: str | Callable[..., Any]) -> str:
    """What messages and reports call a function target."""
    if isinstance(target, str):
        return target
    named = target if hasattr(target, "__qualname__") else getattr(target, "func", type(target))
    return f"{getattr(named, '__module__', None) or ''}:{getattr(named, '__qualname__', type(named).__name__)}"


def _named_function(name: str, code: ProjectCode) -> Callable[..., Any]:
    module_name, _, attribute = name.rpartition(":")
    if not (module_name and attribute):
        raise UsageError(f"The target '{name}' must be module:function or path/to/file.py:function.")
    module = code.load(module_name)
    found: Any = module
    for step in attribute.split("."):
        found = getattr(found, step, None)
    if not callable(found):
        defined = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise TargetError(f"{module_name} has no function '{attribute}'. {suggest(attribute, defined)}")
    function: Callable[..., Any] = found
    return function


def _invoker(function: Callable[..., Any], name: str, timeout: float, model_count: int) -> Invoke:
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


def _with_own_figures(output: Any) -> Reply:
    """A user's target reports its cost and tokens as fields of its output."""
    if type(output) is not dict:
        return Reply(output)
    return Reply(
        output, cost_in(output.get("cost_usd")), *map(count_in, map(output.get, ("input_tokens", "output_tokens")))
    )


def cost_in(value: Any) -> float | None:
    """The value, if it can be an amount of money."""
    return value if type(value) in (int, float) and 0 <= value < math.inf else None


def count_in(value: Any) -> int | None:
    """The value, if it can be a number of tokens."""
    return value if type(value) is int and 0 <= value < 2**53 else None


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_OUTPUT_DEPTH + 1):
        nested = [item.values() if type(item) is dict else item for item in level if type(item) in (dict, list)]
        if not nested:
            return
        level = [member for members in nested for member in members]
    raise FinalError(f"the output is nested more than {MAX_OUTPUT_DEPTH} levels deep")
