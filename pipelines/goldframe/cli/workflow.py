"""Commands on a workflow's case files."""

import typer

app = typer.Typer()
