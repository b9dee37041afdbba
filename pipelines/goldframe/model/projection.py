"""What an operation will use of a source, so that a reader can skip the rest."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Projection:
    """The tables and columns that an operation needs. It is a hint: a reader may always give more.

    Attributes:
        parts: Tables (``"scores"``) or columns (``"cases.text"``); None is everything. Columns left out may be null.
            Without ``cases.case_id`` the ids are mere positions, and ``input_hash`` means nothing.
        models: The models whose results are used.
        winner: Asks for the results of a report's best model.
        checks: Asks for the findings that only ``validate`` shows.
        given_record: The parts that are enough from a reader that fills ``cases.record``.
        first: Only this many first cases need their columns. The others are still read, checked and counted.
        rows_only: Results and scores are used whatever their case and attempt, so repeats need not be merged.
        ids_only: Hashes serve only to make ids, so ``input_hash`` may mean nothing, and ``input`` must be named too.
    """

    parts: frozenset[str] | None = None
    models: tuple[str, ...] | None = None
    winner: bool = False
    checks: bool = False
    given_record: frozenset[str] | None = None
    first: int | None = None
    rows_only: bool = False
    ids_only: bool = False

    @classmethod
    def of(cls, *parts: str, models: tuple[str, ...] | None = None, winner: bool = False) -> "Projection":
        return cls(frozenset(parts), models, winner)

    def plus(self, *parts: str) -> "Projection":
        """Returns a projection that also asks for ``parts``."""
        return self if self.parts is None else replace(self, parts=self.parts.union(parts))

    @property
    def drops_inputs(self) -> bool:
        """Whether inputs are of no use once the cases have their ids."""
        return self.ids_only and self.parts is not None and self.parts.isdisjoint({"cases", "cases.input"})

    def wants(self, table: str, column: str | None = None) -> bool:
        """Whether a column is needed or, without one, any column of the table."""
        if self.parts is None or table in self.parts:
            return True
        if column is None:
            # Every score belongs to a result.
            has_children = table == "results" and self.wants("scores")
            return has_children or any(part.startswith(f"{table}.") for part in self.parts)
        if (table, column) in {("cases", "input"), ("cases", "name")} and self.wants("cases", "case_id"):
            return True
        return f"{table}.{column}" in self.parts


EVERYTHING = Projection()
