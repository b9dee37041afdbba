"""A t-test of each case against its own noise, with Bonferroni's correction and guards for scores far from normal."""

import numpy as np
from scipy.special import stdtrit

from goldframe.operations.verdicts.statistics.noise import DimensionNoise, NoisePooling
from goldframe.operations.verdicts.statistics.sample import Floats, PairedSample

# A drop counts as detectable when it would be caught this often.
POWER = 0.8
# A judge's rare slips fit no distribution, so a case must also outdo the baseline runs' own worst surprise.
# The next slip may be larger: the part of that surprise beyond the ordinary, in standard errors, is stretched.
_ORDINARY_SURPRISE = 3.0
_STRETCH = 0.75


def limits(
    sample: PairedSample, ratio: Floats, last_digit: Floats, noise: DimensionNoise, pooling: NoisePooling, level: float
) -> tuple[Floats, Floats]:
    """Returns the drop that each case is allowed, and the true drop that would be caught with ``POWER``.

    ``ratio`` is each case's noise as a multiple of the set's, and ``level`` the chance of a false alarm in one case.
    """
    stderr = noise.sd * ratio * np.sqrt(1 / sample.attempts + 1 / sample.runs)
    df, of_case = np.unique(np.minimum(pooling.df(sample.runs.astype(float)), noise.df), return_inverse=True)
    slip = noise.surprise + _STRETCH * max(noise.surprise - _ORDINARY_SURPRISE, 0)
    multiple = np.maximum(-stdtrit(df, level), slip)[of_case]
    # Scores move in steps, of which the smallest proves nothing. Nor does the last stored digit.
    step = np.maximum(noise.step / sample.attempts, last_digit)
    reach = np.maximum(multiple * stderr + step / 2, 1.01 * step)
    return reach + np.maximum(sample.luck, 0) * ratio**2, reach + stdtrit(df, POWER)[of_case] * stderr
