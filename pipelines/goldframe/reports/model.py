"""The content of a report: what the HTML, Markdown and JUnit writers take, whichever command reached the verdict."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from goldframe.model.outcome import Grid

# A command need fetch the details of no more cases than this: the page shows no more.
MAX_CASES = 1000

# Only `failed` (it scored too low) and `error` (it has no score) count against the verdict, so a report
# that passes has neither. `warning` is worse but tolerated, and `skipped` was not judged.
Status = Literal["failed", "error", "warning", "skipped", "passed"]
WORST_FIRST: tuple[Status, ...] = get_args(Status)


@dataclass(frozen=True)
class Dimension:
    """The means of one dimension over all cases, or over those of one ``slice``.

    ``delta`` is after less before, and ``interval`` bounds it. ``p_value`` is the one that decided the status.
    ``figures`` are the cells that the terminal prints for the row, by heading. Reports show them as they are, and
    format the other fields only where there are none.
    """

    name: str
    status: Status
    n: int
    after: float | None
    before: float | None = None
    delta: float | None = None
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    slice: str | None = None
    lower_is_better: bool = False
    note: str = ""
    figures: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Distribution:
    """One dimension's scores, counted in bins with these ``centres``. ``before`` is empty where there is one run."""

    dimension: str
    centres: Sequence[float]
    after: Sequence[int]
    before: Sequence[int] = ()


@dataclass(frozen=True)
class Score:
    """A case's score in one dimension.

    ``reason``, ``verdict``, ``label`` and ``feedback`` are what the judge or evaluator said of it. An
    ``informational`` score decides nothing. ``flipped`` marks a pass that became a fail.
    """

    dimension: str
    after: float | None
    before: float | None = None
    status: Status = "passed"
    verdict: str | None = None
    reason: str | None = None
    reason_before: str | None = None
    label: str | None = None
    feedback: Sequence[str] = ()
    informational: bool = False
    flipped: bool = False


@dataclass(frozen=True)
class CaseRow:
    """One case. ``note`` says in a line what happened to it. Its input, outputs and reference are decoded JSON.

    Where the case ran ``attempts`` times, ``attempt`` is the one whose output and reasons are shown.
    """

    case_id: str
    status: Status
    text: str | None = None
    note: str = ""
    scores: Sequence[Score] = ()
    output: Any = None
    output_before: Any = None
    seconds: float | None = None
    reference: Any = None
    input: Any = None
    attempt: int = 1
    attempts: int = 1
    tags: Sequence[str] = ()


@dataclass(frozen=True)
class Report:
    """A verdict as the HTML, Markdown and JUnit writers take it.

    ``cases`` come worst first, and slices after the whole ``dimensions``.

    Where the cases are not all there, ``counts`` says how many there are of each status. ``tables`` are the
    terminal's other tables, such as the changes in cost. ``incomplete`` marks a failure for want of evidence.
    Image files that outputs name are also looked for beside the files in ``sources``.
    """

    command: str
    subject: str
    passed: bool
    headline: str
    notes: Sequence[str] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    before_label: str = "Baseline"
    after_label: str = "Candidate"
    dimensions: Sequence[Dimension] = ()
    distributions: Sequence[Distribution] = ()
    cases: Sequence[CaseRow] = ()
    counts: Mapping[Status, int] | None = None
    tables: Sequence[Grid] = ()
    incomplete: bool = False
    sources: Sequence[str] = ()

    @property
    def tally(self) -> Counter[Status]:
        return Counter(self.counts or (case.status for case in self.cases))
