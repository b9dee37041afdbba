"""The ``calibration`` key of a golden set's header, which tells noise from change: making it and applying it."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec
import numpy as np
import polars as pl

from goldframe.errors import SourceError
from goldframe.operations.verdicts.baseline import Baseline, ScoreSpread
from goldframe.operations.verdicts.statistics import noise
from goldframe.operations.verdicts.statistics.noise import Count, DimensionNoise, NoisePooling, Positive
from goldframe.operations.verdicts.statistics.sample import Floats


class Cohort(msgspec.Struct):
    """The cases that were run ``runs`` times: each one's noise as a multiple of the set's, by input hash."""

    runs: Count
    noise: dict[str, Positive]


class Calibration(msgspec.Struct):
    """The noise of a golden set, as measured from repeated runs.

    ``dimensions`` has only those with noise. ``cases_run`` counts the cases before any were filtered out.
    """

    version: Literal[1]
    cases_run: Count
    prior_df: Positive
    run_df: Positive
    dimensions: dict[str, DimensionNoise]
    cohorts: list[Cohort]

    @property
    def pooling(self) -> NoisePooling:
        return NoisePooling(self.prior_df, self.run_df)


def calibrate(scores: Floats, names: list[str], cases: pl.DataFrame) -> Calibration:
    """Measures the noise of a baseline of several runs.

    Args:
        scores: Cases by runs by dimensions, including the cases that a filter left out.
        names: The dimensions.
        cases: The ``input_hash`` of each case, and whether it ``is_kept``.
    """
    found = noise.estimate(scores, np.array(names) == "overall")
    dimensions = _noisy_dimensions(found, names, found.luck, found.mean)
    is_kept = cases["is_kept"].to_numpy()
    for name, dimension in dimensions.items():
        own = scores[:, :, names.index(name)]
        counts = np.isfinite(own).sum(axis=1)
        if not is_kept.all() and np.isin(own[np.isfinite(own)], (0, 1)).all():
            runs = int(np.median(counts[counts > 1]))
            usual = counts == runs
            dimension.near_misses = _short(noise.near_misses(np.nansum(own[usual], axis=1), is_kept[usual], runs))
    kept = cases.with_columns(runs=found.runs.astype(int), ratio=found.ratio.round(2)).filter("is_kept")
    pooling = found.pooling
    return Calibration(1, len(scores), _short(pooling.prior_df), _short(pooling.run_df), dimensions, _cohorts(kept))


def calibrate_on_repeats(baseline: Baseline, scores: Floats, names: list[str], hashes: pl.Series) -> Calibration:
    """Calibrates a golden set of one run on the repeats of a new run, with the luck from the baseline's figures."""
    assert baseline.single_run is not None
    found = noise.estimate(scores, np.array(names) == "overall")
    spreads = [baseline.single_run[name] for name in names]
    is_noisy = np.outer(found.sd > 0, found.sd > 0)
    covariance = np.array([[spread.covariance.get(name, 0.0) for name in names] for spread in spreads]) * is_noisy
    slopes = noise.luck_slopes(covariance, found.covariance, per_run=1.0)
    dimensions = _noisy_dimensions(found, names, slopes, np.array([spread.mean for spread in spreads]))
    cases = pl.DataFrame({"input_hash": hashes, "runs": 1, "ratio": found.ratio})
    return Calibration(1, baseline.cases_run, found.pooling.prior_df, found.pooling.run_df, dimensions, _cohorts(cases))


def spreads_of(scores: Floats, names: list[str]) -> dict[str, ScoreSpread]:
    """The figures of a single run, as cases by dimensions, from which its luck can be worked out later."""
    means = np.nanmean(scores, axis=0)
    covariance = noise.case_covariance(scores - means)
    return {
        name: ScoreSpread(
            _short(mean, 6), {other: _short(value, 6) for other, value in zip(names, row, strict=True) if value}
        )
        for name, mean, row in zip(names, means, covariance, strict=True)
    }


def parse(header: Any, source: str) -> Calibration:
    try:
        return msgspec.convert(header, Calibration)
    except msgspec.ValidationError as error:
        raise SourceError(
            f"{source}: the calibration is damaged, or from a newer goldframe ({error}). "
            "Make it again with `goldframe dataset from-bench --update`, or pass --rule floor."
        ) from None


def apply(calibration: Calibration, scores: pl.DataFrame, expected: pl.DataFrame) -> pl.DataFrame:
    """Gives paired scores their ``runs``, ``ratio``, ``luck`` and ``is_added``.

    A case that the calibration does not know ``is_added``: it has the set's noise, no luck, and an expected score as
    sure as one run. Luck depends on all of a case's ``expected`` scores, also those that are not being judged.
    """
    known = pl.DataFrame(
        [(key, cohort.runs, ratio) for cohort in calibration.cohorts for key, ratio in cohort.noise.items()],
        schema={"input_hash": pl.String, "runs": pl.Int64, "ratio": pl.Float64},
        orient="row",
    ).unique("input_hash", keep="first")
    joined = scores.drop("runs", "ratio").join(known, "input_hash", how="left", maintain_order="left")
    is_added = pl.col("runs").is_null()
    luck = pl.lit(_luck(calibration.dimensions, scores, expected)) * pl.col("direction") / pl.col("runs")
    return joined.with_columns(
        pl.col("runs").fill_null(1), pl.col("ratio").fill_null(1.0), luck=luck.fill_null(0.0), is_added=is_added
    )


def _luck(dimensions: Mapping[str, DimensionNoise], scores: pl.DataFrame, expected: pl.DataFrame) -> Floats:
    """How much higher than the truth each of ``scores`` would be expected, had it come from one run."""
    names = list(dimensions)

    def columns(rows: pl.DataFrame) -> Any:
        """Numbers the dimensions. One without noise gets the last column, which stays zero."""
        return (
            rows["dimension"].cast(pl.Enum(names), strict=False).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        )

    positions = expected["position"].to_numpy()
    deviations = np.zeros((positions.max() + 1, len(names) + 1))
    means, layers = np.array([*(each.mean for each in dimensions.values()), 0.0]), columns(expected)
    deviations[positions, layers] = expected["score"].to_numpy() - means[layers]
    slopes = np.zeros((len(names) + 1, len(names) + 1))
    for column, each in enumerate(dimensions.values()):
        slopes[:-1, column] = [each.luck.get(name, 0.0) for name in names]
    rows = np.minimum(scores["position"].to_numpy(), positions.max())
    luck: Floats = (deviations @ slopes)[rows, columns(scores)]
    return luck


def _noisy_dimensions(found: noise.Noise, names: list[str], slopes: Floats, means: Floats) -> dict[str, DimensionNoise]:
    noisy = {names[index]: int(index) for index in np.flatnonzero(found.sd)}
    return {
        name: DimensionNoise(
            mean=_short(means[index], digits=6),
            sd=_short(found.sd[index]),
            df=int(found.df[index]),
            step=_short(found.step[index]),
            surprise=_short(found.surprise[index]),
            drift=_short(found.drift[index]),
            luck={other: slope for other, row in noisy.items() if (slope := _short(slopes[row, index].round(6)))},
        )
        for name, index in noisy.items()
    }


def _cohorts(cases: pl.DataFrame) -> list[Cohort]:
    """Cases that share an input share an entry, and the noisiest speaks for them."""
    cases = cases.sort("input_hash", "ratio", "runs").unique("input_hash", keep="last", maintain_order=True)
    return [
        Cohort(runs, dict(cohort.select("input_hash", "ratio").iter_rows()))
        for (runs,), cohort in sorted(cases.partition_by("runs", as_dict=True).items())
    ]


def _short(value: float, digits: int = 3) -> float:
    """Few enough digits to be the same on every machine."""
    return float(f"{value:.{digits}g}")
