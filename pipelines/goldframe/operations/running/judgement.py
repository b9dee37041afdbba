"""How an evaluator's value becomes a score and a verdict."""

from typing import Any, Final, Literal

import msgspec

from goldframe.io import jsontext
from goldframe.io.text import shortened

Grade = Literal["pass", "partial", "fail"]
Criticality = Literal["required", "informational"]
Scale = tuple[float, float]

NOT_APPLICABLE: Final = "not_applicable"
POINTS: dict[Grade, float] = {"pass": 1.0, "partial": 0.5, "fail": 0.0}


class Judgement(msgspec.Struct, gc=False):
    """One evaluator's finding on one output.

    ``score`` is None where the evaluator does not apply, or gave nothing usable, and ``reasoning`` then says why.
    ``verdict`` is None for a number that has no threshold. ``value`` is the number or label behind the verdict.
    ``confidence`` is one that the evaluator stated. ``implied_confidence`` stands in for it in Output's JSON.
    """

    name: str
    verdict: Grade | Literal["not_applicable"] | None
    criticality: Criticality = "required"
    confidence: float | None = None
    reasoning: str | None = None
    feedback: list[dict[str, Any]] | None = None
    value: float | str | None = None
    score: float | None = None
    raised: bool = False
    implied_confidence: float | None = None

    @property
    def applies(self) -> bool:
        return self.verdict != NOT_APPLICABLE

    @property
    def is_unscored(self) -> bool:
        """Whether the evaluator should have given a score, and did not."""
        return self.score is None and self.applies


class _Interpretation(msgspec.Struct, tag_field="type", forbid_unknown_fields=True, rename={"pass_": "pass"}):
    pass


class AsBoolean(_Interpretation, tag="boolean"):
    def grade(self, value: Any) -> Grade | None:
        return "pass" if value is True else "fail" if value is False else None


class AsVerdict(_Interpretation, tag="verdict"):
    def grade(self, value: Any) -> Grade | None:
        return next((grade for grade in POINTS if grade == value), None)


class AsNumber(_Interpretation, tag="number"):
    pass_: float
    partial: float | None = None

    def grade(self, value: Any, *, lower_is_better: bool = False) -> Grade | None:
        if not _is_number(value):
            return None
        sign = -1 if lower_is_better else 1
        if sign * value >= sign * self.pass_:
            return "pass"
        return "partial" if self.partial is not None and sign * value >= sign * self.partial else "fail"


class AsLabel(_Interpretation, tag="string"):
    pass_: list[str]
    partial: list[str] = []

    def grade(self, value: Any) -> Grade | None:
        if type(value) is not str:
            return None
        return "pass" if value in self.pass_ else "partial" if value in self.partial else "fail"


_BOOLEAN, _VERDICT = AsBoolean(), AsVerdict()


class Rules(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """The settings of an evaluator, whether it is Python or SQL.

    ``version`` changes whenever the scores might, and is None where that cannot be known.
    """

    name: str
    criticality: Criticality = "required"
    interpret: AsBoolean | AsVerdict | AsNumber | AsLabel | None = None
    scale: Scale | None = None
    lower_is_better: bool = False
    version: str | None = None

    def __post_init__(self) -> None:
        if self.name in ("", "overall", "_error"):
            raise ValueError("This name is reserved; choose another")
        if self.scale and not self.scale[0] < self.scale[1]:
            raise ValueError("`scale` is the lowest score and then the highest, as in [1, 5]")
        limits = self.interpret
        if isinstance(limits, AsNumber) and limits.partial != limits.pass_ and self._grade(limits.partial) == "pass":
            side = "below" if self.lower_is_better else "above"
            raise ValueError(f"The threshold of `partial` is {side} that of `pass`")

    @property
    def informational(self) -> bool:
        """Whether its scores are only shown, and decide nothing."""
        return self.criticality == "informational"

    def judge(self, value: Any, reasoning: str | None = None, confidence: float | None = None) -> Judgement:
        """Turns the evaluator's value into a verdict and a score, which runs in the evaluator's own direction."""
        if value is None or value == NOT_APPLICABLE:
            return Judgement(self.name, NOT_APPLICABLE, self.criticality, reasoning=reasoning)
        grade = self._grade(value)
        if _is_number(value) and (grade or not self.interpret):
            if self.scale and not self.scale[0] <= value <= self.scale[1]:
                return self.unusable(f"It gave {value:g}, outside its scale of {self.scale[0]:g} to {self.scale[1]:g}.")
            return Judgement(self.name, grade, self.criticality, confidence, reasoning, value=value, score=value)
        if grade is None:
            return self.unusable(f"It gave {shortened(jsontext.text(value))}, {self._wanted()}.")
        label = value if isinstance(self.interpret, AsLabel) else None
        score = 1 - POINTS[grade] if self.lower_is_better else POINTS[grade]
        return Judgement(self.name, grade, self.criticality, confidence, reasoning, value=label, score=score)

    def _grade(self, value: Any) -> Grade | None:
        reading = self.interpret or (_BOOLEAN if type(value) is bool else _VERDICT)
        if isinstance(reading, AsNumber):
            return reading.grade(value, lower_is_better=self.lower_is_better)
        # True counts as 1, so it is the bad answer where lower is better, as in `is_toxic`.
        return reading.grade(not value if self.lower_is_better and type(value) is bool else value)

    def unusable(self, why: str, *, raised: bool = False) -> Judgement:
        """A broken evaluator fails the case even when it is informational, so that it is noticed."""
        return Judgement(self.name, "fail", "required", reasoning=why, raised=raised)

    def _wanted(self) -> str:
        if self.interpret:
            return f"which does not fit its `interpret` type, {self.interpret.__struct_config__.tag}"
        return "and without `interpret` it must give true, false, pass, partial, fail or a number"


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300
