"""The standard error for a t-test of a mean against a golden set, from the noise that calibration measured."""

import math

import numpy as np

from goldframe.operations.verdicts.statistics.noise import DimensionNoise
from goldframe.operations.verdicts.statistics.paired_t import StandardError
from goldframe.operations.verdicts.statistics.sample import PairedSample

# Shrinkage is exact only for normal scores. Its error on clipped, coarse and uneven ones is within this share.
_LUCK_ERROR = 0.2


def standard_error(
    sample: PairedSample, noise: DimensionNoise, luck: float, cases_run: int, observed_variance: float
) -> StandardError:
    """Takes the variance that the noise predicts or the one observed, whichever is larger.

    Two errors are common to all cases: the drift between whole runs, and that of ``luck``, which stands on the
    variances of ``cases_run`` cases and of the noise.
    """
    drift = noise.drift**2 * (1 + float(np.mean(1 / sample.runs)))
    doubt = luck**2 * (4 / cases_run + 2 / noise.df + _LUCK_ERROR**2)
    variance = max(sample.noise_variance(noise.sd), observed_variance)
    return StandardError(math.sqrt(variance), len(sample), noise.df, math.sqrt(drift + doubt))
