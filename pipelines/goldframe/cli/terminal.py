"""Printing. Whatever came from a user's file is shown as text: never as markup or control codes."""

import io
import logging
import os
import shutil
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

import typer

from goldframe.io import progress
from goldframe.io.text import printable
from goldframe.model.outcome import Block, Grid, Line

_COLOURS = {"good": "green", "warning": "yellow", "bad": "red"}
_PREFIXES = {logging.WARNING: "Warning: ", logging.ERROR: "Error: "}
_BAR_AFTER_SECONDS = 0.5


def complain(message: str) -> None:
    """Prints to stderr. That nobody reads it must not change the exit code."""
    try:
        print(printable(message), file=sys.stderr, flush=True)
    except OSError:
        silence(sys.stderr.fileno())


def silence(descriptor: int) -> None:
    """Sends whatever is written to a file descriptor to the null device."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def open_closed_streams() -> None:
    """Replaces a closed stdout or stderr by the null device, before a data file can take its descriptor."""
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        if getattr(sys, name) is None:
            silence(descriptor)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, "w", closefd=False))


def reserve_stdout() -> TextIO:
    """Returns the real stdout, and sends to stderr whatever else is written there, by child processes too."""
    sys.stdout.flush()
    reserved = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(2, 1)
    return reserved


def show(blocks: Iterable[Block]) -> None:
    for block in blocks:
        if isinstance(block, Line):
            _show_line(block)
        else:
            _show_grid(block)


def _show_line(line: Line) -> None:
    text = printable(line.text)
    if line.tone != "plain" and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        text = typer.style(text, fg=_COLOURS.get(line.tone), bold=line.tone == "title", dim=line.tone == "dim")
    print(text)


def _show_grid(grid: Grid) -> None:
    from goldframe.cli.grid import lines

    if grid.title:
        _show_line(Line(grid.title, "title"))
    is_bounded = sys.stdout.isatty() or "COLUMNS" in os.environ
    print("\n".join(lines(grid, shutil.get_terminal_size().columns if is_bounded else None)))


class _Notes(logging.Handler):
    """Prints each note once, though a file may be parsed in several passes."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (note := _PREFIXES.get(record.levelno, "") + record.getMessage()) not in self._said:
            self._said.add(note)
            complain(note)


@contextmanager
def _bar(description: str, total: int | None) -> Iterator[progress.Advance]:
    """A bar that appears only once the work has proved to be long."""
    done, finished = 0, threading.Event()

    def advance(count: int) -> None:
        nonlocal done
        done += count

    def draw() -> None:
        if finished.wait(_BAR_AFTER_SECONDS):
            return
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(escape(printable(description)), total=total, completed=done)
            while not finished.wait(0.1):
                bar.update(task, completed=done)

    drawing = threading.Thread(target=draw, daemon=True)
    drawing.start()
    try:
        yield advance
    finally:
        finished.set()
        drawing.join()


@contextmanager
def attached() -> Iterator[None]:
    """Writes UTF-8 whatever the locale, and sends the library's notes and progress to stderr."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    log, notes = logging.getLogger("goldframe"), _Notes()
    log.setLevel(logging.INFO)
    log.addHandler(notes)
    token = progress.display.set(_bar if sys.stderr.isatty() else None)
    try:
        yield
    finally:
        progress.display.reset(token)
        log.removeHandler(notes)
