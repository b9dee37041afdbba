"""Commands that judge a run."""

import typer

app = typer.Typer()
