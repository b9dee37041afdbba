"""What an operation will use of a source, so that a reader can skip the rest."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Projection:
    """A hint: a reader may always give more.

    ``parts`` names tables (``"scores"``) or columns (``"cases.text"``); None is everything. Columns left out may
    be null. Without ``cases.case_id`` the ids are mere positions, and ``input_hash`` means nothing.
    ``models`` names the models whose results are used, and ``winner`` asks for those of a report's best model.
    ``checks`` asks for the findings that only ``validate`` shows. ``given_record`` names the parts that are enough
    from a reader that fills ``cases.record``.
    """

    parts: frozenset[str] | None = None
    models: tuple[str, ...] | None = None
    winner: bool = False
    checks: bool = False
    given_record: frozenset[str] | None = None

    @classmethod
    def of(cls, *parts: str, models: tuple[str, ...] | None = None, winner: bool = False) -> "Projection":
        return cls(frozenset(parts), models, winner)

    def wants(self, table: str, column: str | None = None) -> bool:
        if self.parts is None or table in self.parts:
            return True
        if column is None:
            return any(part.startswith(f"{table}.") for part in self.parts)
        if (table, column) in {("cases", "input"), ("cases", "name")} and self.wants("cases", "case_id"):
            return True
        return f"{table}.{column}" in self.parts


EVERYTHING = Projection()
