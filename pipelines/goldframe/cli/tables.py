"""Commands on the five tables."""

import typer

app = typer.Typer()
