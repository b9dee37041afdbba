"""Turns the names given to ``--score`` into evaluators."""

from collections.abc import Sequence
from pathlib import Path

from goldframe.errors import SourceError, UsageError, suggest
from goldframe.io import files
from goldframe.model.case import Case
from goldframe.operations.running.builtin import rubrics, scorers
from goldframe.operations.running.builtin.answers import reference_of
from goldframe.operations.running.builtin.context import Services
from goldframe.operations.running.builtin.judge import Judge
from goldframe.operations.running.builtin.providers import default_judge, find_endpoint
from goldframe.operations.running.evaluators import PythonEvaluator, ground_truth_for
from goldframe.operations.running.settings import RUBRIC_PREFIX

_RUBRICS = rubrics.TEXT_RUBRICS | rubrics.IMAGE_RUBRICS
_NEED_A_REFERENCE = (*scorers.NEED_A_REFERENCE, *(name for name, each in _RUBRICS.items() if "reference" in each.needs))


def builtin_evaluators(
    names: Sequence[str],
    cases: Sequence[Case],
    *,
    judge: str | None,
    judge_url: str | None,
    are_images: bool,
    services: Services,
) -> list[PythonEvaluator]:
    """The scorers and judged dimensions of these names. A name may also be ``rubric:FILE``."""
    for name in names:
        _check(name, cases)
    if all(name in scorers.NAMES for name in names):
        return list(map(scorers.scorer, names))
    judge = judge or default_judge(judge_url, services.variables)
    model = Judge(find_endpoint(judge, judge_url, "judge", services.variables), services)

    def evaluator(name: str) -> PythonEvaluator:
        if name in scorers.NAMES:
            return scorers.scorer(name)
        if name in _RUBRICS:
            return model.evaluator(name, _RUBRICS[name])
        path = Path(name.removeprefix(RUBRIC_PREFIX))
        text = files.as_text(files.read_bytes(path), str(path)).replace("\r\n", "\n").strip()
        if not text or path.stem in ("overall", "_error"):
            raise SourceError(f"{path}: a rubric says how to score, in a file that is named after its dimension.")
        return model.evaluator(path.stem, rubrics.own_rubric(text, is_for_images=are_images))

    return list(map(evaluator, names))


def _check(name: str, cases: Sequence[Case]) -> None:
    known = (*scorers.NAMES, *_RUBRICS)
    if name not in known and not name.startswith(RUBRIC_PREFIX):
        raise UsageError(f"There is no built-in scorer '{name}'. {suggest(name, (*known, 'rubric:FILE'))}")
    if name in _NEED_A_REFERENCE and all(reference_of(ground_truth_for(case, name)) is None for case in cases):
        raise SourceError(
            f"{name} needs reference answers, and no case has one. In a table, name their column with "
            "--map ground_truth=COLUMN."
        )
