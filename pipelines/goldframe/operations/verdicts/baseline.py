"""The ``baseline`` key of a golden set's header: what ``from-bench`` measured besides the expected scores.

It has a line for each case, under the hash of its input. Two short digests on the line show whether a person has since
changed the case's scores or its reference answer.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec
import polars as pl
import polars_hash

from goldframe.errors import SourceError
from goldframe.model.identity import input_hashes
from goldframe.model.tables import Header, Tables
from goldframe.operations.editing.changes import OUT_OF_DATE
from goldframe.operations.verdicts import scoring
from goldframe.operations.verdicts.facts import facts_of
from goldframe.operations.verdicts.policy import COSTS
from goldframe.operations.verdicts.side import Side, link_cases

_LINE = pl.Schema(
    {"input_hash": pl.String, "scores": pl.Int64, "reference": pl.Int64, "made": pl.Int64, "lost": pl.Int64}
    | dict.fromkeys(COSTS, pl.Float64)
)
# A digest has six digits, so one edit in a million goes unnoticed.
_DIGESTS = 10**6
_Tally = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
_Number = Annotated[float, msgspec.Meta(gt=-1e150, lt=1e150)]


class ScoreSpread(msgspec.Struct):
    """The mean of a dimension over the cases of a single run, and its covariance with each dimension."""

    mean: _Number
    covariance: dict[str, _Number]


class Baseline(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What ``from-bench`` measured of the runs behind a golden set.

    The counts and ``single_run`` cover all the cases that were run, before any were filtered out.
    """

    version: Literal[1]
    cases_run: Annotated[int, msgspec.Meta(ge=1, lt=2**53)]
    attempts_made: _Tally
    attempts_lost: _Tally
    dimensions: list[str]
    single_run: dict[str, ScoreSpread] | None = None
    columns: str
    cases: list[str]

    def lines(self) -> pl.DataFrame:
        text = "\n".join([",".join(_LINE), *self.cases])
        return pl.read_csv(text.encode(), schema=_LINE)


def describe_cases(cases: pl.DataFrame, expected: pl.DataFrame) -> dict[str, Any]:
    """Returns ``columns`` and ``cases`` for some rows of ``Side.cases`` and their ``position, dimension, score``."""
    lines = _with_digests(cases, expected).with_columns(pl.col(COSTS).round_sig_figs(6)).select(_LINE.names())
    text = lines.sort("input_hash", "scores").write_csv(include_header=False)
    return {"columns": ",".join(_LINE), "cases": text.splitlines()}


def baseline_of(header: Header) -> Baseline | None:
    """Reads a golden set's ``baseline`` key. None for a set that was typed, or made by release 0.1."""
    stored = header.extra_keys.get("baseline")
    if not (isinstance(stored, dict) and "cases_run" in stored):
        return None
    try:
        return msgspec.convert(stored, Baseline)
    except msgspec.ValidationError as error:
        raise _damaged(header, error) from None


def side_of_golden(golden: Tables, baseline: Baseline | None) -> Side:
    """Returns a golden set as a side.

    Its cases gain ``is_reference_edited`` and ``is_out_of_date``. Its means gain ``is_typed``, which is true unless
    ``from-bench`` is known to have measured the score.
    """
    header = golden.header
    linked = link_cases(golden, [header])
    expected = golden.expected.join(linked.members, "case_id", maintain_order="left")
    expected = expected.select("position", "dimension", "score")
    scoring.refuse_huge(expected["score"])
    try:
        lines = baseline.lines() if baseline else _LINE.to_frame()
    except pl.exceptions.PolarsError:
        raise _damaged(header, "a line of its cases cannot be read") from None
    measured: Sequence[str] = baseline.dimensions if baseline else ()
    is_measured = pl.col("dimension").is_in(measured)
    cases = _with_lines(linked.cases, expected.filter(is_measured), lines)
    # In a table the mark is a column, and so a key of the metadata.
    mark = pl.all().str.json_path_match(f"$.{OUT_OF_DATE}").str.to_lowercase() == "true"
    is_marked = golden.frame("cases", ["extra", "metadata"]).select(pl.any_horizontal(mark)).to_series()
    cases = cases.with_columns(pl.col("is_out_of_date", "is_reference_edited") | is_marked.fill_null(False))
    is_typed = cases["is_typed"].gather(expected["position"] - 1)
    means = expected.with_columns(
        attempts=pl.lit(1, pl.Int64), squares=0.0, is_binary=True, is_typed=~is_measured | is_typed
    )
    losses = (baseline.attempts_lost, baseline.attempts_made) if baseline else (0, 0)
    return Side(golden, [header], None, facts_of(header), cases, linked.members, means, None, losses)


def _with_lines(cases: pl.DataFrame, expected: pl.DataFrame, lines: pl.DataFrame) -> pl.DataFrame:
    """Joins each case to its line. Of several cases with one input, each takes the line that fits it best."""
    same_scores, same_reference = (pl.col(name).eq_missing(pl.col(f"{name}_then")) for name in ("scores", "reference"))
    joined = _with_digests(cases, expected).join(lines, "input_hash", how="left", suffix="_then", maintain_order="left")
    if joined.height > cases.height:
        joined = joined.sort("position", same_scores, same_reference).unique(
            "position", keep="last", maintain_order=True
        )
    is_measured = same_scores & pl.col("scores").is_not_null()
    is_edited = ~same_reference & pl.col("made").is_not_null()
    # Scores that were typed after the reference changed are up to date, and so are those that never had a reference.
    is_out_of_date = is_measured & is_edited & pl.col("reference_then").is_not_null()
    return joined.with_columns(is_typed=~is_measured, is_reference_edited=is_edited, is_out_of_date=is_out_of_date)


def _with_digests(cases: pl.DataFrame, expected: pl.DataFrame) -> pl.DataFrame:
    def digest(text: pl.Expr) -> pl.Expr:
        hashed: pl.Expr = polars_hash.concat_str(text).nchash.xxh3_64()
        return (hashed % _DIGESTS).cast(pl.Int64)

    # Millionths are finer than any stored score, and have one spelling in every format.
    millionths = (pl.col("score") * 1e6).round().cast(pl.Int64, strict=False).fill_null(0)
    each = expected.select("position", scores=digest(pl.concat_str("dimension", millionths, separator=":")))
    scores = each.group_by("position").agg(pl.sum("scores") % _DIGESTS)
    references, reference = cases["ground_truth"], pl.lit(None, pl.Int64)
    if references.count():
        reference = pl.when(references.is_not_null()).then(digest(pl.lit(input_hashes(references))))
    return cases.with_columns(reference=reference).join(scores, "position", how="left", maintain_order="left")


def _damaged(header: Header, cause: object) -> SourceError:
    return SourceError(
        f"{header.source}: the key 'baseline' is damaged, or from a newer goldframe ({cause}). "
        "Remove that key, or make the set again with `goldframe dataset from-bench`."
    )
