"""Finds the header among a sheet's rows of text, and names the cells below it."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

from goldframe.errors import SourceError
from goldframe.formats.tabular import formulas
from goldframe.formats.tabular.container import IsHeader

log = logging.getLogger(__name__)

HEADER_WITHIN = 40

_DATA = re.compile(r"[+-]?\d+([.,]\d+)?|.*[?!？。]|.* .*\.", re.DOTALL)


def filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def extent(cells: Sequence[str]) -> int:
    """The number of the last cell that is filled."""
    return max((number for number, cell in enumerate(cells, 1) if cell.strip()), default=0)


def find_header(top: Sequence[Sequence[str]], is_header: IsHeader) -> int | None:
    """The index of the first row that names known columns and is wider than a title or a note above it."""
    widths = list(map(filled, top))
    for index, cells in enumerate(top):
        if widths[index] and is_header(cells):
            is_title = widths[index] == 1 and any(filled(row) > 1 and is_header(row) for row in top[index + 1 :][:5])
            if not is_title and not _is_data(cells, top[:index]):
                return index
    return None


def _is_data(cells: Sequence[str], above: Sequence[Sequence[str]]) -> bool:
    """A cell may say "question" under a header of unknown names, which an index column leaves one name short."""
    width = filled(cells)
    rivals = [
        row for row in above if filled(row) >= width or (filled(row) == width - 1 > 1 and extent(row) >= extent(cells))
    ]
    if above and not filled(above[-1]):
        # Notes above an empty row come as a label and a value.
        return len(rivals) > 1 and width > 2
    return bool(rivals)


def first_filled(top: Sequence[Sequence[str]]) -> int | None:
    """Where the header most likely is when no name is known: the first row that is no title over wider ones."""
    widths = list(map(filled, top))
    least = 2 if widths.count(1) < sum(width > 1 for width in widths) else 1
    return next((index for index, width in enumerate(widths) if width >= least), None)


def names_of(header: Sequence[str]) -> list[str]:
    """The names of the columns. One with an empty header cell is named by its number."""
    names = (formulas.unescaped_text(cell.replace("\ufeff", "").strip()) for cell in header)
    return [name or f"column {number}" for number, name in enumerate(names, 1)]


def numbered_names(width: int) -> list[str]:
    """The names of the columns under ``--no-header``."""
    return [f"column{number}" for number in range(1, width + 1)]


def reads_as_data(header: Sequence[str]) -> bool:
    """Whether the cells of a first row look more like a case than like names: a sentence, or a number."""
    return any(len(cell.split()) > 4 or _DATA.fullmatch(cell.strip()) for cell in header)


def check_header(header: Sequence[str], above: Sequence[Sequence[str]], place: str) -> None:
    for name, count in Counter(names_of(header)).items():
        if count > 1:
            advice = "If this row is a case, pass --no-header." if reads_as_data(header) else ""
            raise SourceError(
                f"{place}: the header names '{name}' {count} times. {advice or 'Give each column its own name.'}"
            )
    if any(map(filled, above)):
        log.info("%s is the header; the text above it was passed over.", place)
