"""The commands that compare, dedupe, split and sample datasets."""

from typing import Annotated, Any

import typer

import goldframe
from goldframe.cli.command import Force, SourceArgument, command
from goldframe.model.outcome import Outcome

To = Annotated[str | None, typer.Option(metavar="FORMAT", help="The output's format. [default: the source's own]")]
AllowLoss = Annotated[bool, typer.Option("--allow-loss", help="Write even what the format cannot hold whole.")]
By = Annotated[str | None, typer.Option(metavar="KEY", help="Stratify by a metadata key, or by tags.")]
Seed = Annotated[int, typer.Option(help="Another seed gives another draw.")]


@command("dataset diff", "goldframe dataset diff golden-old.json golden.json --exit-code")
def diff(
    old: SourceArgument,
    new: SourceArgument,
    markdown: Annotated[str | None, typer.Option(metavar="FILE", help="Also write the diff as Markdown.")] = None,
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit 1 when there is a difference.")] = False,
    force: Force = False,
    **reading: Any,
) -> Outcome:
    """List the cases added, removed and changed."""
    return goldframe.diff(old, new, markdown=markdown, exit_code=exit_code, force=force, **reading)


@command("dataset dedupe", "goldframe dataset dedupe cases.jsonl --similarity 0.9 -o unique.jsonl")
def dedupe(
    source: SourceArgument,
    output: Annotated[
        str | None, typer.Option("--output", "-o", help="Without it, duplicates are only listed.")
    ] = None,
    similarity: Annotated[float | None, typer.Option(help="Also drop inputs at least this alike, up to 1.")] = None,
    drop_conflicts: Annotated[
        bool, typer.Option("--drop-conflicts", help="Also drop duplicates whose answers or other fields differ.")
    ] = False,
    to: To = None,
    allow_loss: AllowLoss = False,
    force: Force = False,
    **reading: Any,
) -> Outcome:
    """Drop the cases that repeat an earlier one."""
    return goldframe.dedupe(
        source,
        output,
        similarity=similarity,
        drop_conflicts=drop_conflicts,
        to=to,
        allow_loss=allow_loss,
        force=force,
        **reading,
    )


@command("dataset overlap", "goldframe dataset overlap test.jsonl train.jsonl")
def overlap(
    a: SourceArgument,
    b: SourceArgument,
    similarity: Annotated[float, typer.Option(help="How alike two inputs must be; 1 finds exact repeats only.")] = 0.9,
    **reading: Any,
) -> Outcome:
    """List the cases of A that also occur in B. Exits 1 when there are any."""
    return goldframe.overlap(a, b, similarity=similarity, **reading)


@command("dataset split", "goldframe dataset split cases.jsonl --ratio train=0.8,test=0.2 -o splits")
def split(
    source: SourceArgument,
    output: Annotated[
        str | None, typer.Option("--output", "-o", help="A folder, or a name with {split}. [default: SOURCE-{split}]")
    ] = None,
    ratio: Annotated[str, typer.Option(help="The splits' names and shares.")] = "train=0.8,test=0.2",
    by: By = None,
    group: Annotated[str | None, typer.Option(metavar="KEY", help="Keep cases with one value on one side.")] = None,
    seed: Seed = 0,
    to: To = None,
    allow_loss: AllowLoss = False,
    force: Force = False,
    **reading: Any,
) -> Outcome:
    """Divide a dataset, so that adding cases moves no old one."""
    from goldframe.operations.curation.split import BESIDE_SOURCE

    return goldframe.split(
        source,
        output or BESIDE_SOURCE,
        ratio=ratio,
        by=by,
        group=group,
        seed=seed,
        to=to,
        allow_loss=allow_loss,
        force=force,
        **reading,
    )


@command("dataset sample", "goldframe dataset sample cases.jsonl -n 100 --by category -o smoke.jsonl")
def sample(
    source: SourceArgument,
    n: Annotated[int, typer.Option("-n", help="How many cases.")],
    output: Annotated[str, typer.Option("--output", "-o", help="The file to write.")],
    by: By = None,
    seed: Seed = 0,
    to: To = None,
    allow_loss: AllowLoss = False,
    force: Force = False,
    **reading: Any,
) -> Outcome:
    """Take a repeatable sample."""
    return goldframe.sample(source, output, n=n, by=by, seed=seed, to=to, allow_loss=allow_loss, force=force, **reading)
