"""The command that makes and updates golden sets."""

from typing import Annotated, Any, Literal

import typer

import goldframe
from goldframe.cli.command import Force, Where, command
from goldframe.errors import UsageError
from goldframe.model.outcome import Outcome


@command("dataset from-bench", "goldframe dataset from-bench report.json --min-score 4.0 -o golden.json")
def from_bench(
    reports: Annotated[list[str], typer.Argument(help="A report, or several of the same cases to calibrate with.")],
    output: Annotated[str | None, typer.Option("--output", "-o", help="The golden set to write: JSON or YAML.")] = None,
    min_score: Annotated[
        float | None, typer.Option(help="Keep only the items with at least this overall score.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="Whose scores to take. [default: the winner, else the first]")
    ] = None,
    name: Annotated[str | None, typer.Option("--name", "-n", help="The set's name. [default: from-REPORT]")] = None,
    where: Where = None,
    human_scores: Annotated[
        bool, typer.Option("--human-scores", help="Prefer a reviewer's score to the judge's.")
    ] = False,
    labels: Annotated[
        str | None, typer.Option(metavar="FILE", help="Take the scores, references and drops of a review sheet.")
    ] = None,
    to: Annotated[
        Literal["evaly", "evaly-bench"], typer.Option(help="evaly-bench is the shape that `evaly bench` can run.")
    ] = "evaly",
    update: Annotated[
        str | None, typer.Option(metavar="GOLDEN", help="Accept the scores into this golden set, and print the diff.")
    ] = None,
    force: Force = False,
    **reading: Any,
) -> Outcome:
    """Make a golden set from a report's scores."""
    if output is None and update is None:
        raise UsageError("Name the golden set to write with --output, or one to bring up to date with --update.")
    return goldframe.from_bench(
        reports,
        output,
        min_score=min_score,
        model=model,
        name=name,
        where=where,
        human_scores=human_scores,
        labels=labels,
        to=to,
        update=update,
        force=force,
        **reading,
    )
