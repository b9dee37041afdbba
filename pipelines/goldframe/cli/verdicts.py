"""The commands that judge a run: ``check``, ``compare`` and ``gate``."""

from typing import Annotated, Any

import typer

import goldframe
from goldframe.cli import policy_options as policy
from goldframe.cli.command import Force, command
from goldframe.cli.report_options import Html, Junit, Markdown
from goldframe.errors import UsageError
from goldframe.model.outcome import Outcome


@command("check", "goldframe check golden.json report.json --junit check.xml")
def check(
    golden: Annotated[str, typer.Argument(help="A dataset with expected scores.")],
    report: Annotated[list[str], typer.Argument(help="The run to hold to them. Several count as attempts.")],
    model: Annotated[
        str | None, typer.Option(help="Default: the golden set's source model, else the report's only one.")
    ] = None,
    rule: policy.Rule = None,
    tolerance: policy.Tolerance = 0.0,
    alpha: policy.Alpha = 0.05,
    allow_missing: policy.AllowMissing = False,
    max_missing: policy.MaxMissing = 0.0,
    allow_changed: policy.AllowChanged = False,
    dimension: policy.Dimension = None,
    by: policy.By = None,
    must_pass: policy.MustPass = None,
    max_increase: policy.MaxIncrease = None,
    junit: Junit = None,
    markdown: Markdown = None,
    html: Html = None,
    force: Force = False,
    **reading: Any,
) -> Outcome:
    """Check a run against a golden set's expected scores.

    Exits with 1 if the suite, a slice or a case is worse, or if something could not be judged.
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
        allow_changed=allow_changed,
        dimension=dimension,
        by=by,
        must_pass=must_pass,
        max_increase=max_increase,
        junit=junit,
        markdown=markdown,
        html=html,
        force=force,
        **reading,
    )


@command("compare", "goldframe compare before.json after.json --model flux-pro --by category")
def compare(
    runs: Annotated[
        list[str] | None,
        typer.Argument(metavar="BASELINE [CANDIDATE]", help="Files, folders or globs. One alone must hold two models."),
    ] = None,
    baseline: Annotated[
        list[str] | None, typer.Option(metavar="RUN", help="A run to compare with. Repeatable, for attempts.")
    ] = None,
    candidate: Annotated[list[str] | None, typer.Option(metavar="RUN", help="A new run. Repeatable.")] = None,
    model: Annotated[str | None, typer.Option(help="The model of both runs, where they have several.")] = None,
    baseline_model: Annotated[str | None, typer.Option(help="The baseline's model.")] = None,
    candidate_model: Annotated[str | None, typer.Option(help="The candidate's model.")] = None,
    dimension: policy.Dimension = None,
    lower_is_better: Annotated[
        list[str] | None, typer.Option(metavar="DIM", help="A dimension in which a rise is worse. Repeatable.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="KEY", help="Cases that share this metadata value are not independent.")
    ] = None,
    by: policy.By = None,
    margin: Annotated[float, typer.Option(help="A drop in a mean that is accepted, even if significant.")] = 0.0,
    alpha: policy.Alpha = 0.05,
    allow_missing: policy.AllowMissing = False,
    max_missing: policy.MaxMissing = 0.0,
    allow_changed: policy.AllowChanged = False,
    must_pass: policy.MustPass = None,
    max_increase: policy.MaxIncrease = None,
    junit: Junit = None,
    markdown: Markdown = None,
    html: Html = None,
    force: Force = False,
    **reading: Any,
) -> Outcome:
    """Compare two runs, or two models of one report, case by case.

    Exits with 1 if a dimension or a slice is significantly worse, or if something could not be judged.
    """
    return goldframe.compare(
        *_sides(runs or [], baseline, candidate),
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
        allow_changed=allow_changed,
        must_pass=must_pass,
        max_increase=max_increase,
        junit=junit,
        markdown=markdown,
        html=html,
        force=force,
        **reading,
    )


def _sides(
    runs: list[str], baseline: list[str] | None, candidate: list[str] | None
) -> tuple[list[str], list[str] | None]:
    """Takes the sides either by place or by name. A mixture could put the files of a shell's glob on the wrong side."""
    if baseline and not runs:
        return baseline, candidate
    if len(runs) in (1, 2) and not (baseline or candidate):
        return runs[:1], runs[1:] or None
    raise UsageError(
        "Name the two sides as `compare BASELINE CANDIDATE`, or each run with its own --baseline or --candidate. "
        "A side may be a folder, or a glob in quotes."
    )


@command("gate", "goldframe gate --report report.json --threshold 3.8 --max cost_usd:2.50")
def gate(
    report: Annotated[list[str], typer.Option(metavar="RUN", help="The run to judge. Several count as attempts.")],
    threshold: Annotated[float | None, typer.Option(help="The least mean overall score.")] = None,
    dimension_threshold: Annotated[
        list[str] | None, typer.Option(metavar="DIM:LEAST", help="The least mean of a dimension. Repeatable.")
    ] = None,
    metric_threshold: Annotated[
        list[str] | None, typer.Option(metavar="METRIC:LEAST", help="The least mean of a metric. Repeatable.")
    ] = None,
    max: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME:MOST", help="The most total cost or tokens, or mean latency or score. Repeatable."),
    ] = None,
    model: Annotated[str | None, typer.Option(help="Judge only this model. Default: every model.")] = None,
    allow_missing: policy.AllowMissing = False,
    max_missing: policy.MaxMissing = 0.0,
    junit: Junit = None,
    markdown: Markdown = None,
    html: Html = None,
    force: Force = False,
    **reading: Any,
) -> Outcome:
    """Hold a run to absolute limits on its scores and costs.

    Exits with 1 if a model is beyond a limit, or if attempts failed or have no score.
    """
    return goldframe.gate(
        report,
        threshold=threshold,
        dimension_threshold=dimension_threshold,
        metric_threshold=metric_threshold,
        max=max,
        model=model,
        allow_missing=allow_missing,
        max_missing=max_missing,
        junit=junit,
        markdown=markdown,
        html=html,
        force=force,
        **reading,
    )
