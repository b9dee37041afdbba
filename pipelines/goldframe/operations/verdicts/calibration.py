"""The ``calibration`` key of a golden set's header: what tells noise from change."""

from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import polars as pl

from goldframe.errors import SourceError
from goldframe.operations.verdicts import noise
from goldframe.operations.verdicts.runs import refuse_huge

_Number = Annotated[float, msgspec.Meta(gt=-1e150, lt=1e150)]
_Size = Annotated[float, msgspec.Meta(ge=0, lt=1e150)]
_Positive = Annotated[float, msgspec.Meta(gt=0, lt=1e150)]
_Count = Annotated[int, msgspec.Meta(ge=1, lt=2**53)]


class DimensionNoise(msgspec.Struct):
    """One dimension of ``noise.Noise``. ``luck`` has a slope for each dimension that bears on this one."""

    mean: _Number
    sd: _Positive
    df: _Count
    step: _Size
    surprise: _Size
    drift: _Size
    luck: dict[str, _Number]


class Cohort(msgspec.Struct):
    """The cases that were run ``runs`` times: each one's noise as a multiple of the set's, by input hash."""

    runs: _Count
    noise: dict[str, _Positive]


class Calibration(msgspec.Struct):
    """``dimensions`` has only those with noise. ``cases_run`` counts the cases before any were filtered out."""

    version: Literal[1]
    cases_run: _Count
    prior_df: _Positive
    run_df: _Positive
    dimensions: dict[str, DimensionNoise]
    cohorts: list[Cohort]


def calibrate(observations: pl.DataFrame) -> dict[str, Any]:
    """Takes every score of every run, filtered out or not: ``case_id, input_hash, run, dimension, score, kept``."""
    refuse_huge(observations["score"])
    names = observations["dimension"].unique().sort().to_list()
    axes = [observations[axis].rank("dense").to_numpy() - 1 for axis in ("case_id", "run", "dimension")]
    scores = np.full([axis.max() + 1 for axis in axes], np.nan)
    scores[tuple(axes)] = observations["score"].to_numpy()
    found = noise.estimate(scores, np.array(names) == "overall")

    cases = observations.unique("case_id").sort("case_id").select("input_hash", "kept")
    cases = cases.with_columns(runs=found.runs.astype(int), ratio=found.ratio.round(2)).filter("kept")
    # Cases that share an input share an entry, and the noisiest speaks for them.
    cases = cases.sort("input_hash", "ratio", "runs").unique("input_hash", keep="last", maintain_order=True)
    cohorts = [
        Cohort(runs, dict(cohort.select("input_hash", "ratio").iter_rows()))
        for (runs,), cohort in sorted(cases.partition_by("runs", as_dict=True).items())
    ]
    noisy = {names[index]: int(index) for index in np.flatnonzero(found.sd)}
    dimensions = {name: _dimension(found, index, noisy) for name, index in noisy.items()}
    spread = found.spread
    calibration = Calibration(1, len(scores), _short(spread.prior_df), _short(spread.run_df), dimensions, cohorts)
    header: dict[str, Any] = msgspec.to_builtins(calibration)
    return header


def parse(header: Any, source: str) -> Calibration:
    try:
        return msgspec.convert(header, Calibration)
    except msgspec.ValidationError as error:
        raise SourceError(
            f"{source}: the calibration is damaged, or from a newer goldframe ({error}). "
            "Make it again with `goldframe dataset from-bench --update`, or pass --rule floor."
        ) from None


def _dimension(found: noise.Noise, index: int, noisy: dict[str, int]) -> DimensionNoise:
    slopes = {name: _short(found.luck[other, index].round(6)) for name, other in noisy.items()}
    return DimensionNoise(
        mean=_short(found.mean[index], digits=6),
        sd=_short(found.sd[index]),
        df=int(found.df[index]),
        step=_short(found.step[index]),
        surprise=_short(found.surprise[index]),
        drift=_short(found.drift[index]),
        luck={name: slope for name, slope in slopes.items() if slope},
    )


def _short(value: float, digits: int = 3) -> float:
    """Few enough digits to be the same on every machine."""
    return float(f"{value:.{digits}g}")
