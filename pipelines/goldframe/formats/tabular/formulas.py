"""Keeps a spreadsheet from running a cell of CSV or TSV as a formula."""

import polars as pl

# A spreadsheet runs a cell that starts so. Apostrophes already there get one more, so that reading can undo it.
_FORMULA = r"'*[=+\-@\t\r]"
_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?$"


def escaped(cells: pl.Series) -> pl.Series:
    """The cells, with an apostrophe before each that starts like a formula and is not a number."""
    is_formula = cells.str.contains(f"^{_FORMULA}")
    if not is_formula.any():
        return cells
    return ("'" + cells).zip_with((is_formula & ~cells.str.contains(_NUMBER)).fill_null(False), cells).alias(cells.name)


def unescaped(cells: pl.Series) -> pl.Series:
    """Undoes ``escaped``."""
    return cells.str.replace(f"^'({_FORMULA})", "${1}") if cells.str.starts_with("'").any() else cells
