"""The options of the commands that write reports."""

from typing import Annotated

import typer

Junit = Annotated[str | None, typer.Option(metavar="FILE", help="Write JUnit XML, for a CI server's test view.")]
Markdown = Annotated[str | None, typer.Option(metavar="FILE", help="Write a summary for a pull request or CI job.")]
Html = Annotated[str | None, typer.Option(metavar="FILE", help="Write a self-contained web page.")]
