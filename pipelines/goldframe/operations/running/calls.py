"""Calls a user's functions: sync or async, within a time limit, several at once."""

import functools
import inspect
import json
import logging
import math
import os
import sysconfig
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from goldframe.errors import SourceError, UsageError
from goldframe.io import jsontext
from goldframe.io.text import counted

if TYPE_CHECKING:
    import asyncio

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

CONCURRENCY = 4
MAX_CONCURRENCY = 256
TIMEOUT = 600.0
GRACE_SECONDS = 10.0

_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
_GOLDFRAME = str(Path(__file__).parents[2]) + os.sep

_Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]]]

_loop_lock = threading.Lock()
# By process id, since a forked child has none of its parent's threads.
_idle: defaultdict[int, list[_Inbox]] = defaultdict(list)


class CallError(Exception):
    """One call failed, which says nothing about the next."""


@dataclass
class _Slot:
    """The right to have one call under way. A thread cannot be stopped, so a call that timed out still holds it."""

    overdue: Future[Any] | None = None
    given_up_at: float = 0.0

    @property
    def is_free(self) -> bool:
        return self.overdue is None or self.overdue.done()

    def wait_until_free(self) -> None:
        if self.overdue and not wait([self.overdue], max(0, self.given_up_at - time.monotonic())).done:
            raise CallError(
                "not started, because calls that timed out are still running and fill --concurrency. "
                "Give the function a time limit of its own, or make it async"
            )


_slot: ContextVar[_Slot] = ContextVar("slot")


def check_limits(concurrency: int, timeout: float) -> None:
    if not 1 <= concurrency <= MAX_CONCURRENCY:
        raise UsageError(f"--concurrency is {concurrency}. Give a number from 1 to {MAX_CONCURRENCY}.")
    if not 0 < timeout <= 30 * 86_400:
        raise UsageError(f"--timeout is {timeout:g}. Give a number of seconds above 0, and at most 30 days' worth.")


def is_library(file: str) -> bool:
    """Whether a file belongs to Python, to an installed package or to goldframe, and not to the user."""
    return file.startswith((_STANDARD_LIBRARY, _GOLDFRAME, "<")) or "site-packages" in file or "dist-packages" in file


def described(error: BaseException) -> str:
    """An exception on one line, with the last place in the user's own code that it passed."""
    places = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not is_library(frame.f_code.co_filename)
    ]
    message = str(error).encode(errors="replace").decode()
    return type(error).__name__ + (f": {message}" if message else "") + (places[-1] if places else "")


def as_json(value: Any) -> Any:
    """A copy of the value as it would be read back from a JSON file."""
    try:
        plain = msgspec.to_builtins(value, str_keys=True, enc_hook=_plain)
        # Unlike msgspec's, this encoder lets half an emoji through, for the decoder to replace.
        return jsontext.decode(json.dumps(plain), "The output")
    except (TypeError, ValueError, RecursionError, SourceError) as error:
        raise CallError(f"the result cannot be written as JSON: {error}") from None


def copied(value: Any) -> Any:
    """A copy of a JSON value, so that a user's function cannot change what the next one sees, or what is saved."""
    return jsontext.decode(jsontext.encode(value), "The case")


def _plain(value: Any) -> Any:
    """Converts Pydantic models, NumPy values and paths, beyond the dataclasses and dates that msgspec knows."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"it holds a value of type {type(value).__name__}")


def call(function: Callable[[], Any], timeout: float) -> Any:
    """The function's result, awaited if need be. Raises CallError for whatever it raises, and when time is up."""
    slot = _slot.get(_Slot())
    slot.wait_until_free()
    deadline = time.monotonic() + timeout
    slot.overdue, slot.given_up_at = _in_thread(function), deadline + max(timeout, GRACE_SECONDS)
    value = _outcome(slot.overdue, deadline, timeout)
    slot.overdue = None
    if not inspect.isawaitable(value):
        return value
    import asyncio

    with _loop_lock:
        loop = _event_loop(os.getpid())
    return _outcome(asyncio.run_coroutine_threadsafe(_awaited(value), loop), deadline, timeout)


def _outcome(future: Future[Any], deadline: float, timeout: float) -> Any:
    try:
        error = future.exception(deadline - time.monotonic())
    except TimeoutError:
        # This stops a coroutine. A thread cannot be stopped, and is left to end with the process.
        future.cancel()
        raise CallError(f"no answer within {timeout:g} s") from None
    if error:
        raise error if isinstance(error, CallError) else CallError(described(error))
    return future.result()


async def _awaited(value: Awaitable[Any]) -> Any:
    try:
        return await value
    except BaseException as error:
        # SystemExit would otherwise end the loop that every call shares.
        raise CallError(described(error)) from None


@functools.cache
def _event_loop(_process: int) -> "asyncio.AbstractEventLoop":
    """Starts the loop that serves every call. An async client is bound to the loop on which it was first used."""
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _in_thread(function: Callable[[], Result]) -> Future[Result]:
    """Runs a function on a daemon thread. An executor's threads would keep the process alive while a call hangs."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()
    try:
        inbox = _idle[os.getpid()].pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=[inbox], daemon=True).start()
    inbox.put((function, future))
    return future


def _serve(inbox: _Inbox) -> None:
    while True:
        function, future = inbox.get()
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)
        del function, future
        _idle[os.getpid()].append(inbox)


def concurrently(
    function: Callable[[Item], Result], items: Iterable[Item], concurrency: int
) -> Iterator[tuple[Item, Result]]:
    """Yields each item with its result, as they finish.

    A ``call`` that timed out counts against ``concurrency`` until it ends. When such calls fill it for another
    timeout, or ``GRACE_SECONDS`` if that is longer, the calls of the remaining items fail without starting.

    After an exception or Ctrl-C no further call starts. Those under way may have been paid for, so their results
    are still yielded before the exception is raised; after Ctrl-C, for ``GRACE_SECONDS`` at most.
    """
    waiting = list(items)[::-1]
    idle = [_Slot() for _ in range(concurrency)]
    running: dict[Future[Result], tuple[Item, _Slot]] = {}
    stop: BaseException | None = None
    deadline = math.inf
    while (running or (waiting and not stop)) and time.monotonic() < deadline:
        try:
            while waiting and not stop and (slot := _take_slot(idle, is_last_resort=not running)):
                item = waiting.pop()
                running[_in_thread(functools.partial(_in_slot, slot, function, item))] = item, slot
            if not running:
                time.sleep(0.01)
            # Polars installs a handler under which Ctrl-C does not end a wait, so each wait is short.
            finished = wait(running, 0.1, FIRST_COMPLETED).done
        except KeyboardInterrupt as interrupt:
            if isinstance(stop, KeyboardInterrupt):
                raise
            stop, deadline = interrupt, time.monotonic() + GRACE_SECONDS
            log.info("Waiting for %s under way. Press Ctrl-C again to stop now.", counted(len(running), "call"))
            continue
        for future in finished:
            item, slot = running.pop(future)
            idle.append(slot)
            if error := future.exception():
                stop = stop or error
            else:
                yield item, future.result()
    if stop:
        raise stop


def _take_slot(idle: list[_Slot], *, is_last_resort: bool) -> _Slot | None:
    """A free slot. As a last resort, once every overdue call is given up, one in which calls fail at once."""
    for position, slot in enumerate(idle):
        if slot.is_free:
            return idle.pop(position)
    return idle.pop() if is_last_resort and all(slot.given_up_at < time.monotonic() for slot in idle) else None


def _in_slot(slot: _Slot, function: Callable[[Item], Result], item: Item) -> Result:
    token = _slot.set(slot)
    try:
        return function(item)
    finally:
        _slot.reset(token)
