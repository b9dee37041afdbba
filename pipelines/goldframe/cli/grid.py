"""Lays out a table with Rich's boxes and cell widths. Rich's own ``Table`` takes seconds for ten thousand rows."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.box import ROUNDED
from rich.cells import cell_len, chop_cells

from goldframe.io.text import printable
from goldframe.model.outcome import Grid

_NARROWEST = 4


def lines(grid: Grid, width: int | None) -> Iterator[str]:
    """The table, with its widest columns wrapped until it fits ``width``."""
    head, *body = [[printable(cell).expandtabs(4) for cell in row] for row in (grid.columns, *grid.rows)]
    widths = [max(_width(cell) for cell in column) for column in zip(head, *body, strict=True)]
    while width and sum(widths) + 3 * len(widths) + 1 > width and max(widths) > _NARROWEST:
        widths[widths.index(max(widths))] -= 1
    on_right = [column in grid.numeric for column in grid.columns]
    padded = [each + 2 for each in widths]
    yield ROUNDED.get_top(padded)
    yield from _row(head, widths, on_right)
    yield ROUNDED.get_row(padded, "head")
    for row in body:
        yield from _row(row, widths, on_right)
    yield ROUNDED.get_bottom(padded)


def _row(cells: Sequence[str], widths: Sequence[int], on_right: Sequence[bool]) -> Iterator[str]:
    bar = ROUNDED.mid_vertical
    for line in zip_longest(*map(_wrapped, cells, widths), fillvalue=""):
        yield f"{bar} {f' {bar} '.join(map(_padded, line, widths, on_right))} {bar}"


def _wrapped(cell: str, width: int) -> list[str]:
    if "\n" not in cell and _width(cell) <= width:
        return [cell]
    by_words = (line for paragraph in cell.split("\n") for line in textwrap.wrap(paragraph, max(width, 1)) or [""])
    return [piece for line in by_words for piece in chop_cells(line, max(width, 2)) or [""]]


def _padded(text: str, width: int, on_right: bool) -> str:
    gap = " " * (width - _width(text))
    return gap + text if on_right else text + gap


def _width(cell: str) -> int:
    if "\n" in cell:
        return max(map(_width, cell.split("\n")))
    return len(cell) if cell.isascii() else cell_len(cell)
