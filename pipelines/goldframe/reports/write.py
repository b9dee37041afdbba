"""Writes the reports that a command was asked for."""

import os
from collections.abc import Callable
from importlib import import_module

from goldframe.errors import UsageError
from goldframe.io import files
from goldframe.io.paths import StrPath
from goldframe.loading.sources import find_files
from goldframe.model.options import Sources, listed
from goldframe.reports.model import Report


def write_reports(
    build: Callable[[], Report],
    inputs: Sources,
    *,
    junit: StrPath | None,
    markdown: StrPath | None,
    html: StrPath | None,
    force: bool = False,
) -> None:
    """Writes a verdict in each form that has a path. ``build`` is called only if one has."""
    if wanted := check_destinations(inputs, junit=junit, markdown=markdown, html=html, force=force):
        report = build()
        for kind, path in wanted.items():
            write_page(path, import_module(f"goldframe.reports.{kind}").render(report), force=force)


def write_page(path: StrPath, page: str, *, force: bool) -> None:
    """Writes a rendered report. Without ``force``, it replaces only an earlier one."""
    files.write_output(path, page.encode(errors="replace"), force=force, kind="report")


def check_destinations(inputs: Sources, *, force: bool = False, **destinations: StrPath | None) -> dict[str, StrPath]:
    """Returns the destinations that have a path, and raises where one could not be written.

    A command calls this before its costly work. ``output`` is its data file, whose content it checks itself.
    """
    wanted = {option: path for option, path in destinations.items() if path is not None}
    taken: dict[str, str] = {}
    for option, path in wanted.items():
        if (first := taken.setdefault(os.path.realpath(path), option)) != option:
            raise UsageError(f"--{first} and --{option} both name {path}. Give each report its own file.")
        read = (file for source in listed(inputs) for file in find_files(source))
        files.check_output(path, force=force or option == "output", inputs=read, kind="report")
    return wanted
