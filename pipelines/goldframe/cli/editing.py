"""The commands that edit a dataset in place: `dataset add`, `set`, `remove` and `apply`."""

from typing import Annotated, Any, Unpack

import typer

import goldframe
from goldframe.cli.command import command, pairs
from goldframe.model.options import Reading
from goldframe.model.outcome import Outcome

Dataset = Annotated[str, typer.Argument(help="The dataset's file, or a folder of workflow cases.")]
Ids = Annotated[list[str] | None, typer.Argument(help="The cases' ids.")]
Where = Annotated[str | None, typer.Option(metavar="SQL", help="Take the cases that meet this condition.")]
Reference = Annotated[str | None, typer.Option(metavar="TEXT", help="The reference answer.")]
Metadata = Annotated[list[str] | None, typer.Option("--metadata", "-m", metavar="KEY=VALUE", help="Repeatable.")]
Expected = Annotated[list[str] | None, typer.Option("--expected", "-e", metavar="DIM:SCORE", help="Repeatable.")]
Tag = Annotated[list[str] | None, typer.Option(help="A tag to add. Repeatable.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and write nothing.")]


@command(
    "dataset add", 'goldframe dataset add sneakers.json --prompt "White sneakers" -m category=footwear -e overall:4.5'
)
def add(
    path: Dataset,
    prompt: Annotated[str | None, typer.Option(help="The prompt or question.")] = None,
    image: Annotated[str | None, typer.Option(help="The input image's URL or path (img2img).")] = None,
    instruction: Annotated[str | None, typer.Option(help="The edit to make (img2img).")] = None,
    reference: Reference = None,
    metadata: Metadata = None,
    expected: Expected = None,
    item: Annotated[str | None, typer.Option(metavar="JSON", help="A whole item, as the file spells it.")] = None,
    id: Annotated[str | None, typer.Option(help="The item's own id.")] = None,
    tag: Tag = None,
    dry_run: DryRun = False,
    **reading: Unpack[Reading],
) -> Outcome:
    """Check a case and append it to a dataset."""
    from goldframe.io import jsontext

    return goldframe.add_item(
        path,
        prompt=prompt,
        image=image,
        instruction=instruction,
        reference=reference,
        metadata=pairs(metadata, "--metadata"),
        expected=pairs(expected, "--expected", ":"),
        item=None if item is None else jsontext.decode(item, "--item", dict[str, Any]),
        id=id,
        tag=tag,
        dry_run=dry_run,
        **reading,
    )


@command("dataset set", "goldframe dataset set qa.csv capital-peru --reference Lima --tag reviewed")
def set_(
    path: Dataset,
    ids: Ids = None,
    where: Where = None,
    reference: Reference = None,
    metadata: Metadata = None,
    expected: Expected = None,
    tag: Tag = None,
    untag: Annotated[list[str] | None, typer.Option(help="A tag to take away. Repeatable.")] = None,
    dry_run: DryRun = False,
    **reading: Unpack[Reading],
) -> Outcome:
    """Change the reference, metadata, expected scores or tags of cases."""
    return goldframe.set_cases(
        path,
        ids or (),
        where=where,
        reference=reference,
        metadata=pairs(metadata, "--metadata"),
        expected=pairs(expected, "--expected", ":"),
        tag=tag,
        untag=untag,
        dry_run=dry_run,
        **reading,
    )


@command("dataset remove", "goldframe dataset remove golden.json --where \"'retired' in tags\"")
def remove(
    path: Dataset, ids: Ids = None, where: Where = None, dry_run: DryRun = False, **reading: Unpack[Reading]
) -> Outcome:
    """Take cases out of a dataset."""
    return goldframe.remove_cases(path, ids or (), where=where, dry_run=dry_run, **reading)


@command("dataset apply", "goldframe dataset apply golden.json review.csv --dry-run")
def apply(
    path: Dataset,
    sheet: Annotated[str, typer.Argument(help="A table with an id column, such as a review's CSV.")],
    dry_run: DryRun = False,
    **reading: Unpack[Reading],
) -> Outcome:
    """Merge a sheet into a dataset by id, and print the diff."""
    return goldframe.apply_sheet(path, sheet, dry_run=dry_run, **reading)
