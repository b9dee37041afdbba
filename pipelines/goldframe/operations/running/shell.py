"""A shell command as a target. A timeout, or the end of the run, ends every process that it started."""

import os
import selectors
import signal
import subprocess
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import IO, Any

from goldframe.errors import SourceError, TargetError, UsageError
from goldframe.io import jsontext
from goldframe.io.text import shortened
from goldframe.operations.running.calls import CallError
from goldframe.operations.running.pacing import FinalError

MAX_OUTPUT_BYTES = 256 << 20

_STDERR_TAIL_BYTES = 20_000
_CHUNK_BYTES = 1 << 20
# Every process of a call inherits this variable, by which one that has left its parent and session is still found.
_MARKER = "GOLDFRAME_CALL"
_CANNOT_RUN = (126, 127)


class ShellCommand:
    """A case reaches the command on stdin and the model in a variable, never as part of the command line."""

    def __init__(self, line: str, folder: str, timeout: float) -> None:
        if not line.strip():
            raise UsageError("--command is empty. Give a program that reads JSON on stdin and prints JSON.")
        self._line, self._folder, self._timeout = line, folder, timeout
        self._running: dict[str, int] = {}
        self._is_stopped = False
        self._lock = threading.RLock()

    def __call__(self, input: Any, model: str | None) -> Any:
        try:
            with tempfile.TemporaryFile() as stdin:
                stdin.write(jsontext.encode(input) + b"\n")
                stdin.seek(0)
                code, printed, stderr = self._execute(stdin, model)
        except OSError as error:
            raise TargetError(f"The command cannot be run: {error.strerror}. Check that the disk has room.") from None
        last_line = stderr.decode(errors="replace").strip().rpartition("\n")[2]
        if code in _CANNOT_RUN:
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

    @contextmanager
    def supervised(self) -> Iterator[None]:
        """Stops the calls under way on leaving, and on a signal that would end this process without its leaving."""

        def stop_and_pass_on(number: int, _frame: FrameType | None) -> None:
            self._stop()
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

        is_main = threading.current_thread() is threading.main_thread()
        fatal = [
            each for each in (signal.SIGTERM, signal.SIGHUP) if is_main and signal.getsignal(each) == signal.SIG_DFL
        ]
        for number in fatal:
            signal.signal(number, stop_and_pass_on)
        try:
            yield
        finally:
            self._stop()
            for number in fatal:
                signal.signal(number, signal.SIG_DFL)

    def _stop(self) -> None:
        with self._lock:
            self._is_stopped = True
            for marker, leader in self._running.items():
                _kill_tree(leader, marker)

    def _execute(self, stdin: IO[bytes], model: str | None) -> tuple[int, bytes, bytes]:
        marker = uuid.uuid4().hex
        with self._lock:
            if self._is_stopped:
                raise FinalError("the run was stopped")
            process = subprocess.Popen(
                self._line,
                shell=True,
                cwd=self._folder,
                env={**os.environ, "GOLDFRAME_MODEL": model or "", _MARKER: marker},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
            self._running[marker] = process.pid
        with process:
            try:
                return _collect(process, self._timeout)
            except BaseException:
                _kill_tree(process.pid, marker)
                raise
            finally:
                with self._lock:
                    del self._running[marker]


def _collect(process: subprocess.Popen[bytes], timeout: float) -> tuple[int, bytes, bytes]:
    """The exit code, all of stdout and the end of stderr. ``communicate`` would keep both without any bound."""
    assert process.stdout
    assert process.stderr
    deadline, printed, tail = time.monotonic() + timeout, bytearray(), b""
    with selectors.DefaultSelector() as selector:
        for pipe in (process.stdout, process.stderr):
            selector.register(pipe, selectors.EVENT_READ)
        is_printing, is_done, pause = True, False, 0.0005
        while not is_done:
            # A server that the command left behind may hold stderr open, so only stdout's end is waited for.
            is_done = not is_printing and process.poll() is not None
            if (left := deadline - time.monotonic()) <= 0 and not is_done:
                raise CallError(f"no answer within {timeout:g} s")
            if not is_printing:
                left, pause = 0 if is_done else min(left, pause), min(2 * pause, 0.05)
            for key, _ in selector.select(min(left, 3600)):
                if not (chunk := os.read(key.fd, _CHUNK_BYTES)):
                    selector.unregister(key.fileobj)
                if key.fileobj is process.stdout:
                    printed += chunk
                    is_printing = bool(chunk)
                else:
                    tail = (tail + chunk)[-_STDERR_TAIL_BYTES:]
            if len(printed) > MAX_OUTPUT_BYTES:
                raise FinalError(f"the command printed more than the limit of {MAX_OUTPUT_BYTES >> 20} MiB")
    return process.returncode, bytes(printed), tail


def _kill_tree(leader: int, marker: str) -> None:
    """Ends the shell, and every process that descends from it, is in its session or carries its marker."""
    import psutil

    def belongs(process: psutil.Process) -> bool:
        with suppress(psutil.Error, OSError):
            if process.create_time() >= since and process.status() != psutil.STATUS_ZOMBIE:
                return os.getsid(process.pid) == leader or process.environ().get(_MARKER) == marker
        return False

    since, found = psutil.Process().create_time(), set()
    with suppress(psutil.Error):
        found = set(psutil.Process(leader).children(recursive=True))
    killed: set[psutil.Process] = set()
    # A process may start another just before it is killed, so the search goes on until it finds none.
    while found := (found | set(filter(belongs, psutil.process_iter()))) - killed:
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        killed |= found
