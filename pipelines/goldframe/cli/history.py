"""Commands that follow a suite over time, and hold its judge to people."""

from typing import Annotated, Any

import typer

import goldframe
from goldframe.cli.command import Force, SourceArgument, Where, command
from goldframe.cli.report_options import Html
from goldframe.model.outcome import Outcome


@command("history", "goldframe history runs/ --by topic --html history.html")
def history(
    runs: Annotated[list[str], typer.Argument(help="Reports, folders of them, globs or a snapshot.")],
    by: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Also slice by this metadata key. Repeatable.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="The model to follow, where a run has several.")] = None,
    pass_mark: Annotated[
        float | None, typer.Option(metavar="SCORE", help="The worst passing score. Default: the scale's better half.")
    ] = None,
    html: Html = None,
    force: Force = False,
    **reading: Any,
) -> Outcome:
    """Show the trend of many runs, when they changed, and the flaky cases.

    Runs are ordered by their own dates, else by their names. This is a diagnosis, and exits with 0.
    """
    return goldframe.history(runs, by=by, model=model, pass_mark=pass_mark, html=html, force=force, **reading)


@command("review", "goldframe review run.json --limit 50 -o review.html")
def review(
    source: SourceArgument,
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE", help="The web page to write.")],
    where: Where = None,
    limit: Annotated[int | None, typer.Option(metavar="N", help="Include only the first N cases.")] = None,
    model: Annotated[str | None, typer.Option(help="Show only this model's outputs.")] = None,
    dimension: Annotated[
        list[str] | None, typer.Option(metavar="DIM", help="A dimension to score. Repeatable. Default: the judge's.")
    ] = None,
    scale: Annotated[
        str | None, typer.Option(metavar="LOW-HIGH", help="The scores on offer. Default: the judge's, else 0-1.")
    ] = None,
    force: Force = False,
    **reading: Any,
) -> Outcome:
    """Write a web page on which a person scores and corrects cases.

    The page needs no server and hides the judge's scores. Its Download button gives a CSV sheet for
    `agreement --labels`, `dataset from-bench --labels` and `dataset apply`.
    """
    return goldframe.review(
        source, output, where=where, limit=limit, model=model, dimension=dimension, scale=scale, force=force, **reading
    )


@command("agreement", "goldframe agreement run.json --labels review.csv")
def agreement(
    run: Annotated[str, typer.Argument(help="A run with the judge's scores.")],
    labels: Annotated[
        str | None, typer.Option(metavar="FILE", help="A review sheet. Default: the run's own human scores.")
    ] = None,
    **reading: Any,
) -> Outcome:
    """Measure how closely a judge's scores follow people's."""
    return goldframe.agreement(run, labels=labels, **reading)
