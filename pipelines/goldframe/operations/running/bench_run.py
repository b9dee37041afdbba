"""The trials of one bench, and the report of those that have run."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from goldframe.formats.evaly.bench_report_writer import RunFacts
from goldframe.model.tables import Tables
from goldframe.operations.running import report
from goldframe.operations.running.runner import Trial
from goldframe.operations.running.session import Session


@dataclass
class BenchRun:
    """One bench's trials, in the dataset's order, and its report, which the tables call ``source``."""

    session: Session
    dataset: Tables
    trials: Sequence[Trial]
    type: str
    facts: RunFacts
    source: str
    _draft: report.Draft | None = field(default=None, init=False)

    @property
    def done(self) -> list[Trial]:
        """The trials that were run. An early stop leaves out the others, even those that a journal had."""
        return [trial for trial in self.trials if trial.is_judged or (trial.run and trial.error)]

    @property
    def draft(self) -> report.Draft:
        """The report of the calls so far."""
        if self._draft is None:
            header = self.dataset.header
            document = report.report_document(
                self.done, self.session.evaluators, name=header.name, type=self.type, facts=self.facts, dataset=header
            )
            self._draft = report.Draft(document, self.source)
        return self._draft

    def forget_draft(self) -> None:
        """Says that more calls have been made, or that the facts have changed."""
        self._draft = None
