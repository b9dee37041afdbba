"""Commands that move data between formats."""

import typer

app = typer.Typer()
