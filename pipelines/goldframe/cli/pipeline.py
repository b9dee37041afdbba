"""The command that runs a pipeline file."""

from typing import Annotated

import typer

import goldframe
from goldframe.cli.command import command, pairs
from goldframe.model.outcome import Outcome


@command("run", "goldframe run pipelines/golden.yaml --set min_score=4.2")
def run(
    pipeline: Annotated[str, typer.Argument(help="A pipeline file.")],
    set: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Set a variable. Repeatable.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Run every step. Edited outputs are still kept.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would run, and why.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Run nothing, and exit 1 if an output is stale.")] = False,
) -> Outcome:
    """Run the steps of a pipeline whose inputs have changed."""
    return goldframe.run_pipeline(pipeline, set=pairs(set, "--set"), force=force, dry_run=dry_run, check=check)
