"""The command that runs a pipeline file."""

import typer

app = typer.Typer()
