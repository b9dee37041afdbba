"""Commands that run cases through a target."""

import typer

bench_app = typer.Typer()
test_app = typer.Typer()
