"""The `workflow` commands, which evaluate, list, generate and migrate a workflow's cases."""

from typing import Annotated, Any, Literal

import typer

import goldframe
from goldframe.cli.command import Force
from goldframe.cli.command import command as register
from goldframe.cli.report_options import Html, Junit, Markdown
from goldframe.cli.running import Command, Concurrency, Target, Timeout
from goldframe.model.outcome import Outcome

Workflow = Annotated[str, typer.Argument(help="The workflow's name: a folder in src/workflows.")]
Project = Annotated[
    str | None,
    typer.Option(
        metavar="DIR", help="The folder that holds src/workflows. Default: OUTPUT_WORKFLOWS_DIR, else this one."
    ),
]
Redact = Annotated[list[str] | None, typer.Option(metavar="REGEX", help="Also redact this pattern. Repeatable.")]
NoRedact = Annotated[bool, typer.Option("--no-redact", help="Keep the secrets in outputs.")]
Yes = Annotated[bool, typer.Option("-y", "--yes", help="Accepted as in Output. Nothing is asked anyway.")]
Catalog = Annotated[
    str | None,
    typer.Option(
        "-c", "--catalog", "--task-queue", "-q", metavar="ID", help="The Output catalog. Default: OUTPUT_CATALOG_ID."
    ),
]


@register("workflow test", "goldframe workflow test blog --cached")
def evaluate(
    workflow: Workflow,
    cached: Annotated[bool, typer.Option("--cached", help="Evaluate the cached outputs, and run nothing.")] = False,
    save: Annotated[bool, typer.Option("--save", help="Cache the new outputs and verdicts in the case files.")] = False,
    dataset: Annotated[
        list[str] | None, typer.Option("-d", "--dataset", metavar="A,B", help="Only the cases with these names.")
    ] = None,
    project: Project = None,
    target: Target = None,
    command: Command = None,
    catalog: Catalog = None,
    concurrency: Concurrency = 4,
    timeout: Timeout = 600,
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="FILE", help="Write a report that `sql` and `check` read.")
    ] = None,
    force: Force = False,
    _yes: Yes = False,
    junit: Junit = None,
    markdown: Markdown = None,
    html: Html = None,
    redact: Redact = None,
    no_redact: NoRedact = False,
) -> Outcome:
    """Evaluate a workflow's cases. Exits with 1 if any fails."""
    return goldframe.evaluate_workflow(
        workflow,
        cached=cached,
        save=save,
        dataset=dataset,
        project=project,
        target=target,
        command=command,
        catalog=catalog,
        concurrency=concurrency,
        timeout=timeout,
        output=output,
        force=force,
        junit=junit,
        markdown=markdown,
        html=html,
        redact=redact,
        no_redact=no_redact,
    )


@register("workflow dataset list", "goldframe workflow dataset list blog --format text")
def list_(
    workflow: Workflow,
    format: Annotated[Literal["table", "text"], typer.Option("-f", "--format", help="How to print them.")] = "table",
    project: Project = None,
) -> Outcome:
    """List a workflow's cases. Exits with 1 if a file is broken."""
    return goldframe.list_cases(workflow, project=project, format=format)


@register(
    "workflow dataset generate",
    "goldframe workflow dataset generate blog --trace logs --order-by 'cost_usd desc' --limit 10",
)
def generate(
    workflow: Workflow,
    scenario: Annotated[str | None, typer.Argument(help="A file in the workflow's scenarios folder.")] = None,
    input: Annotated[
        str | None, typer.Option("-i", "--input", metavar="JSON|FILE", help="The input, in place of a scenario.")
    ] = None,
    name: Annotated[str | None, typer.Option("-n", "--name", help="The case's name.")] = None,
    target: Target = None,
    command: Command = None,
    no_run: Annotated[bool, typer.Option("--no-run", help="Save the input without running it.")] = False,
    trace: Annotated[
        list[str] | None,
        typer.Option("-t", "--trace", metavar="PATH", help="A trace file, a folder or a quoted glob. Repeatable."),
    ] = None,
    where: Annotated[str | None, typer.Option(metavar="SQL", help="Take the traces that meet this condition.")] = None,
    order_by: Annotated[
        str | None, typer.Option(metavar="SQL", help="Take traces in this order, as in 'latency_ms desc'.")
    ] = None,
    download: Annotated[bool, typer.Option("-d", "--download", help="Fetch recent runs from the Output API.")] = False,
    limit: Annotated[
        int | None, typer.Option("-l", "--limit", metavar="N", help="How many. Default: 5 runs, or every trace.")
    ] = None,
    catalog: Catalog = None,
    include_failed: Annotated[
        bool, typer.Option("--include-failed", help="Keep the input of a run that gave no result.")
    ] = False,
    shape: Annotated[
        Literal["single", "keyed"] | None, typer.Option(help="The shape of new files. Default: the folder's.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace a case's other input, or take a trace file of another workflow.")
    ] = False,
    _yes: Yes = False,
    concurrency: Concurrency = 32,
    timeout: Timeout = 600,
    project: Project = None,
    **reading: Any,
) -> Outcome:
    """Make cases from a scenario or input, from trace files, or from recent runs."""
    return goldframe.generate_cases(
        workflow,
        scenario,
        project=project,
        input=input,
        name=name,
        target=target,
        command=command,
        no_run=no_run,
        trace=trace,
        where=where,
        order_by=order_by,
        download=download,
        limit=limit,
        catalog=catalog,
        include_failed=include_failed,
        shape=shape,
        force=force,
        concurrency=concurrency,
        timeout=timeout,
        **reading,
    )


@register("workflow dataset migrate", "goldframe workflow dataset migrate blog --shape keyed")
def migrate(
    workflow: Workflow,
    shape: Annotated[
        Literal["single", "keyed"], typer.Option(help="single: one case a file. keyed: cases by name, as Output reads.")
    ],
    project: Project = None,
) -> Outcome:
    """Convert a workflow's case files to one shape, keeping their comments."""
    return goldframe.migrate_cases(workflow, shape=shape, project=project)
