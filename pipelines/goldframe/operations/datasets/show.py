"""Lists the cases of a source."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import msgspec

from goldframe.errors import UsageError
from goldframe.formats.values import text_of
from goldframe.io import jsontext
from goldframe.io.text import counted, shortened
from goldframe.loading.sources import read
from goldframe.model.case import Case
from goldframe.model.options import Reading, Sources
from goldframe.model.outcome import Block, Grid, Line, Outcome
from goldframe.model.projection import Projection

_CELL_WIDTH = 200
_TEXT_TITLES = {"text2img": "Prompt", "img2img": "Instruction", "rag": "Query"}
_OUTPUT_TITLES = {"rag": "Response", "agent": "Final Output"}


@dataclass(frozen=True)
class Listing(Outcome):
    """The first ``cases`` of the ``matching`` ones, in a source of ``items`` cases."""

    name: str
    type: str
    items: int
    matching: int
    cases: Sequence[Case]
    read_as: Sequence[str] = ()

    def describe(self) -> Iterator[Block]:
        matching = "" if self.matching == self.items else f", {self.matching} matching"
        yield Line(f"{self.name}  |  {self.type}  |  {counted(self.items, 'item')}{matching}", "title")
        yield from (Line(line, "dim") for line in self.read_as)
        if not self.items:
            yield Line("(empty dataset)", "dim")
        if self.cases:
            columns = {title: [_cell(value(case)) for case in self.cases] for title, value in self._columns().items()}
            shown = {
                title: cells for title, cells in columns.items() if any(cells) or title in ("Metadata", "Expected")
            }
            yield Grid(list(shown), list(zip(*shown.values(), strict=True)), numeric=("#", "Contexts", "Tools"))
        if left := self.matching - len(self.cases):
            yield Line(f"{counted(left, 'more item')} not shown. Pass --all, --limit or --where.", "dim")

    def _columns(self) -> dict[str, Callable[[Case], Any]]:
        return {
            "#": lambda case: case.position,
            "Id": lambda case: case.name,
            "Image URL": lambda case: case.input.get("image_url") if isinstance(case.input, dict) else None,
            _TEXT_TITLES.get(self.type, "Input"): lambda case: case.text,
            _OUTPUT_TITLES.get(self.type, "Output"): lambda case: (
                None if case.output is msgspec.UNSET else text_of(case.output)
            ),
            "Contexts": lambda case: _length(case, "contexts"),
            "Tools": lambda case: _length(case, "tool_calls"),
            "Ground truth": lambda case: case.ground_truth,
            "Tags": lambda case: ", ".join(case.tags or ()),
            "Metadata": lambda case: _pairs(case.metadata, "="),
            "Expected": lambda case: _pairs(case.expected, ":"),
        }


def show_dataset(
    source: Sources, *, limit: int = 50, all: bool = False, where: str | None = None, **reading: Unpack[Reading]
) -> Listing:
    """Lists the first cases of a source.

    Args:
        source: A file, folder, glob or snapshot, or data in memory, as for ``load``.
        limit: How many cases to list.
        all: List every case.
        where: A SQL condition that the cases must meet, such as ``"'billing' in tags"``.
        **reading: How the source is read, as for ``load``.

    Returns:
        The cases, with the numbers of cases in the source and of those that meet the condition.

    Raises:
        SourceError: The source cannot be read.
        QueryError: DuckDB refused the condition.
    """
    if limit < 0:
        raise UsageError(f"--limit is {limit}, and cannot be negative.")
    most = None if all else limit
    tables = read(source, Projection(first=None if where else most), reading)
    matching = tables.where(where)
    return Listing(
        tables.name, tables.type, tables.count(), matching.count(), matching.whole_cases(most), tables.read_as
    )


def _length(case: Case, key: str) -> int | None:
    value = (case.extra or {}).get(key)
    return len(value) if isinstance(value, list) else None


def _pairs(values: Any, separator: str) -> Any:
    if not isinstance(values, dict):
        return values
    return ", ".join(f"{key}{separator}{_cell(value) or jsontext.text(value)}" for key, value in values.items())


def _cell(value: Any) -> str:
    return "" if value is None else shortened(value if isinstance(value, str) else jsontext.text(value), _CELL_WIDTH)
