"""The exact distribution of a sum of independent whole numbers, on which the permutation tests stand."""

from dataclasses import dataclass

import numpy as np

from goldframe.operations.verdicts.statistics.sample import Floats, Method, Tails

# Outcomes rarer than this are cut off, which keeps the arrays short. No p-value is reported below it.
_NEGLIGIBLE = 1e-30


@dataclass(frozen=True)
class Chances:
    """The distribution of a whole number: ``of[i]`` is the probability of the value ``lowest + i``."""

    lowest: int
    of: Floats

    def plus(self, other: "Chances") -> "Chances":
        """The distribution of the sum of this number and another."""
        total = np.convolve(self.of, other.of)
        kept = np.flatnonzero(total > _NEGLIGIBLE)
        return Chances(self.lowest + other.lowest + int(kept[0]), total[kept[0] : kept[-1] + 1])

    def times(self, count: int) -> "Chances":
        """The distribution of the sum of ``count`` such numbers, by repeated doubling."""
        if count == 1:
            return self
        half = self.times(count // 2)
        return half.plus(half).plus(self) if count % 2 else half.plus(half)

    def tails(self, method: Method, observed: int) -> Tails:
        """The p-values of an ``observed`` sum, where a lower sum is worse."""
        place = observed - self.lowest
        worse, better = self.of[: max(place + 1, 0)].sum(), self.of[max(place, 0) :].sum()
        return Tails(method, *(min(max(float(p), _NEGLIGIBLE), 1.0) for p in (worse, better, min(worse, self.of[0]))))


ZERO = Chances(0, np.ones(1))
