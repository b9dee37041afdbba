"""Estimates a suite's noise from repeated runs: pooled variances, and empirical Bayes shrinkage for luck."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from goldframe.operations.verdicts.statistics.sample import Floats

# The bounds keep a damaged file from overflowing the arithmetic.
Number = Annotated[float, msgspec.Meta(gt=-1e150, lt=1e150)]
Size = Annotated[float, msgspec.Meta(ge=0, lt=1e150)]
Positive = Annotated[float, msgspec.Meta(gt=0, lt=1e150)]
Count = Annotated[int, msgspec.Meta(ge=1, lt=2**53)]

# However even the cases look, their noise is taken to differ about as much as this many degrees of freedom allow.
_MAX_PRIOR_DF = 60.0
# Directions in which the dimensions repeat each other, as `overall` does, hold only rounding error.
_COLLINEAR = 1e-3
# Whole runs count as drifting when chance explains their differences less often than this.
_DRIFT_LEVEL = 0.01


class DimensionNoise(msgspec.Struct):
    """One dimension of ``Noise``, as a golden set stores it.

    ``luck`` has a slope for each dimension that bears on this one. ``near_misses`` is the luck of a pass/fail
    dimension as counted from the cases that a filter left out.
    """

    mean: Number
    sd: Positive
    df: Count
    step: Size
    surprise: Size
    drift: Size
    luck: dict[str, Number]
    near_misses: Size = 0.0


@dataclass(frozen=True)
class NoisePooling:
    """In judging a case's noise, the set counts for ``prior_df`` degrees of freedom and each repeat for ``run_df``."""

    prior_df: float
    run_df: float

    def df(self, runs: Floats) -> Floats:
        return self.prior_df + self.run_df * np.maximum(runs - 1, 0)

    def ratio(self, own_variance: Floats, runs: Floats) -> Floats:
        """A case's noise as a multiple of the set's: its own, pulled towards the set's."""
        own_df = self.df(runs) - self.prior_df
        return np.sqrt((self.prior_df + own_df * own_variance) / self.df(runs))


@dataclass(frozen=True)
class Noise:
    """The arrays are per dimension, but for ``runs`` and ``ratio``, which are per case.

    ``(expected - mean) @ luck / runs`` is how much of a case's expected scores is likely to be luck.
    ``surprise`` is the largest drop or rise, in standard errors, of a case in any one run against the others.
    ``drift`` is the standard deviation of a shift that all the cases of a run share, and ``covariance`` that of the
    noise between dimensions.
    """

    mean: Floats
    sd: Floats
    df: Floats
    step: Floats
    surprise: Floats
    drift: Floats
    luck: Floats
    covariance: Floats
    pooling: NoisePooling
    runs: Floats
    ratio: Floats


def estimate(scores: Floats, is_overall: NDArray[np.bool_]) -> Noise:
    """Estimates the noise of ``scores``, which is cases by runs by dimensions, with NaN where there is none."""
    counts = np.isfinite(scores).sum(axis=1).astype(float)
    means = _divided(np.nansum(scores, axis=1), counts, np.nan)
    errors = np.nan_to_num(scores - means[:, None])
    repeats = np.maximum(counts - 1, 0)
    df = repeats.sum(axis=0)
    sd = np.sqrt(_divided((errors**2).sum(axis=(0, 1)), df))
    # A single repeat says so little that it would excuse any drop.
    sd[(sd < 1e-9) | (df < 2)] = 0
    standard = _divided(errors, sd)
    correlation = _correlation(standard)

    # `overall` repeats the other dimensions, and says nothing more about a case's noise.
    telling = (sd > 0) & ~is_overall if (sd[~is_overall] > 0).any() else sd > 0
    runs = counts.max(axis=1)
    own_variance = _divided((standard[..., telling] ** 2).sum(axis=(1, 2)), repeats[:, telling].sum(axis=1), 1.0)
    pooling = _pooling(own_variance, runs, correlation[np.ix_(telling, telling)])
    mean = _divided(np.nansum(means, axis=0), np.isfinite(means).sum(axis=0).astype(float))
    covariance = correlation * np.outer(sd, sd)
    return Noise(
        mean=mean,
        sd=sd,
        df=df,
        step=np.array([_step(column) for column in np.moveaxis(scores, 2, 0)]),
        surprise=_surprise(standard, counts, telling, pooling),
        drift=_drift(errors, np.isfinite(scores) & (repeats > 0)[:, None], sd),
        luck=luck_slopes(case_covariance((means - mean) * (sd > 0)), covariance, float(np.mean(1 / runs))),
        covariance=covariance,
        pooling=pooling,
        runs=runs,
        ratio=pooling.ratio(own_variance, runs),
    )


def _divided(top: Floats, bottom: Floats, otherwise: float = 0.0) -> Floats:
    out = np.full(np.broadcast_shapes(top.shape, bottom.shape), otherwise)
    np.divide(top, bottom, out=out, where=bottom > 0)
    return out


def _correlation(errors: Floats) -> Floats:
    rows = errors.reshape(-1, errors.shape[-1])
    products = rows.T @ rows
    lengths = np.sqrt(products.diagonal())
    return _divided(products, np.outer(lengths, lengths))


def _step(scores: Floats) -> float:
    """The smallest difference between two scores: 1 for pass or fail, and near 0 for a continuous metric."""
    gaps = np.diff(np.unique(scores[np.isfinite(scores)].round(9)))
    return float(gaps.min()) if gaps.size else 0.0


def _pooling(own_variance: Floats, runs: Floats, correlation: Floats) -> NoisePooling:
    """The more the cases' variances differ beyond chance, the less the set counts. Errs towards uneven noise."""
    if not correlation.size:
        return NoisePooling(_MAX_PRIOR_DF, 1.0)
    # Dimensions whose noise goes together count for less than one each (Satterthwaite).
    run_df = float(len(correlation) ** 2 / (correlation**2).sum())
    repeated = runs > 1
    squares = own_variance[repeated] ** 2 / (1 + 2 / (run_df * (runs[repeated] - 1)))
    unevenness = (squares.mean() + squares.std() / np.sqrt(squares.size)) / own_variance[repeated].mean() ** 2 - 1
    return NoisePooling(min(2 + 2 / max(float(unevenness), 1e-9), _MAX_PRIOR_DF), run_df)


def _surprise(standard: Floats, counts: Floats, telling: NDArray[np.bool_], pooling: NoisePooling) -> Floats:
    """Tests each run against the other runs of its case, as a later run will be tested against all."""
    left_out = standard**2 * _divided(counts, counts - 1)[:, None]
    rest = (standard**2).sum(axis=1, keepdims=True) - left_out
    rest_df = np.maximum(counts - 2, 0)[:, None]
    variance = _divided(rest[..., telling].sum(axis=2), rest_df[..., telling].sum(axis=2))
    ratio = pooling.ratio(np.maximum(variance, 0), counts.max(axis=1, keepdims=True))
    largest: Floats = (np.sqrt(left_out) / ratio[..., None]).max(axis=(0, 1))
    return largest


def _drift(errors: Floats, is_repeated: NDArray[np.bool_], sd: Floats) -> Floats:
    """Zero unless the means of the runs differ by clearly more than the noise of their cases explains."""
    # SciPy is slow to load, and the floor rule needs none of it.
    from scipy.special import chdtri

    sizes = is_repeated.sum(axis=0).astype(float)
    df = np.maximum((sizes > 0).sum(axis=0) - 1.0, 1)
    between = _divided(errors.sum(axis=0) ** 2, sizes).sum(axis=0)
    is_clear = (sd > 0) & (between > chdtri(df, _DRIFT_LEVEL) * sd**2)
    variance = _divided(between / df - sd**2, sizes.sum(axis=0) / (df + 1))
    return np.sqrt(np.where(is_clear, variance, 0))


def case_covariance(deviations: Floats) -> Floats:
    """The covariance between dimensions of the cases' scores, given as deviations from the mean or NaN."""
    known = np.isfinite(deviations)
    deviations = np.nan_to_num(deviations)
    sizes = np.sqrt(np.maximum(known.sum(axis=0) - 1, 1))
    covariance: Floats = deviations.T @ deviations / np.outer(sizes, sizes)
    return covariance


def luck_slopes(covariance: Floats, noise_covariance: Floats, per_run: float) -> Floats:
    """Regresses the noise in the cases' means on those means: shrinkage, for all dimensions at once.

    ``per_run`` is the share of one run's noise variance that is left in a mean.
    """
    # The means vary at least as much as their noise, though a few cases may not show it.
    scales = np.sqrt(np.maximum(covariance.diagonal(), noise_covariance.diagonal() * per_run))
    units = np.outer(scales, scales)
    noise = _divided(noise_covariance, units)
    values, vectors = np.linalg.eigh(_divided(covariance, units) - noise * per_run)
    total = (vectors * np.maximum(values, 0)) @ vectors.T + noise * per_run
    slopes = np.linalg.pinv(total, _COLLINEAR, hermitian=True) @ noise
    return _divided(slopes * scales, scales[:, None])


def near_misses(passes: Floats, is_kept: NDArray[np.bool_], runs: int) -> float:
    """The luck of the kept cases' pass rate, from how often each case passed in ``runs`` runs (Robbins's estimate).

    Shrinkage misses rare slips in a suite of sure passes and sure fails. The cases that one slip kept out of the set
    show how many of the others will slip next time.
    """
    everyone, left_out = (
        np.bincount((runs - counts).astype(int), minlength=3) for counts in (passes, passes[~is_kept])
    )
    # Leaving one run out gives the chance of a further failure, which is then scaled down to a safe lower bound.
    after_none = everyone[1] / max(everyone[1] + runs * everyone[0], 1) * (runs - 1) / runs
    after_one = 2 * everyone[2] / max(2 * everyone[2] + (runs - 1) * everyone[1], 1) * (runs - 1) / runs
    missing = left_out[1] * (1 - after_one) - left_out[0] * after_none * runs
    return max(float(missing), 0.0) / runs / max(int(is_kept.sum()), 1)
