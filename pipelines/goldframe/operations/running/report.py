"""Turns trials into the document of a bench report."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from goldframe.errors import UsageError
from goldframe.formats.document import Document
from goldframe.formats.evaly.bench_report_overall import OverallRule, Scale
from goldframe.formats.evaly.bench_report_writer import Attempt, Item, ReportedScore, RunFacts, bench_report
from goldframe.formats.values import as_tags
from goldframe.io import jsontext
from goldframe.io.paths import StrPath
from goldframe.loading import sources
from goldframe.model.options import Reading
from goldframe.model.projection import EVERYTHING
from goldframe.model.tables import Header, Tables
from goldframe.operations.running.judgement import Judgement, Rules
from goldframe.operations.running.runner import Trial

_UNIT: Scale = (0, 1)
_OTHER_FORMATS = (".html", ".htm", ".md", ".xml", ".csv", ".tsv", ".jsonl", ".yml", ".yaml", ".parquet", ".xlsx")


def check_name(path: StrPath) -> None:
    """Refuses a report's name that promises another format, since the file would be misread, by goldframe too."""
    if (suffix := Path(path).suffix.lower()) in (*_OTHER_FORMATS, ".gz", ".zst"):
        raise UsageError(f"-o writes a JSON report, and {path} ends in {suffix}. Give it a name that ends in .json.")


def report_document(
    trials: Sequence[Trial],
    evaluators: Sequence[Rules],
    *,
    name: str,
    type: str,
    target: str | None = None,
    facts: RunFacts | None = None,
    dataset: Header | None = None,
) -> dict[str, Any]:
    """The report of some trials, which records what made and scored them."""
    # A server's evaluators say this only in their judgements.
    found = [(each.name, each.criticality) for each in evaluators]
    found += [(each.name, each.criticality) for trial in trials for each in trial.judgements.values()]
    informational = list(dict.fromkeys(name for name, criticality in found if criticality == "informational"))
    facts = msgspec.structs.replace(
        facts or RunFacts(target=target),
        evaluators={each.name: each.version for each in evaluators if each.version},
        lower_is_better=_directions(evaluators, dataset),
        informational=informational,
    )
    items: dict[int, Item] = {}
    for trial in trials:
        item = items.setdefault(id(trial.case), Item(trial.case, {}))
        item.attempts.setdefault(trial.model, []).append(_attempt(trial))
    scale = _common_scale(
        trials, {each.name: each.scale for each in evaluators}, informational, dataset.scale if dataset else None
    )
    return bench_report(list(items.values()), name=name, type=type, scale=scale, facts=facts)


@dataclass(frozen=True)
class Draft:
    """A report that is not saved yet. ``source`` is its name in its tables."""

    document: dict[str, Any]
    source: str

    @cached_property
    def data(self) -> bytes:
        return jsontext.pretty(self.document)

    @cached_property
    def tables(self) -> Tables:
        return tables_of(self.document, self.source)

    @property
    def summary(self) -> dict[str, dict[str, Any]]:
        return dict(self.document["summary"])

    def scores_of(self, trial: Trial) -> dict[str, float | None]:
        """The scores of a trial outside the report, with the ``overall`` that the report's rule gives them."""
        said = self.document
        rule = OverallRule(
            said["scale"], *(frozenset(said.get(key, ())) for key in ("lower_is_better", "informational"))
        )
        scores = {name: each.score for name, each in trial.judgements.items() if each.applies}
        return scores | {"overall": rule.overall(scores)}


def tables_of(document: dict[str, Any], source: str) -> Tables:
    """The tables that reading the saved report would give. Its results are redacted already."""
    reading: Reading = {"from_": "evaly-report", "no_redact": True}
    tables = sources.read_document(Document("report.json", jsontext.encode(document)), EVERYTHING, reading)
    return tables.renamed({tables.header.source: source})


def _directions(evaluators: Sequence[Rules], dataset: Header | None) -> list[str] | None:
    """The dimensions in which lower is better. None where only the dataset knows, so that its word stands alone."""
    declared = [each.name for each in evaluators if each.lower_is_better]
    listed = as_tags(dataset.extra_keys.get("lower_is_better") if dataset else None) or []
    inherited = [each.name for each in evaluators if each.name in listed and not each.lower_is_better]
    return declared + inherited if declared or (evaluators and not inherited) else None


def _attempt(trial: Trial) -> Attempt:
    scores = {name: _score(judgement) for name, judgement in trial.judgements.items()}
    if trial.run is None:
        return Attempt(output=None, error=trial.error, scores=scores)
    return Attempt(**msgspec.structs.asdict(trial.run), scores=scores)


def _score(judgement: Judgement) -> ReportedScore:
    label = judgement.value if isinstance(judgement.value, str) else None
    return ReportedScore(
        judgement.score, judgement.reasoning, label, judgement.verdict, judgement.confidence, judgement.feedback
    )


def _common_scale(
    trials: Sequence[Trial], declared: Mapping[str, Scale | None], informational: Sequence[str], usual: Scale | None
) -> Scale | None:
    """The scale that every deciding dimension is on, if there is one."""
    scores, expected = defaultdict(list), defaultdict(list)
    for trial in trials:
        for name, judgement in trial.judgements.items():
            if judgement.score is not None and name not in informational:
                scores[name].append(judgement.score)
        for name, score in (trial.case.expected or {}).items():
            expected[name].append(score)
    scales = {_scale_of(own, expected[name], declared.get(name), usual) for name, own in scores.items()} or {usual}
    return scales.pop() if len(scales) == 1 else None


def _scale_of(scores: list[float], expected: list[float], declared: Scale | None, usual: Scale | None) -> Scale | None:
    if declared:
        # evaly calls its judges' scale of 1 to 5 a scale of 0 to 5, and datasets follow it.
        return (0 if declared[0] == 1 else declared[0], declared[1])
    if min(scores) >= 0 and max(scores + expected) <= 1:
        return _UNIT
    return usual if usual and usual[0] <= min(scores) and max(scores) <= usual[1] else None
