"""Runs one function over many tasks: here and in helper processes, or on a Dask cluster."""

import importlib
import logging
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, Self, TypeVar

from goldframe.errors import GoldframeError, TargetError, UsageError
from goldframe.io import dependencies, startup

T = TypeVar("T")
R = TypeVar("R")

# A helper takes half a second to start, so it is called in only for work that looks like lasting longer.
MANY_FILES = 2000
LARGE_FILE = 1 << 26
_PATIENCE_SECONDS = 0.3
CORES = min(16, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)

_Notes = list[tuple[str, int, str]]
_Reply = tuple[Any, GoldframeError | None, _Notes]
_Lane = Callable[[Callable[[Any], Any], Any], Any]


class _HelperLostError(Exception):
    """A helper process ended before it answered, so its task is still to be done."""


class _Helper:
    """A worker process, which imports nothing from the working folder and ends with its parent.

    The usual pools do not fit: Polars' threads do not survive a fork, ``multiprocessing`` reruns the user's script,
    and loky's resource trackers import a user's ``random.py`` and outlive a killed parent.
    """

    def __init__(self) -> None:
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "POLARS_MAX_THREADS": "1"}
        command = [sys.executable, "-P", "-c", "from goldframe.io.workers import serve; serve()"]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment, pipesize=1 << 20
        )

    def run(self, function: Callable[[T], R], task: T) -> Any:
        assert self.process.stdin
        assert self.process.stdout
        try:
            pickle.dump((function, task), self.process.stdin)
            self.process.stdin.flush()
            reply = pickle.load(self.process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            raise _HelperLostError from None
        return _delivered(reply)

    def stop(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:
            pass


class Workers:
    """Shares tasks between this process and, for long work, a helper on each other core.

    What a helper fails to do is done here.
    """

    def __init__(self, preload: str = "goldframe.loading.batches") -> None:
        """A helper imports ``preload`` before it takes a task, so that none waits for a helper to start."""
        self._preload = preload
        self._helpers: dict[_Helper, threading.Thread] = {}
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._is_started = False

    def __enter__(self) -> Self:
        self._token = _at_hand.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _at_hand.reset(self._token)
        for helper in self._helpers:
            self._jobs.put(None)
            helper.process.kill()
        for helper, thread in self._helpers.items():
            thread.join()
            helper.stop()

    def start(self) -> None:
        """Starts the helpers ahead of work that is known to be long."""
        if self._is_started:
            return
        self._is_started = True
        for _ in range(CORES - 1):
            try:
                helper = _Helper()
            except OSError:
                return
            self._helpers[helper] = threading.Thread(target=self._feed, args=(helper,), daemon=True)
            self._helpers[helper].start()

    def map(self, function: Callable[[T], R], tasks: Iterable[T], done: Callable[[T], None] | None = None) -> list[R]:
        """Returns the results in the order of the tasks, which are taken one at a time as a process is free."""
        job, began = _Job(function, tasks, done), time.monotonic()
        offered = 0
        while True:
            for _ in range(len(self._helpers) - offered):
                self._jobs.put(job)
            offered = len(self._helpers)
            if not job.step(lambda function, task: function(task), wait=True):
                return job.results()
            if time.monotonic() - began > _PATIENCE_SECONDS and job.has_more():
                self.start()

    def _feed(self, helper: _Helper) -> None:
        with suppress(_HelperLostError):
            helper.run(_prepare, self._preload)
            while job := self._jobs.get():
                while job.step(helper.run):
                    pass


_at_hand: ContextVar[Workers | None] = ContextVar("workers", default=None)


def at_hand(function: Callable[[T], R], tasks: Iterable[T]) -> list[R]:
    """Maps a reader's tasks on the workers of the operation that called it, if it has any."""
    workers = _at_hand.get()
    return workers.map(function, tasks) if workers else list(map(function, tasks))


class Cluster(Workers):
    """A Dask cluster. Its scheduler places the tasks, and runs again those of a worker that dies."""

    def __init__(self, address: str) -> None:
        super().__init__()
        dependencies.unrepeatable()
        try:
            from distributed import Client
        except ImportError:
            raise UsageError('--scheduler needs Dask. In a clone of goldframe, run: pip install ".[dask]"') from None
        try:
            self._client: Any = Client(address, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise TargetError(f"Cannot reach the Dask scheduler at {address}: {error}") from None

    def __exit__(self, *_: object) -> None:
        _at_hand.reset(self._token)
        self._client.close()

    def start(self) -> None:
        pass

    def map(self, function: Callable[[T], R], tasks: Iterable[T], done: Callable[[T], None] | None = None) -> list[R]:
        from distributed import as_completed

        if not (threads := sum(self._client.nthreads().values())):
            logging.getLogger(__name__).warning("The Dask scheduler has no workers. Waiting for one.")
        numbered = enumerate(tasks)
        running: dict[Any, tuple[int, T]] = {}
        results: dict[int, R] = {}
        finishing: Any = as_completed(loop=self._client.loop)
        while True:
            while len(running) < 2 * threads + 2 and (following := next(numbered, None)):
                # Pickled here, so that Dask does not search every task for its own collections.
                future = self._client.submit(_on_cluster, pickle.dumps((function, following[1])), pure=False)
                running[future] = following
                finishing.add(future)
            if not running:
                return [results[number] for number in range(len(results))]
            number, task = running.pop(future := next(finishing))
            try:
                reply = future.result()
            except Exception as error:
                raise TargetError(
                    f"The Dask cluster failed: {error!r}. Every worker needs this version of goldframe. "
                    "Run the command again to go on from the finished parts."
                ) from None
            results[number] = _delivered(reply)
            if done:
                done(task)


class _Job:
    """The tasks of one ``map``, shared between threads."""

    def __init__(self, function: Callable[[Any], Any], tasks: Iterable[Any], done: Callable[[Any], None] | None):
        self._function, self._tasks, self._done = function, enumerate(tasks), done
        self._next: list[tuple[int, Any]] = []
        self._results: dict[int, Any] = {}
        self._error: BaseException | None = None
        self._running = 0
        self._changed = threading.Condition()

    def has_more(self) -> bool:
        with self._changed:
            try:
                if not (self._error or self._next) and (following := next(self._tasks, None)):
                    self._next.append(following)
            except Exception as error:
                self._error = error
            return bool(self._next) and not self._error

    def step(self, lane: _Lane, wait: bool = False) -> bool:
        """Does one task, if there is one. ``wait`` stays for any that another lane may hand back."""
        with self._changed:
            while not self.has_more():
                if not (wait and self._running):
                    return False
                self._changed.wait()
            number, task = self._next.pop()
            self._running += 1
        try:
            self._results[number] = lane(self._function, task)
            if self._done:
                self._done(task)
        except _HelperLostError:
            self._next.append((number, task))
            raise
        except Exception as error:
            self._error = self._error or error
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()
        return True

    def results(self) -> list[Any]:
        if self._error:
            raise self._error
        return [self._results[number] for number in range(len(self._results))]


def serve() -> None:
    """Runs a helper, which answers the tasks on its standard input and ends the moment that closes."""
    startup.own_the_process()
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    tasks: queue.SimpleQueue[tuple[Callable[[Any], Any], Any]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                tasks.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    try:
        while True:
            pickle.dump(_answered(*tasks.get()), replies)
            replies.flush()
    finally:
        os._exit(1)  # The parent does the task itself, and so meets the same fault with a traceback.


def _prepare(module: str) -> None:
    importlib.import_module(module)


def _on_cluster(call: bytes) -> _Reply:
    return _answered(*pickle.loads(call))


def _answered(function: Callable[[T], Any], task: T) -> _Reply:
    with _collected() as notes:
        try:
            return function(task), None, notes
        except GoldframeError as error:
            return None, error, notes


def _delivered(reply: _Reply) -> Any:
    result, error, notes = reply
    for logger, level, message in notes:
        logging.getLogger(logger).log(level, "%s", message)
    if error:
        raise error
    return result


@contextmanager
def _collected() -> Iterator[_Notes]:
    """Collects what this thread logs, to be logged again in the user's process."""
    notes: _Notes = []
    thread = threading.get_ident()

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                notes.append((record.name, record.levelno, record.getMessage()))

    log, collector = logging.getLogger("goldframe"), Collector()
    log.setLevel(logging.INFO)
    log.addHandler(collector)
    try:
        yield notes
    finally:
        log.removeHandler(collector)
