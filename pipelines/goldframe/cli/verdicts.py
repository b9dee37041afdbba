"""Commands that judge a run."""

from typing import Annotated, Any

import typer

import goldframe
from goldframe.cli.command import command
from goldframe.outcome import Outcome

app = typer.Typer()


@command(app, "check", "goldframe check golden.json report.json --tolerance 0.2")
def check(
    golden: Annotated[str, typer.Argument(help="A dataset with expected scores.")],
    report: Annotated[str, typer.Argument(help="The run to hold to them.")],
    model: Annotated[
        str | None, typer.Option(help="Default: the golden set's source model, else the only one.")
    ] = None,
    tolerance: Annotated[float, typer.Option(help="How far below its expected score a score may be.")] = 0.0,
    allow_missing: Annotated[bool, typer.Option("--allow-missing", help="Accept a partial run.")] = False,
    **reading: Any,
) -> Outcome:
    """Check a run against a golden set's expected scores."""
    return goldframe.check(golden, report, model=model, tolerance=tolerance, allow_missing=allow_missing, **reading)
