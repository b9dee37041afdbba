"""Commands that make and inspect datasets."""

from typing import Annotated, Any

import typer

import goldframe
from goldframe.cli.command import Force, SourceArgument, SourcesArgument, Where, command
from goldframe.model.outcome import Outcome


@command("dataset create", 'goldframe dataset create -n sneakers -d "Product photo test set"')
def create(
    name: Annotated[str, typer.Option("--name", "-n", help="The dataset's name.")],
    type: Annotated[str | None, typer.Option(help="text2img (the default), img2img, rag, text or agent.")] = None,
    pipeline: Annotated[str | None, typer.Option(help="text2img or img2img; the older name of --type.")] = None,
    description: Annotated[str, typer.Option("--description", "-d", help="What the dataset is for.")] = "",
    output: Annotated[
        str | None, typer.Option("--output", "-o", help="A JSON or YAML file. [default: NAME.json]")
    ] = None,
    force: Force = False,
) -> Outcome:
    """Create an empty dataset."""
    return goldframe.create_dataset(
        name, type=type, pipeline=pipeline, description=description, output=output, force=force
    )


@command("dataset show", 'goldframe dataset show golden.json --where "overall < 4.5"')
def show(
    source: SourceArgument,
    limit: Annotated[int, typer.Option(help="How many items to show.")] = 50,
    all: Annotated[bool, typer.Option("--all", help="Show every item.")] = False,
    where: Where = None,
    **reading: Any,
) -> Outcome:
    """Show a dataset's items as a table."""
    return goldframe.show_dataset(source, limit=limit, all=all, where=where, **reading)


@command("dataset validate", "goldframe dataset validate golden.json --strict")
def validate(
    sources: SourcesArgument,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    input_schema: Annotated[
        str | None, typer.Option(metavar="FILE", help="A JSON Schema that inputs must meet.")
    ] = None,
    catalog_schema: Annotated[
        bool, typer.Option("--catalog-schema", help="Check a workflow's inputs against the Output API's catalog.")
    ] = False,
    catalog: Annotated[str | None, typer.Option("--catalog", "-c", help="The same, against this catalog.")] = None,
    **reading: Any,
) -> Outcome:
    """List every fault in some datasets. Exits 1 on errors."""
    return goldframe.validate(
        sources, strict=strict, input_schema=input_schema, catalog_schema=catalog_schema, catalog=catalog, **reading
    )


@command("dataset stats", "goldframe dataset stats golden.json --by tags")
def stats(
    source: SourceArgument,
    by: Annotated[str | None, typer.Option(metavar="KEY", help="Slice by a metadata key, or by tags.")] = None,
    pass_k: Annotated[
        int | None, typer.Option(metavar="K", help="Estimate the chance that any, and that all, of K attempts pass.")
    ] = None,
    confusion: Annotated[
        bool, typer.Option("--confusion", help="Count outputs against references, with precision, recall and F1.")
    ] = False,
    **reading: Any,
) -> Outcome:
    """Summarise a dataset's expected scores, or rank a report's models."""
    return goldframe.stats(source, by=by, pass_k=pass_k, confusion=confusion, **reading)
