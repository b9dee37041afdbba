"""What every test of a mean takes and gives."""

from dataclasses import dataclass, fields
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Method = Literal["mcnemar", "permutation", "sign-flip", "paired-t", "clustered-t", "calibrated-t", "floor", "none"]


@dataclass(frozen=True)
class PairedSample:
    """One dimension's mean scores before and after, with an entry for each case.

    Scores in which lower is better are negated, so that a negative ``gain`` is always a change for the worse.
    ``runs`` and ``attempts`` count the scores behind ``before`` and ``after``. ``luck`` is how much better than the
    truth ``before`` is likely to be, and the cases of one ``cluster`` are not independent.
    """

    position: Integers
    before: Floats
    gain: Floats
    runs: Integers
    attempts: Integers
    luck: Floats
    cluster: Integers

    def __len__(self) -> int:
        return len(self.gain)

    def take(self, rows: Integers | NDArray[np.bool_]) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def noise_variance(self, sd: float) -> float:
        """The variance of a case's gain that comes from noise of this size in each attempt."""
        return sd**2 * float(np.mean(1 / self.runs + 1 / self.attempts))


@dataclass(frozen=True)
class Tails:
    """One-sided p-values for a change for the worse and for the better.

    ``least`` is the smallest value that ``worse`` could have taken with such data.
    """

    method: Method
    worse: float
    better: float
    least: float
