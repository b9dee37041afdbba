"""Commands that keep a dataset healthy."""

import typer

app = typer.Typer()
