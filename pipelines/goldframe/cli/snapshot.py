"""The command that writes a snapshot."""

from typing import Annotated, Any

import typer

import goldframe
from goldframe.cli.command import SourcesArgument, command
from goldframe.model.outcome import Outcome


@command("snapshot", "goldframe snapshot logs/runs reports/*.json -o snapshot")
def snapshot(
    sources: SourcesArgument,
    output: Annotated[str, typer.Option("--output", "-o", metavar="FOLDER", help="A folder or an s3:// prefix.")],
    since: Annotated[str | None, typer.Option(metavar="DAY", help="Read no file dated before this day.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DAY", help="Read no file dated after this day.")] = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Drop the rows of files that are gone or outside those days.")
    ] = False,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Read on this Dask cluster.")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Write among other files, over damage, or over a source's namesake.")
    ] = False,
    **reading: Any,
) -> Outcome:
    """Store the sources' tables as Parquet. A later run reads only new and changed files."""
    return goldframe.snapshot(
        sources, output, since=since, until=until, prune=prune, scheduler=scheduler, force=force, **reading
    )
