"""The command that runs SQL."""

from typing import Annotated, Any

import typer

import goldframe
from goldframe.cli.command import Force, command, pairs
from goldframe.model.outcome import Outcome


@command("sql", 'goldframe sql "select model, avg(overall) from results group by model" report.json')
def sql(
    query: Annotated[str | None, typer.Argument(help="DuckDB SQL. Left out with --file.")] = None,
    sources: Annotated[list[str] | None, typer.Argument(help="Files, folders, globs or snapshots.")] = None,
    file: Annotated[str | None, typer.Option("--file", "-f", help="Read the query from this file.")] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", help="Write a .csv, .tsv, .json, .jsonl, .parquet or .xlsx file.")
    ] = None,
    param: Annotated[
        list[str] | None, typer.Option(metavar="NAME=TEXT", help="The value of $NAME. Repeatable.")
    ] = None,
    raw: Annotated[bool, typer.Option("--raw", help="Do not escape CSV cells that look like formulas.")] = False,
    tables: Annotated[bool, typer.Option("--tables", help="Describe the tables.")] = False,
    force: Force = False,
    **reading: Any,
) -> Outcome:
    """Run SQL over sources, cases, expected, results and scores."""
    if file is not None and query is not None:
        sources = [query, *(sources or ())]
        query = None
    values = pairs(param, "--param")
    return goldframe.query(
        query, sources or (), file=file, output=output, param=values, raw=raw, tables=tables, force=force, **reading
    )
