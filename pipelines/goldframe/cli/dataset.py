"""Commands that make and inspect datasets."""

import typer

app = typer.Typer()
