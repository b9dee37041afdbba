"""The little that must be read of a plain table when its cases are only to be written as a table again."""

from dataclasses import dataclass

from goldframe.model.projection import Projection

# A secret in a record is found by way of the output that it repeats.
_RECORDS = Projection.of("cases.name", "cases.record", "results.output")
_FIELDS = Projection.of(
    *(f"cases.{column}" for column in ("name", "input", "ground_truth", "metadata", "tags")), "expected", "results"
)


@dataclass(frozen=True)
class TableCopy(Projection):
    """Asks any other format for everything, and a plain table for what writing it as ``format`` takes."""

    format: str = ""

    def of_table(self, own_format: str | None) -> Projection:
        """``own_format`` is that of the table's records, if it has any."""
        return _RECORDS if own_format == self.format else _FIELDS
