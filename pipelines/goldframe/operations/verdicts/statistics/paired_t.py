"""Student's paired t-test, with cluster-robust standard errors (CR1) where cases come in clusters."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from goldframe.operations.verdicts.statistics.sample import Method, PairedSample, Tails


@dataclass(frozen=True)
class StandardError:
    """The uncertainty of a mean gain: ``sd`` for each of ``n`` cases, and a part that more cases would not reduce."""

    sd: float
    n: int
    df: float
    shared: float = 0.0

    @property
    def value(self) -> float:
        return self.at(self.n)

    def at(self, n: int) -> float:
        """The standard error that ``n`` such cases would give."""
        return math.sqrt(self.sd**2 / n + self.shared**2)

    def multiple(self, level: float) -> float:
        """How many standard errors a mean strays in one direction with the probability ``level``."""
        return float(-stdtrit(self.df, level))


def standard_error(sample: PairedSample, least_variance: float = 0.0) -> StandardError | None:
    """Returns None for a single case or cluster. With each case a cluster of its own, CR1 is the ordinary error.

    A few coarse scores may all move by one step and show no spread, so a slice passes the whole suite's variance as
    ``least_variance``.
    """
    _, clusters = np.unique(sample.cluster, return_inverse=True)
    sums = np.bincount(clusters, (sample.gain - sample.gain.mean()).round(12))
    if sums.size < 2:
        return None
    variance = float(sums @ sums) * sums.size / (sums.size - 1) / len(sample)
    return StandardError(math.sqrt(max(variance, least_variance)), len(sample), sums.size - 1)


def p_values(method: Method, gain: float, error: StandardError, room: float) -> Tails:
    """Tests a mean ``gain``. ``room`` is the furthest that the mean could have fallen."""
    if not error.value:
        return Tails(method, float(gain >= 0), float(gain <= 0), 0.0)
    worse, better, least = stdtr(error.df, np.array([gain, -gain, min(gain, -room)]) / error.value).tolist()
    return Tails(method, worse, better, least)
