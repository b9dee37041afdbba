"""How the scores of one result of a bench report make its ``overall``. The writer and the reader share the rule."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

Scale = tuple[float, float]


@dataclass(frozen=True)
class OverallRule:
    """``overall`` is the mean of the scores that decide, on the scale that they share. Higher is always better."""

    scale: Scale | None
    lower_is_better: frozenset[str] = frozenset()
    informational: frozenset[str] = frozenset()

    def overall(self, scores: Mapping[str, float | None]) -> float | None:
        """Takes the scores that apply. One that is missing leaves no overall, since the rest would be another mean."""
        if self.scale is None:
            return None
        counted = []
        for name, score in scores.items():
            if name in self.informational:
                continue
            if score is None:
                return None
            counted.append(sum(self.scale) - score if name in self.lower_is_better else score)
        return mean_of(counted)


def mean_of(scores: list[float]) -> float | None:
    """Python's own sum, in the report's order, so that the mean rounds as evaly's does."""
    mean = sum(scores) / len(scores) if scores else math.nan
    return mean if math.isfinite(mean) else None  # The sum of huge scores may overflow.
