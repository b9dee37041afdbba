"""What a run or a golden set says of itself in its header: its target, labels, evaluators and directions."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from goldframe.errors import SourceError
from goldframe.model.tables import Header


class RerunScores(msgspec.Struct):
    """An extra call that ``bench`` made to confirm a suspect or to measure the noise. It enters no mean."""

    case_id: str
    model: str
    purpose: Literal["confirm", "noise"]
    scores: dict[str, float | None] = {}


class CasesNotRun(msgspec.Struct):
    """The ids of the cases that ``bench --stop-early`` did not reach."""

    not_run: list[str] = []


class HeaderFacts(msgspec.Struct):
    """The keys of a header that bear on a verdict.

    A direction list that is None was not recorded, whereas an empty one says that there is no such dimension.
    """

    target: Any = None
    labels: Any = None
    evaluators: dict[str, str] = {}
    lower_is_better: list[str] | None = None
    higher_is_better: list[str] | None = None
    informational: list[str] = []
    unread_scores: list[str] = []
    reruns: list[RerunScores] = []
    stopped_early: CasesNotRun | None = None
    unfinished: str | None = None  # How another tool's file shows that it holds only part of its run.

    def direction(self, dimension: str) -> Literal["lower", "higher"] | None:
        """Which way is better in a dimension, if the header says."""
        if dimension in (self.lower_is_better or ()):
            return "lower"
        if self.higher_is_better is not None:
            return "higher" if dimension in self.higher_is_better else None
        return "higher" if self.lower_is_better is not None and dimension != "overall" else None


def facts_of(header: Header) -> HeaderFacts:
    """Reads the facts of a header. Raises ``SourceError`` if a key that decides a verdict has the wrong shape."""
    extra = header.extra_keys
    given = {key: extra[key] for key in HeaderFacts.__struct_fields__ if extra.get(key) not in (None, False)}
    # Other tools, and people, use `evaluators` for lists of names, which hold no versions.
    versions = given.pop("evaluators", None)
    if isinstance(versions, dict):
        given["evaluators"] = {name: str(version) for name, version in versions.items() if version is not None}
    if given.get("stopped_early") is True:
        given["stopped_early"] = {}
    try:
        return msgspec.convert(given, HeaderFacts)
    except msgspec.ValidationError as error:
        raise SourceError(f"{header.source}: the header is damaged ({error}). Mend that key, or remove it.") from None


def combined(many: Sequence[HeaderFacts]) -> HeaderFacts:
    """The facts of several runs as one. An evaluator whose version varies among them gets all its versions."""
    if len(many) == 1:
        return many[0]

    def union(key: str) -> Any:
        lists = [names for facts in many if (names := getattr(facts, key)) is not None]
        return list(dict.fromkeys(name for names in lists for name in names)) if lists else None

    def shared(key: str) -> Any:
        first = getattr(many[0], key)
        return first if all(getattr(facts, key) == first for facts in many) else None

    versions = {name: " and ".join(found) for name, found in evaluator_versions(many).items()}
    lists = {key: union(key) for key in ("lower_is_better", "higher_is_better", "informational", "unread_scores")}
    return HeaderFacts(shared("target"), shared("labels"), versions, **lists)


def evaluator_versions(many: Sequence[HeaderFacts]) -> dict[str, list[str]]:
    """The distinct versions that some runs record for each dimension."""
    names = dict.fromkeys(name for facts in many for name in facts.evaluators)
    return {name: sorted({facts.evaluators[name] for facts in many if name in facts.evaluators}) for name in names}


def refuse_opposite_directions(sources: Sequence[tuple[str, HeaderFacts, Sequence[str]]]) -> None:
    """Raises if sources disagree on which way is better. Takes each one's name, facts and dimensions."""
    stated: dict[tuple[str, str | None], str] = {}
    for source, facts, dimensions in sources:
        for name in dimensions:
            stated.setdefault((name, facts.direction(name)), source)
            if (name, "lower") in stated and (name, "higher") in stated:
                raise SourceError(
                    f"Lower is better for '{name}' in {stated[name, 'lower']}, and higher is better in "
                    f"{stated[name, 'higher']}, so the scores cannot be compared. Score both with the same evaluator."
                )
