"""The tree of commands, and what happens around each: logging, progress and errors."""

import os
import sys
from typing import Annotated

import typer

import goldframe
from goldframe.cli import (  # noqa: F401 - Importing a module declares its commands.
    convert,
    curation,
    dataset,
    editing,
    golden,
    history,
    pipeline,
    query,
    running,
    snapshot,
    terminal,
    verdicts,
    workflow,
)
from goldframe.cli.command import COMMANDS
from goldframe.cli.help import GROUPS, JOBS, GroupedByJob
from goldframe.errors import GoldframeError
from goldframe.io.messages import redacted


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"goldframe {goldframe.__version__}")
        raise typer.Exit


def _root_options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


def build(words: list[str]) -> typer.Typer:
    """The application. Commands take time to build, so where ``words`` name one, it is the only one."""
    commands = [name for names in JOBS.values() for name in names]
    named = [name for name in commands if name.split() == words[: name.count(" ") + 1]]
    groups = {
        name: typer.Typer(
            cls=GroupedByJob,
            help=summary,
            no_args_is_help=True,
            rich_markup_mode=None,
            pretty_exceptions_enable=False,
            context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
        )
        for name, summary in GROUPS.items()
    }
    for name, group in groups.items():
        parent, _, own = name.rpartition(" ")
        if name:
            groups[parent].add_typer(group, name=own)
    for name in named or commands:
        parent, _, own = name.rpartition(" ")
        callback, example = COMMANDS[name]
        groups[parent].command(own, epilog=f"\b\nExample:\n  {example}")(callback)
    groups[""].callback()(_root_options)
    return groups[""]


def run(arguments: list[str], *, is_whole_process: bool = False) -> int:
    """Runs one command line and gives its exit code. ``is_whole_process`` says that the process ends with it."""
    try:
        with terminal.attached():
            build(arguments)(arguments, prog_name="goldframe", obj=is_whole_process)
    except GoldframeError as error:
        terminal.complain(f"Error: {error.message}")
        return 2
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


def main() -> None:
    """The ``goldframe`` executable."""
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        # Only UTF-8 mode makes arguments and file names UTF-8 whatever the locale, and it is set at start-up.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    terminal.open_closed_streams()
    try:
        code = run(sys.argv[1:], is_whole_process=True)
    except Exception as error:
        if os.environ.get("GOLDFRAME_TRACEBACK"):
            raise
        # Python would exit with 1, which CI would take for a verdict on the data.
        terminal.complain(
            f"Error: unexpected {redacted(f'{type(error).__name__}: {error}')}\nGOLDFRAME_TRACEBACK=1 shows where."
        )
        code = 2
    sys.exit(code)
