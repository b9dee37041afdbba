"""Writes the reports that a command was asked for."""

import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from goldframe.errors import OutputError, UsageError
from goldframe.io import files
from goldframe.io.paths import StrPath
from goldframe.loading.sources import find_files
from goldframe.model.options import Sources, listed
from goldframe.reports.model import Report

_NOT_REPORTS = (".json", ".jsonl", ".yaml", ".yml", ".csv", ".tsv", ".parquet", ".xlsx", ".eval", ".py", ".toml")


def write_reports(
    build: Callable[[], Report],
    inputs: Sources,
    *,
    junit: StrPath | None,
    markdown: StrPath | None,
    html: StrPath | None,
    force: bool = False,
) -> None:
    """Calls ``build`` only if a report is wanted."""
    if wanted := check_destinations(inputs, junit=junit, markdown=markdown, html=html, force=force):
        report = build()
        for kind, path in wanted.items():
            page: str = import_module(f"goldframe.reports.{kind}").render(report)
            files.write(path, page.encode(errors="replace"))


def check_destinations(inputs: Sources, *, force: bool = False, **destinations: StrPath | None) -> dict[str, StrPath]:
    """Gives the reports that are wanted. A command whose work is costly calls this before it starts."""
    wanted = {kind: path for kind, path in destinations.items() if path is not None}
    taken: dict[str, str] = {}
    for kind, path in wanted.items():
        if (first := taken.setdefault(os.path.realpath(path), kind)) != kind:
            raise UsageError(f"--{first} and --{kind} both name {path}. Give each report its own file.")
        if Path(path).is_dir():
            raise OutputError(f"--{kind} needs the name of a file, and '{path}' is a folder.")
        if Path(path).exists():
            files.refuse_input(path, (file for source in listed(inputs) for file in find_files(source)))
            if not force and kind != "output" and Path(path).suffix.lower() in _NOT_REPORTS:
                raise OutputError(f"--{kind} would replace {path}, which is no such report. Choose another name.")
    return wanted
