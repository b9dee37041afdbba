"""Reads goldframe's own queries, each a ``.sql`` file beside the code that runs it."""

from collections.abc import Callable
from pathlib import Path


def sql_beside(module_file: str) -> Callable[[str], str]:
    """Returns a function that gives the text of ``NAME.sql`` in the folder of a module."""
    return lambda name: Path(module_file).with_name(f"{name}.sql").read_text(encoding="utf-8")


shared_sql = sql_beside(__file__)
