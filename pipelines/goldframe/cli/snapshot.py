"""The command that writes a snapshot."""

import typer

app = typer.Typer()
