"""What commands share: printing their result, ``--json``, and the options that say how sources are read."""

import functools
import inspect
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Annotated, Any, TextIO

import typer

from goldframe.cli import terminal
from goldframe.errors import UsageError
from goldframe.io.startup import own_the_process
from goldframe.model.outcome import Outcome
from goldframe.pipeline.commands import RUN_USERS_CODE

# Each command's callback and example, by its full name.
COMMANDS: dict[str, tuple[Callable[..., None], str]] = {}

Force = Annotated[
    bool, typer.Option("--force", help="Replace an output that goldframe did not write, or that was edited.")
]
Where = Annotated[str | None, typer.Option(metavar="SQL", help="Keep only the cases that meet this condition.")]
SourceArgument = Annotated[str, typer.Argument(help="A file, folder, glob or snapshot.")]
SourcesArgument = Annotated[list[str], typer.Argument(help="Files, folders, globs or snapshots.")]


def _shared(
    *,
    context: typer.Context,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document instead.")] = False,
    from_: Annotated[str | None, typer.Option("--from", metavar="FORMAT", help="The sources' format.")] = None,
    encoding: Annotated[str | None, typer.Option(help="The sources' encoding, where it is not UTF-8.")] = None,
    map: Annotated[
        list[str] | None, typer.Option(metavar="FIELD=COLUMN", help="What a table's column holds. Repeatable.")
    ] = None,
    no_header: Annotated[
        bool, typer.Option("--no-header", help="The table has no header: its columns are column1, column2 and so on.")
    ] = False,
    reshape: Annotated[
        str | None, typer.Option(metavar="SQL", help="Read the result of this query, in which the file is `raw`.")
    ] = None,
    rejects: Annotated[
        str | None, typer.Option(metavar="FILE", help="List unreadable records in this file and go on.")
    ] = None,
    redact: Annotated[
        list[str] | None,
        typer.Option(metavar="REGEX", help="Also redact this pattern in outputs and traces. Repeatable."),
    ] = None,
    no_redact: Annotated[bool, typer.Option("--no-redact", help="Keep the secrets in traces and outputs.")] = False,
) -> None:
    """Only the signature matters."""


_CONTEXT, _JSON, *_READING = inspect.signature(_shared).parameters.values()


def command(name: str, example: str) -> Callable[[Callable[..., Outcome]], None]:
    """Declares a command by its full name. A function that takes ``**reading`` gets the options of ``Reading``."""

    def register(function: Callable[..., Outcome]) -> None:
        @functools.wraps(function)
        def run(context: typer.Context, as_json: bool, **options: Any) -> None:
            stdout = sys.stdout
            for parameter in _READING if len(own) < len(declared) else ():
                if options.get(parameter.name) in (None, False, []):
                    options.pop(parameter.name, None)
            if context.obj and not _runs_users_code(name, options):
                own_the_process()
            elif context.obj and as_json:
                stdout = terminal.reserve_stdout()
            # A user's target or evaluator may print, and stdout is for the result.
            with redirect_stdout(sys.stderr):
                outcome = function(**options)
            _finish(outcome, as_json, stdout)

        declared = inspect.signature(function).parameters.values()
        own = [parameter for parameter in declared if parameter.kind is not parameter.VAR_KEYWORD]
        parameters = [*own, _CONTEXT, _JSON, *(_READING if len(own) < len(declared) else ())]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        COMMANDS[name] = (run, example)

    return register


def pairs(entries: list[str] | None, option: str, separator: str = "=") -> dict[str, Any]:
    """A repeatable ``KEY=VALUE`` option as a mapping."""
    for entry in entries or ():
        if separator not in entry:
            raise UsageError(f"{option} '{entry}' has no '{separator}'. Write it as NAME{separator}VALUE.")
    return dict(entry.split(separator, 1) for entry in entries or ())


def _runs_users_code(name: str, options: dict[str, Any]) -> bool:
    if name == "run":
        from goldframe.pipeline.file import commands_in

        return any(command in RUN_USERS_CODE for command in commands_in(options["pipeline"]))
    return name in RUN_USERS_CODE


def _finish(outcome: Outcome, as_json: bool, stdout: TextIO) -> None:
    """Prints the outcome, and exits with its code."""
    try:
        if as_json:
            from goldframe.io import jsontext

            stdout.write(jsontext.pretty(outcome.to_json()).decode())
        else:
            terminal.show(outcome.describe())
        stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough; the verdict still decides the exit code.
        terminal.silence(stdout.fileno())
    raise typer.Exit(outcome.exit_code)
