"""What an edit of a dataset returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from goldframe.io.text import counted
from goldframe.model.outcome import Block, Line, Outcome

if TYPE_CHECKING:
    from goldframe.operations.curation.diff import Diff


@dataclass(frozen=True)
class Edited(Outcome):
    """The cases that an edit added, removed and changed, or with ``dry_run`` would have.

    ``out_of_date`` counts the cases whose expected scores it marked so. ``records`` are the new cases as the file
    spells them.
    """

    path: str
    diff: "Diff"
    dry_run: bool
    out_of_date: int = 0
    records: Sequence[dict[str, Any]] = field(default=(), repr=False)

    def to_json(self) -> Any:
        return {"path": self.path, "dry_run": self.dry_run, **self.diff.to_json(), "out_of_date": self.out_of_date}

    def describe(self) -> Iterator[Block]:
        yield from self.diff.describe()
        if self.out_of_date:
            yield Line(
                f"The expected scores of {counted(self.out_of_date, 'case')} are out of date. "
                "Renew them with `dataset from-bench --update` or `dataset set --expected`.",
                "warning",
            )
        if not (self.diff.added or self.diff.removed or self.diff.changed):
            yield Line(f"{self.path} is unchanged.", "warning")
        else:
            yield Line(f"Dry run: {self.path} was not changed." if self.dry_run else f"Edited {self.path}.", "good")
