"""Printing. Whatever came from a user's file is shown as text: never as markup or control codes."""

import io
import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import typer

from goldframe import progress
from goldframe.outcome import Block, Grid, Line

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_COLOURS = {"good": "green", "warning": "yellow", "bad": "red"}
_PIPE_WIDTH = 200


def literal(value: object) -> str:
    text = "" if value is None else str(value).replace("\r\n", "\n")
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def complain(message: str) -> None:
    print(literal(message), file=sys.stderr)


def show(blocks: Iterable[Block]) -> None:
    for block in blocks:
        if isinstance(block, Line):
            _show_line(block)
        else:
            _show_grid(block)


def _show_line(line: Line) -> None:
    text = literal(line.text)
    if line.tone != "plain" and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        text = typer.style(text, fg=_COLOURS.get(line.tone), bold=line.tone == "title", dim=line.tone == "dim")
    print(text)


def _show_grid(grid: Grid) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if grid.title:
        _show_line(Line(grid.title, "title"))
    table = Table(box=box.ROUNDED, border_style="dim")
    for column in grid.columns:
        table.add_column(Text(literal(column)), justify="right" if column in grid.numeric else "left", overflow="fold")
    for row in grid.rows:
        table.add_row(*(Text(literal(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() or "COLUMNS" in os.environ else _PIPE_WIDTH)
    with console.capture() as captured:
        console.print(table)
    sys.stdout.write(captured.get())


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


@contextmanager
def _bar(description: str, total: int | None) -> Iterator[progress.Advance]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(literal(description)), total=total)
        yield lambda done: bar.advance(task, done)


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
