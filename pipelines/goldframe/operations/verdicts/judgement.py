"""What the results of ``check`` and ``compare`` share."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from goldframe.model.outcome import Block, Line, Outcome
from goldframe.operations.verdicts.coverage import Coverage, Gap


@dataclass(frozen=True)
class Judgement(Outcome):
    """``scores`` has a row for each case and dimension of the reference, with ``before``, ``after`` and ``gain``."""

    scores: pl.DataFrame = field(repr=False)
    coverage: Coverage = field(repr=False)

    @property
    def verdict(self) -> Literal["passed", "regressed", "incomplete"]:
        if any(self.drops()):
            return "regressed"
        return "passed" if self.coverage.is_complete else "incomplete"

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    @property
    def headline(self) -> str:
        """Why it passed or failed, in a sentence."""
        clauses = "; ".join([*self.drops(), *self.coverage.complaints()]) or self.assurance()
        return f"{clauses[0].upper()}{clauses[1:]}."

    @property
    def missing(self) -> list[Gap]:
        return self.coverage.listed("missing")

    @property
    def unscored(self) -> list[Gap]:
        return self.coverage.listed("unscored")

    @property
    def new(self) -> list[Gap]:
        return self.coverage.listed("new")

    def to_json(self) -> dict[str, Any]:
        summary = {"passed": self.passed, "verdict": self.verdict, "reason": self.headline}
        return {**summary, **self.details(), **self.coverage.to_json(), "notes": list(self.notes())}

    def describe(self) -> Iterator[Block]:
        yield Line(self.subject, "title")
        yield from self.tables()
        yield from self.coverage.describe()
        yield from map(Line, self.notes())
        word = {"passed": "Passed", "regressed": "Failed", "incomplete": "Failed (incomplete)"}[self.verdict]
        yield Line(f"{word}. {self.headline}", "good" if self.passed else "bad")

    @property
    @abstractmethod
    def subject(self) -> str:
        """What was held to what."""

    @abstractmethod
    def drops(self) -> Iterator[str]:
        """A clause for each way in which the scores fail."""

    @abstractmethod
    def assurance(self) -> str:
        """The clause that a pass stands for."""

    @abstractmethod
    def notes(self) -> Iterator[str]:
        """Sentences that help to read the verdict."""

    @abstractmethod
    def details(self) -> dict[str, Any]:
        """The command's own JSON keys."""

    @abstractmethod
    def tables(self) -> Iterator[Block]:
        """The command's own tables."""
