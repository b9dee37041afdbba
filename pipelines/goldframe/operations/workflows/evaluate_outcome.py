"""The verdicts of ``workflow test``: as Output's JSON, as text, and as a report."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from goldframe.io.text import counted, shortened
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.operations.running.judgement import NOT_APPLICABLE, POINTS, Criticality, Grade, Judgement, Rules
from goldframe.operations.running.report import report_document
from goldframe.operations.running.runner import Trial
from goldframe.operations.workflows.eval_workflow import ServerVerdict
from goldframe.reports.model import WORST_FIRST, CaseRow, Dimension, Report, Score, Status

if TYPE_CHECKING:
    from goldframe.model.tables import Tables

_NO_THRESHOLD = 'It gave a number, and has no threshold. Give it `interpret`, as in {"type": "number", "pass": 0.8}.'
_TONES: dict[str, Any] = {"pass": "good", "partial": "warning", "fail": "bad", NOT_APPLICABLE: "dim"}
_STATUSES: dict[str, Status] = {"fail": "failed", "partial": "warning", "pass": "passed", NOT_APPLICABLE: "skipped"}
# With more cases than this, those that pass outright are counted and not listed.
_LISTED = 100


class EvaluatorResult(TypedDict):
    """One evaluator's finding on a case, as in Output's JSON. ``value`` is the number or label behind the verdict."""

    name: str
    verdict: str
    criticality: Criticality
    confidence: NotRequired[float]
    reasoning: NotRequired[str]
    feedback: NotRequired[list[dict[str, Any]]]
    value: NotRequired[float | str]


class CaseResult(TypedDict):
    """The verdict on a case, as in Output's JSON."""

    datasetName: str
    verdict: Grade
    evaluators: list[EvaluatorResult]


def case_result(trial: Trial, server: ServerVerdict | None = None) -> CaseResult:
    """The worst verdict of the required evaluators, where an eval workflow's verdict stands for those that it ran.

    A failed run, or an evaluator that raised, leaves a lone entry named ``_error``.
    """
    if error := _error_of(trial):
        entry = EvaluatorResult(name="_error", verdict="fail", criticality="required", reasoning=error)
        return CaseResult(datasetName=trial.case.case_id, verdict="fail", evaluators=[entry])
    entries = list(map(_entry, trial.judgements.values()))
    deciding = _required([entry for entry in entries if not server or entry["name"] not in server.evaluators])
    verdict = _worst([*deciding, *([server.verdict] if server else ())])
    return CaseResult(datasetName=trial.case.case_id, verdict=verdict, evaluators=entries)


def for_output(result: CaseResult) -> CaseResult:
    """The result without the evaluators that did not apply, for which Output's case files have no word."""
    applying = [entry for entry in result["evaluators"] if entry["verdict"] != NOT_APPLICABLE]
    return CaseResult(datasetName=result["datasetName"], verdict=result["verdict"], evaluators=applying)


def _required(entries: Sequence[EvaluatorResult]) -> list[str]:
    return [entry["verdict"] for entry in entries if entry["criticality"] == "required"]


def _worst(verdicts: Sequence[str]) -> Grade:
    return min((grade for grade in POINTS if grade in verdicts), key=POINTS.__getitem__, default="pass")


def _server_note(case: CaseResult) -> str:
    """Says so where an eval workflow's own rule, and not an evaluator, decided the case."""
    is_usual = _worst(_required(case["evaluators"])) == case["verdict"]
    return "" if is_usual else f"The eval workflow's own rule gave the verdict {case['verdict']}."


def _error_of(trial: Trial) -> str | None:
    for each in trial.judgements.values():
        if each.raised:
            return each.reasoning if each.name == "_error" else f"{each.name}: {each.reasoning}"
    return trial.error


def _entry(judgement: Judgement) -> EvaluatorResult:
    entry = EvaluatorResult(name=judgement.name, verdict=judgement.verdict or "fail", criticality=judgement.criticality)
    confidence = judgement.implied_confidence if judgement.confidence is None else judgement.confidence
    if confidence is not None and judgement.score is not None:
        entry["confidence"] = confidence
    if (reasoning := judgement.reasoning if judgement.verdict else _NO_THRESHOLD) is not None:
        entry["reasoning"] = reasoning
    if judgement.feedback is not None:
        entry["feedback"] = judgement.feedback
    if judgement.value is not None:
        entry["value"] = judgement.value
    return entry


@dataclass(frozen=True)
class Evaluation(Outcome):
    """The outcome of ``workflow test``.

    ``cases`` and ``summary`` are as in the JSON. ``saved`` counts the cases whose output was cached. ``tables`` holds
    the outputs and scores, so the outcome can be given to ``check``, ``compare`` or ``query``.
    """

    workflow: str
    cases: Sequence[CaseResult] = field(repr=False)
    saved: int
    trials: Sequence[Trial] = field(repr=False)
    evaluators: Sequence[Rules] = field(default=(), repr=False)
    target: str | None = None

    @cached_property
    def tables(self) -> "Tables":
        from goldframe.operations.running.report import tables_of

        return tables_of(self.document(), self.workflow)

    def document(self) -> dict[str, Any]:
        """The report that ``-o`` writes."""
        return report_document(self.trials, self.evaluators, name=self.workflow, type="workflow", target=self.target)

    @cached_property
    def _is_judged(self) -> bool:
        """False where there is no case, or the required evaluators all said of every case that they do not apply."""
        verdicts = {verdict for case in self.cases for verdict in _required(case["evaluators"])}
        return bool(self.cases) and verdicts != {NOT_APPLICABLE}

    @cached_property
    def summary(self) -> dict[str, float]:
        tally, total = Counter(case["verdict"] for case in self.cases), len(self.cases)
        counts = {"total": total, "passed": tally["pass"], "partial": tally["partial"], "failed": tally["fail"]}
        return {**counts, "acceptableRate": (total - tally["fail"]) / total if total else 0}

    @property
    def passed(self) -> bool:
        return self._is_judged and not self.summary["failed"]

    @property
    def headline(self) -> str:
        if not self.cases:
            return "No case was evaluated."
        if not self._is_judged and not self.summary["failed"]:
            return "No case was evaluated: no required evaluator applies to any. One that returns None does not apply."
        counts = [f"{self.summary[key]} {key}" for key in ("passed", "partial", "failed") if self.summary[key]]
        # One failure in a thousand must not read as 100%.
        percent = min(int(self.summary["acceptableRate"] * 100 + 0.5), 100 if self.passed else 99)
        return f"{', '.join(counts)} ({percent}% acceptable)"

    def to_json(self) -> Any:
        return {"cases": self.cases, "summary": self.summary}

    def describe(self) -> Iterator[Block]:
        for case in self.cases:
            if len(self.cases) <= _LISTED or case["verdict"] != "pass" or any(map(_is_notable, case["evaluators"])):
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
        inverted = {each.name for each in self.evaluators if each.lower_is_better}
        return Report(
            command="workflow test",
            subject=self.workflow,
            passed=self.passed,
            headline=self.headline,
            after_label="Score",
            dimensions=[_dimension(name, own, lower_is_better=name in inverted) for name, own in scores.items()],
            distributions=[distribution(name, [score.after for score in own]) for name, own in scores.items()],
            cases=rows,
        )


def _is_notable(entry: EvaluatorResult) -> bool:
    return entry["verdict"] in ("partial", "fail")


def _described(case: CaseResult) -> Iterator[Line]:
    yield _dotted(case["datasetName"], case["verdict"])
    if note := _server_note(case):
        yield Line(f"  {note}", "dim")
    for entry in case["evaluators"]:
        name = entry["name"] + (" (info)" if entry["criticality"] == "informational" else "")
        yield _dotted(f"  {name}", entry["verdict"])
        if _is_notable(entry):
            label = f"Label: {value}" if isinstance(value := entry.get("value"), str) else None
            notes = [label, entry.get("reasoning"), *map(_feedback_text, entry.get("feedback", ()))]
            yield from (Line(f"    {shortened(' '.join(note.split()), 400)}", "dim") for note in notes if note)
    yield Line("")


def _feedback_text(item: dict[str, Any]) -> str:
    """An item of feedback on one line: its issue, and then its suggestion, reference and priority."""
    details = (f"{key.capitalize()}: {value}" for key, value in item.items() if key != "issue" and value is not None)
    return " | ".join(filter(None, [str(item.get("issue") or ""), *details]))


def _dotted(name: str, verdict: str) -> Line:
    return Line(f"{name + ' .':.<48} {'N/A' if verdict == NOT_APPLICABLE else verdict.upper()}", _TONES[verdict])


def _row(trial: Trial, case: CaseResult) -> CaseRow:
    error = _error_of(trial)
    latency = trial.run.latency_ms if trial.run else None
    return CaseRow(
        trial.case.case_id,
        "error" if error else _STATUSES[case["verdict"]],
        text=trial.case.text,
        note=error or _server_note(case),
        scores=list(map(_score, trial.judgements.values())),
        output=trial.output,
        seconds=latency and latency / 1000,
        reference=trial.case.ground_truth,
        tags=trial.case.tags or (),
    )


def _score(judgement: Judgement) -> Score:
    entry = _entry(judgement)
    status = "error" if judgement.is_unscored else _STATUSES[entry["verdict"]]
    if status == "failed" and judgement.criticality == "informational":
        status = "warning"
    return Score(
        judgement.name,
        judgement.score,
        status=status,
        verdict=entry["verdict"],
        reason=entry.get("reasoning"),
        label=judgement.value if isinstance(judgement.value, str) else None,
        feedback=list(map(_feedback_text, judgement.feedback or ())),
        informational=judgement.criticality == "informational",
    )


def _dimension(name: str, scores: Sequence[Score], *, lower_is_better: bool) -> Dimension:
    known = [score.after for score in scores if score.after is not None]
    judged: list[Status] = [score.status for score in scores if score.status != "skipped"] or ["skipped"]
    worst = min(judged, key=WORST_FIRST.index)
    mean = sum(known) / len(known) if known else None
    return Dimension(name, worst, len(known), mean, lower_is_better=lower_is_better)
