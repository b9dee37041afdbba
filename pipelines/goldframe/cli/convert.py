"""Commands that move data between formats."""

from typing import Annotated, Any

import typer

import goldframe
from goldframe.cli.command import Force, SourcesArgument, Where, command
from goldframe.model.outcome import Outcome


@command("convert", "goldframe convert questions.csv -o samples.jsonl --to inspect")
def convert(
    sources: SourcesArgument,
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")],
    to: Annotated[
        str | None,
        typer.Option(
            metavar="FORMAT", help="A name from `goldframe formats`. By default, the output's extension decides."
        ),
    ] = None,
    where: Where = None,
    allow_loss: Annotated[
        bool, typer.Option("--allow-loss", help="Write even if the format cannot hold everything.")
    ] = False,
    raw: Annotated[bool, typer.Option("--raw", help="Do not escape formulas in CSV and TSV.")] = False,
    force: Force = False,
    **reading: Any,
) -> Outcome:
    """Convert, filter and merge cases into one file."""
    return goldframe.convert(
        sources, output, to=to, where=where, allow_loss=allow_loss, raw=raw, force=force, **reading
    )


@command("formats", "goldframe formats")
def formats() -> Outcome:
    """List the formats that goldframe reads and writes."""
    return goldframe.list_formats()
