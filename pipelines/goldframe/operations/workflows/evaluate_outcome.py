"""The verdicts of ``workflow test``: as Output's JSON, as text, and as a report."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from goldframe.io.text import counted, shortened
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.operations.running.judgement import Judgement
from goldframe.operations.running.runner import Trial
from goldframe.reports.model import WORST_FIRST, CaseRow, Dimension, Report, Score, Status

CaseResult = dict[str, Any]

_NO_THRESHOLD = 'It gave a number, and has no threshold. Give it `interpret`, as in {"type": "number", "pass": 0.8}.'
_TONES: dict[str, Any] = {"pass": "good", "partial": "warning", "fail": "bad"}
_STATUSES: dict[str, Status] = {"fail": "failed", "partial": "warning", "pass": "passed"}
# With more cases than this, those that pass outright are counted and not listed.
_LISTED = 100


def case_result(trial: Trial) -> CaseResult:
    """Only required evaluators decide. A failed run, or an evaluator that raised, leaves a lone ``_error``."""
    if error := _error_of(trial):
        entries = [{"name": "_error", "verdict": "fail", "criticality": "required", "reasoning": error}]
    else:
        entries = list(map(_entry, trial.judgements.values()))
    required = {entry["verdict"] for entry in entries if entry["criticality"] == "required"}
    verdict = "fail" if "fail" in required else "partial" if "partial" in required else "pass"
    return {"datasetName": trial.case.case_id, "verdict": verdict, "evaluators": entries}


def _error_of(trial: Trial) -> str | None:
    for each in trial.judgements.values():
        if each.raised:
            return each.reasoning if each.name == "_error" else f"{each.name}: {each.reasoning}"
    return trial.error


def _entry(judgement: Judgement) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": judgement.name, "verdict": judgement.verdict, "criticality": judgement.criticality}
    if judgement.score is not None:
        known = (judgement.confidence, judgement.implied_confidence, 1.0)
        entry["confidence"] = next(each for each in known if each is not None)
    for key in ("reasoning", "feedback", "value"):
        if (value := getattr(judgement, key)) is not None:
            entry[key] = value
    return entry if judgement.verdict else entry | {"verdict": "fail", "reasoning": _NO_THRESHOLD}


@dataclass(frozen=True)
class Evaluation(Outcome):
    """``cases`` and ``summary`` are as in the JSON. ``saved`` counts the cases whose output was cached."""

    workflow: str
    cases: Sequence[CaseResult]
    saved: int
    trials: Sequence[Trial] = field(repr=False)

    @cached_property
    def summary(self) -> dict[str, float]:
        tally, total = Counter(case["verdict"] for case in self.cases), len(self.cases)
        counts = {"total": total, "passed": tally["pass"], "partial": tally["partial"], "failed": tally["fail"]}
        return {**counts, "acceptableRate": (total - tally["fail"]) / total if total else 0}

    @property
    def passed(self) -> bool:
        return bool(self.cases) and not self.summary["failed"]

    @property
    def headline(self) -> str:
        if not self.cases:
            return "No case was evaluated."
        counts = [f"{self.summary[key]} {key}" for key in ("passed", "partial", "failed") if self.summary[key]]
        # One failure in a thousand must not read as 100%.
        percent = min(int(self.summary["acceptableRate"] * 100 + 0.5), 100 if self.passed else 99)
        return f"{', '.join(counts)} ({percent}% acceptable)"

    def to_json(self) -> Any:
        return {"cases": self.cases, "summary": self.summary}

    def describe(self) -> Iterator[Block]:
        for case in self.cases:
            if len(self.cases) <= _LISTED or any(entry["verdict"] != "pass" for entry in case["evaluators"]):
                yield from _described(case)
        yield Line(self.headline, "good" if self.passed else "bad")
        if self.saved:
            yield Line(f"Saved the output and verdict of {counted(self.saved, 'case')}.")

    def as_report(self) -> Report:
        from goldframe.reports.bins import distribution

        rows = sorted(map(_row, self.trials, self.cases), key=lambda row: WORST_FIRST.index(row.status))
        scores: dict[str, list[Score]] = defaultdict(list)
        for score in (score for row in rows for score in row.scores):
            scores[score.dimension].append(score)
        return Report(
            command="workflow test",
            subject=self.workflow,
            passed=self.passed,
            headline=self.headline,
            after_label="Score",
            dimensions=[_dimension(name, own) for name, own in scores.items()],
            distributions=[distribution(name, [score.after for score in own]) for name, own in scores.items()],
            cases=rows,
        )


def _described(case: CaseResult) -> Iterator[Line]:
    yield _dotted(case["datasetName"], case["verdict"])
    for entry in case["evaluators"]:
        name = entry["name"] + (" (info)" if entry["criticality"] == "informational" else "")
        yield _dotted(f"  {name}", entry["verdict"])
        if entry["verdict"] != "pass":
            notes = [entry.get("reasoning"), *(item.get("issue") for item in entry.get("feedback", ()))]
            yield from (Line(f"    {shortened(' '.join(str(note).split()), 400)}", "dim") for note in notes if note)
    yield Line("")


def _dotted(name: str, verdict: str) -> Line:
    return Line(f"{name + ' .':.<48} {verdict.upper()}", _TONES[verdict])


def _row(trial: Trial, case: CaseResult) -> CaseRow:
    error = _error_of(trial)
    latency = trial.run.latency_ms if trial.run else None
    return CaseRow(
        trial.case.case_id,
        "error" if error else _STATUSES[case["verdict"]],
        text=trial.case.text,
        note=error or "",
        scores=list(map(_score, trial.judgements.values())),
        output=trial.output,
        seconds=latency and latency / 1000,
    )


def _score(judgement: Judgement) -> Score:
    entry = _entry(judgement)
    status = "error" if judgement.score is None else _STATUSES[entry["verdict"]]
    if status == "failed" and judgement.criticality == "informational":
        status = "warning"
    return Score(
        judgement.name, judgement.score, status=status, verdict=entry["verdict"], reason=entry.get("reasoning")
    )


def _dimension(name: str, scores: Sequence[Score]) -> Dimension:
    known = [score.after for score in scores if score.after is not None]
    worst = min((score.status for score in scores), key=WORST_FIRST.index)
    return Dimension(name, worst, len(known), sum(known) / len(known) if known else None)
