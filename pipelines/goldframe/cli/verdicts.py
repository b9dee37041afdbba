"""Commands that judge a run."""

from typing import Annotated, Any, Literal

import typer

import goldframe
from goldframe.cli.command import command
from goldframe.cli.report_options import Html, Junit, Markdown
from goldframe.model.outcome import Outcome

app = typer.Typer()

Alpha = Annotated[float, typer.Option(help="The share of unchanged runs that may be failed by chance.")]
AllowMissing = Annotated[bool, typer.Option("--allow-missing", help="Tolerate missing, failed and unscored cases.")]
MaxMissing = Annotated[float, typer.Option(metavar="SHARE", help="Tolerate this share of them, such as 0.02.")]


@command(app, "check", "goldframe check golden.json report.json --junit check.xml")
def check(
    golden: Annotated[str, typer.Argument(help="A dataset with expected scores.")],
    report: Annotated[str, typer.Argument(help="The run to hold to them.")],
    model: Annotated[
        str | None, typer.Option(help="Default: the golden set's source model, else the report's only one.")
    ] = None,
    rule: Annotated[
        Literal["floor", "calibrated"] | None,
        typer.Option(help="Default: calibrated for a golden set made from several runs, else floor."),
    ] = None,
    tolerance: Annotated[float, typer.Option(help="A drop that is accepted, beyond any noise.")] = 0.0,
    alpha: Alpha = 0.05,
    allow_missing: AllowMissing = False,
    max_missing: MaxMissing = 0.0,
    junit: Junit = None,
    markdown: Markdown = None,
    html: Html = None,
    **reading: Any,
) -> Outcome:
    """Check a run against a golden set's expected scores.

    Exits with 1 if scores have dropped, or if cases are missing, failed or unscored.
    """
    return goldframe.check(
        golden,
        report,
        model=model,
        rule=rule,
        tolerance=tolerance,
        alpha=alpha,
        allow_missing=allow_missing,
        max_missing=max_missing,
        junit=junit,
        markdown=markdown,
        html=html,
        **reading,
    )


@command(app, "compare", "goldframe compare before.json after.json --model flux-pro --by category")
def compare(
    baseline: Annotated[str, typer.Argument(help="The run to compare with.")],
    candidate: Annotated[str | None, typer.Argument(help="The new run. Default: the same file.")] = None,
    model: Annotated[str | None, typer.Option(help="The model of both runs, where they have several.")] = None,
    baseline_model: Annotated[str | None, typer.Option(help="The baseline's model.")] = None,
    candidate_model: Annotated[str | None, typer.Option(help="The candidate's model.")] = None,
    dimension: Annotated[
        list[str] | None, typer.Option(metavar="DIM", help="Compare only this dimension. Repeatable.")
    ] = None,
    lower_is_better: Annotated[
        list[str] | None, typer.Option(metavar="DIM", help="A dimension in which a rise is worse. Repeatable.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="KEY", help="Cases that share this metadata value are not independent.")
    ] = None,
    by: Annotated[str | None, typer.Option(metavar="KEY", help="Also slice by this metadata key, or by tags.")] = None,
    margin: Annotated[float, typer.Option(help="A drop in a mean that is accepted, even if significant.")] = 0.0,
    alpha: Alpha = 0.05,
    allow_missing: AllowMissing = False,
    max_missing: MaxMissing = 0.0,
    junit: Junit = None,
    markdown: Markdown = None,
    html: Html = None,
    **reading: Any,
) -> Outcome:
    """Compare two runs, or two models of one report, case by case.

    Exits with 1 if a dimension is significantly worse, or if the candidate lacks scores that the baseline has.
    """
    return goldframe.compare(
        baseline,
        candidate,
        model=model,
        baseline_model=baseline_model,
        candidate_model=candidate_model,
        dimension=dimension,
        lower_is_better=lower_is_better,
        cluster=cluster,
        by=by,
        margin=margin,
        alpha=alpha,
        allow_missing=allow_missing,
        max_missing=max_missing,
        junit=junit,
        markdown=markdown,
        html=html,
        **reading,
    )
