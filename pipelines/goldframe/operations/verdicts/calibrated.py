"""The calibrated rule: how far the suite, and each case, may fall by noise alone. See docs/verdicts.md."""

import math

import numpy as np
import polars as pl
from scipy.special import stdtr, stdtrit

from goldframe.operations.verdicts.calibration import Calibration, DimensionNoise
from goldframe.operations.verdicts.check_outcome import POWER, SuiteTest
from goldframe.operations.verdicts.noise import Floats, Spread

# A judge's rare slips fit no distribution, so a case must also outdo the baseline runs' own worst surprise.
# The next slip may be larger: the part of that surprise beyond the ordinary, in standard errors, is stretched.
_ORDINARY_SURPRISE = 3.0
_STRETCH = 0.75
# Shrinkage is exact only for normal scores. Its error on clipped, coarse and uneven ones is within this share.
_LUCK_ERROR = 0.2


def judge(
    scores: pl.DataFrame, calibration: Calibration, alpha: float, tolerance: float
) -> tuple[pl.DataFrame, list[SuiteTest]]:
    """Widens the ``allowed`` drop of each score that has noise, and tests the mean of each such dimension.

    Half of ``alpha`` goes to the means and half to the cases, and each half is shared out (Bonferroni).
    """
    rows = _with_cases(scores.with_row_index(), calibration)
    noisy = rows.filter(pl.col("after").is_not_null(), pl.col("dimension").is_in(list(calibration.dimensions)))
    by_dimension = {name: own for (name,), own in noisy.partition_by("dimension", as_dict=True).items()}
    allowed, tests = scores["allowed"].to_numpy().copy(), []
    for name, share in _shares(list(by_dimension)).items():
        own, noise, level = by_dimension[name], calibration.dimensions[name], share * alpha / 2
        own = own.with_columns(luck=_luck(own, rows, noise, calibration))
        limit, detectable = _case_limits(own, noise, Spread(calibration.prior_df, calibration.run_df), level)
        allowed[own["index"].to_numpy()] += limit
        # A score that a person typed may sit well below what the case gets, and would hide a drop in the others.
        for group in own.with_columns(detectable=detectable).sort("is_added").partition_by("is_added"):
            tests.append(_test_mean(group, noise, calibration, level * group.height / own.height, tolerance))
    return scores.with_columns(allowed=allowed), tests


def _with_cases(scores: pl.DataFrame, calibration: Calibration) -> pl.DataFrame:
    """A case that the calibration does not know has the set's noise, and an expected score as sure as one run."""
    known = pl.DataFrame(
        [(key, cohort.runs, ratio) for cohort in calibration.cohorts for key, ratio in cohort.noise.items()],
        schema={"input_hash": pl.String, "runs": pl.Float64, "ratio": pl.Float64},
        orient="row",
    ).unique("input_hash", keep="first")
    joined = scores.join(known, on="input_hash", how="left", maintain_order="left")
    return joined.with_columns(pl.col("runs", "ratio").fill_null(1.0), is_added=pl.col("runs").is_null())


def _shares(names: list[str]) -> dict[str, float]:
    """``overall`` shows a broad drop best, so it weighs as much as the other dimensions together."""
    weights = {name: max(len(names) - 1, 1) if name == "overall" else 1 for name in names}
    return {name: weights[name] / sum(weights.values()) for name in sorted(names, key=lambda n: (n == "overall", n))}


def _luck(own: pl.DataFrame, rows: pl.DataFrame, noise: DimensionNoise, calibration: Calibration) -> Floats:
    """How much better than the truth each expected score is likely to be, given all the case's expected scores."""
    means = {name: other.mean for name, other in calibration.dimensions.items()}
    slope, mean = (
        pl.col("dimension").replace_strict(values, default=0.0, return_dtype=pl.Float64)
        for values in (noise.luck, means)
    )
    terms = rows.select(slope * (pl.col("before") - mean) / pl.col("runs") * ~pl.col("is_added")).to_series()
    by_position = np.bincount(rows["position"].to_numpy(), terms.to_numpy())
    luck: Floats = by_position[own["position"].to_numpy()] * own["direction"].to_numpy()
    return luck


def _case_limits(own: pl.DataFrame, noise: DimensionNoise, spread: Spread, level: float) -> tuple[Floats, Floats]:
    """The drop that each case is allowed, and the true drop that would be caught with ``POWER``."""
    runs, attempts, ratio, luck = (own[name].to_numpy() for name in ("runs", "attempts", "ratio", "luck"))
    stderr = noise.sd * ratio * np.sqrt(1 / attempts + 1 / runs)
    df, of_case = np.unique(np.minimum(spread.df(runs), noise.df), return_inverse=True)
    slip = noise.surprise + _STRETCH * max(noise.surprise - _ORDINARY_SURPRISE, 0)
    multiple = np.maximum(-stdtrit(df, level / own.height), slip)[of_case]
    # Scores move in steps, of which the smallest proves nothing. Nor does the last stored digit.
    step = np.maximum(noise.step / attempts, 10.0 ** -own["places"].to_numpy())
    reach = np.maximum(multiple * stderr + step / 2, 1.01 * step)
    return reach + np.maximum(luck, 0) * ratio**2, reach + stdtrit(df, POWER)[of_case] * stderr


def _test_mean(
    group: pl.DataFrame, noise: DimensionNoise, calibration: Calibration, level: float, tolerance: float
) -> SuiteTest:
    runs, attempts, gain = (group[name].to_numpy() for name in ("runs", "attempts", "gain"))
    # A run is never asked for more than the file says, however unlucky the baseline looks.
    luck = max(float(group["luck"].to_numpy().mean()), 0.0)
    predicted = noise.sd**2 * np.mean(1 / attempts + 1 / runs)
    observed = gain.var(ddof=1) if gain.size > 1 else 0.0
    stderr = math.sqrt(
        max(predicted, observed) / gain.size
        + noise.drift**2 * (1 + np.mean(1 / runs))
        + luck**2 * (4 / calibration.cases_run + _LUCK_ERROR**2)
    )
    margin = float(-stdtrit(noise.df, level)) * stderr
    return SuiteTest(
        dimension=group["dimension"][0],
        added_by_hand=group["is_added"][0],
        n=group.height,
        expected=float(group["before"].to_numpy().mean()),
        actual=float(group["after"].to_numpy().mean()),
        lower_is_better=group["direction"][0] < 0,
        luck=luck,
        drift=noise.drift,
        stderr=stderr,
        half_width=float(stdtrit(noise.df, 0.975)) * stderr,
        p_value=float(stdtr(noise.df, (gain.mean() + luck + tolerance) / stderr)),
        allowed=tolerance + luck + margin,
        detectable_drop=tolerance + margin + float(stdtrit(noise.df, POWER)) * stderr,
        detectable_case_drop=tolerance + float(np.median(group["detectable"].to_numpy())),
    )
