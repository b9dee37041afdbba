"""Commands that run cases through a target."""

from typing import Annotated

import typer

bench_app = typer.Typer()
test_app = typer.Typer()

Target = Annotated[
    str | None, typer.Option(metavar="MODULE:FUNCTION", help="Run each input through this Python function.")
]
Command = Annotated[
    str | None, typer.Option(metavar="CMD", help="Run each input through this command: JSON on stdin, JSON on stdout.")
]
Timeout = Annotated[float, typer.Option(metavar="SECONDS", help="How long one call may take.")]
Concurrency = Annotated[int, typer.Option(metavar="N", help="How many calls run at once.")]
Catalog = Annotated[
    str | None,
    typer.Option("-c", "--catalog", "--task-queue", "-q", help="The Output catalog. Default: OUTPUT_CATALOG_ID."),
]
