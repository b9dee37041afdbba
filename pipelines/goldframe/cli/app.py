"""The tree of commands, and what happens around each: logging, progress and errors."""

import gc
import os
import sys
from copy import copy
from typing import Annotated

import typer

import goldframe
from goldframe.cli import convert, curation, dataset, pipeline, query, running, snapshot, terminal, verdicts, workflow
from goldframe.errors import GoldframeError
from goldframe.io.startup import own_the_process


def _group(summary: str, *members: typer.Typer) -> typer.Typer:
    group = typer.Typer(
        help=summary,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for member in members:
        group.add_typer(member)
    return group


app = _group(
    "Golden test sets, SQL and regression checks for AI evaluations.\n\n"
    "Example: goldframe dataset from-bench report.json --min-score 4 -o golden.json",
    verdicts.app,
    running.bench_app,
    query.app,
    snapshot.app,
    convert.app,
    pipeline.app,
)
app.add_typer(
    _group(
        "Make, inspect and curate datasets.\n\nExample: goldframe dataset stats golden.json", dataset.app, curation.app
    ),
    name="dataset",
)
_workflow = _group(
    "Keep and evaluate a workflow's test cases.\n\nExample: goldframe workflow test blog --cached", running.test_app
)
_workflow.add_typer(
    _group("List, generate and migrate cases.\n\nExample: goldframe workflow dataset list blog", workflow.app),
    name="dataset",
)
app.add_typer(_workflow, name="workflow")


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"goldframe {goldframe.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


def _pruned(group: typer.Typer, words: list[str]) -> typer.Typer | None:
    """The group with only the command that ``words`` name, if it has one. Typer takes a millisecond to build each."""
    kept = copy(group)
    kept.registered_commands = [command for command in group.registered_commands if [command.name] == words[:1]]
    kept.registered_groups = []
    for member in map(copy, group.registered_groups):
        is_named = isinstance(member.name, str)
        if member.typer_instance and (not is_named or [member.name] == words[:1]):
            member.typer_instance = _pruned(member.typer_instance, words[is_named:])
            kept.registered_groups += [member] if member.typer_instance else []
    return kept if kept.registered_commands or kept.registered_groups else None


def run(arguments: list[str]) -> int:
    """Runs one command line and gives its exit code."""
    try:
        with terminal.attached():
            (_pruned(app, arguments) or app)(arguments, prog_name="goldframe")
    except GoldframeError as error:
        terminal.complain(f"Error: {error}")
        return 2
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


def main() -> None:
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        # Only UTF-8 mode makes arguments and file names UTF-8 whatever the locale, and it is set at start-up.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    own_the_process()
    try:
        code = run(sys.argv[1:])
    except Exception as error:
        if os.environ.get("GOLDFRAME_TRACEBACK"):
            raise
        # Python would exit with 1, which CI would take for a verdict on the data.
        terminal.complain(f"Error: unexpected {type(error).__name__}: {error}\nGOLDFRAME_TRACEBACK=1 shows where.")
        code = 2
    gc.freeze()  # Collecting every module's objects on the way out would only make the user wait.
    sys.exit(code)
