"""Keeps a spreadsheet from running a cell of CSV or TSV as a formula."""

import re

import polars as pl

_FORMULA = r"[=+\-@\t\r]"
_ESCAPED = re.compile(f"^'('*{_FORMULA})")
_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?$"
# A number as a sheet with decimal commas holds it.
_LOCAL_NUMBER = r"^[+-]?[0-9]+([.,][0-9]+)?([eE][+-]?[0-9]+)?$"


def escaped(cells: pl.Series) -> pl.Series:
    """The cells, with an apostrophe before each that starts like a formula and is not a number.

    Apostrophes that are there already get one more, so that reading can undo it.
    """
    return _marked(cells, f"^'*{_FORMULA}", _NUMBER)


def escaped_once(cells: pl.Series) -> pl.Series:
    """``escaped`` for cells taken straight from a file, some of which may have their apostrophe already."""
    return _marked(cells, f"^{_FORMULA}", _LOCAL_NUMBER)


def unescaped(cells: pl.Series) -> pl.Series:
    """Undoes ``escaped``."""
    return cells.str.replace(_ESCAPED.pattern, "${1}") if cells.str.starts_with("'").any() else cells


def unescaped_text(cell: str) -> str:
    return _ESCAPED.sub(r"\1", cell)


def _marked(cells: pl.Series, formula: str, number: str) -> pl.Series:
    is_formula = cells.str.contains(formula)
    if not is_formula.any():
        return cells
    return ("'" + cells).zip_with((is_formula & ~cells.str.contains(number)).fill_null(False), cells).alias(cells.name)
