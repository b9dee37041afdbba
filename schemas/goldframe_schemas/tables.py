"""The five tables and the rules for their rows. ``relations`` has the rules between tables.

A column marked as JSON is text in Polars and Parquet, and has type JSON in SQL. Each check gives a boolean per row,
so that a failure can name the row.
"""

import math
from typing import Any, ClassVar

import pandera.polars as pa
import polars as pl
from pandera.engines.polars_engine import DateTime

from goldframe_schemas.json_text import is_json

VERDICTS = ("pass", "partial", "fail", "not_applicable")


def _optional(description: str, **checks: Any) -> Any:
    return pa.Field(nullable=True, description=description, **checks)


def _json(description: str) -> Any:
    return _optional(f"JSON. {description}")


def _score(description: str, nullable: bool = True) -> Any:
    finite = {"min_value": -math.inf, "max_value": math.inf, "include_min": False, "include_max": False}
    return pa.Field(in_range=finite, nullable=nullable, description=description)


def _amount(description: str) -> Any:
    return _optional(description, in_range={"min_value": 0, "max_value": math.inf, "include_max": False})


def _count(description: str) -> Any:
    return _optional(description, ge=0)


class _Table(pa.DataFrameModel):
    source: pl.String = pa.Field(description="The path as given, normalised.")

    _key: ClassVar[tuple[str, ...]] = ("source",)

    class Config:
        strict = True

    @pa.dataframe_check(error="repeats the key of an earlier row")
    @classmethod
    def one_row_per_key(cls, data: pa.PolarsData) -> pl.LazyFrame:
        # Equal hashes are rare, and finding them first is several times quicker than comparing the keys.
        keys = data.lazyframe.select(cls._key).collect()
        if keys.hash_rows().n_unique() == keys.height:
            return pl.repeat(True, keys.height, eager=True).to_frame().lazy()
        return keys.lazy().select(pl.struct(cls._key).is_first_distinct())


def _json_check(*columns: str) -> Any:
    """A check that these columns hold JSON."""

    def holds_json(_: type, data: pa.PolarsData) -> pl.LazyFrame:
        return is_json(data.lazyframe.select(data.key).collect().to_series()).to_frame().lazy()

    return pa.check(*columns, error="is not JSON")(holds_json)


def _row_check(holds: pl.Expr, error: str) -> Any:
    """A check of each row by an expression. A row for which it is null passes."""

    def check(_: type, data: pa.PolarsData) -> pl.LazyFrame:
        return data.lazyframe.select(holds.fill_null(True))

    return pa.dataframe_check(error=error)(check)


class _OfCase(_Table):
    case_id: pl.String = pa.Field(description="The id or name that the user gave, else the hash of the input.")

    _key: ClassVar[tuple[str, ...]] = ("source", "case_id")


class _OfResult(_OfCase):
    model: pl.String = pa.Field(description="The model, prompt template or workflow that ran.")
    attempt: pl.Int64 = pa.Field(ge=1, description="Counts repeats of one case and model from 1.")

    _key: ClassVar[tuple[str, ...]] = ("source", "case_id", "model", "attempt")


class Sources(_Table):
    """One row per dataset, report, or folder of cases or traces."""

    name: pl.String = pa.Field(description="The name in the file, else the file's own.")
    format: pl.String = pa.Field(description="A name that `goldframe formats` lists.")
    holds: pl.String = pa.Field(isin=("cases", "results", "traces"), description="cases, results or traces.")
    type: pl.String = _optional("text2img, img2img, rag, text, agent or workflow, where the format says.")
    description: pl.String = _optional("The description in the file.")
    created_at: pl.String = _optional("The time in the file, as it is written there.")
    winner: pl.String = _optional("The best model, where a report names one.")
    models: pl.List = pa.Field(dtype_kwargs={"inner": pl.String}, description="A report's models, in its order.")
    scale_min: pl.Float64 = _score("The lowest possible score, where the source has one scale.")
    scale_max: pl.Float64 = _score("The highest possible score.")
    extra: pl.String = _json("The rest of the file's header.")
    record: pl.String = _json("A dataset's file without its cases.")

    holds_json = _json_check("extra", "record")
    scale_rises = _row_check(pl.col("scale_min") < pl.col("scale_max"), "has a scale_min that is not below scale_max")


class Cases(_OfCase):
    """One row per case in a source."""

    position: pl.Int64 = pa.Field(ge=1, description="The place in the source, from 1.")
    name: pl.String = _optional("The id or name that the user gave.")
    text: pl.String = _optional("The input as a person would read it.")
    input: pl.String = _json("What the system under test is given.")
    input_hash: pl.String = pa.Field(description="The hash of the input, by which cases pair when their ids differ.")
    ground_truth: pl.String = _json("The reference answer, or whatever evaluators compare an output with.")
    metadata: pl.String = _json("An object of the user's own keys.")
    tags: pl.List = pa.Field(dtype_kwargs={"inner": pl.String}, nullable=True, description="The user's labels.")
    extra: pl.String = _json("An object of the case's other fields.")
    record: pl.String = _json("The case as its dataset, or an evaly report, holds it.")
    file: pl.String = _optional("The file that holds the case, where the source is a folder.")

    holds_json = _json_check("input", "ground_truth", "metadata", "extra", "record")
    metadata_is_object = _row_check(pl.col("metadata").str.starts_with("{"), "has metadata that is not an object")


class Expected(_OfCase):
    """One row per case and dimension."""

    dimension: pl.String = pa.Field(description="What is scored; `overall` is the score of the whole case.")
    score: pl.Float64 = _score("The score that a run must reach.", nullable=False)

    _key: ClassVar[tuple[str, ...]] = ("source", "case_id", "dimension")


class Results(_OfResult):
    """One row per case, model and attempt."""

    status: pl.String = pa.Field(isin=("success", "failed", "unscored"), description="success, failed or unscored.")
    output: pl.String = _json("What the system under test gave.")
    error: pl.String = _optional("Why it failed.")
    overall: pl.Float64 = _score("The score of the whole result, where it has one.")
    started_at: DateTime = _optional("When the run began.", dtype_kwargs={"time_unit": "us", "time_zone": "UTC"})
    latency_ms: pl.Float64 = _amount("How long it took.")
    cost_usd: pl.Float64 = _amount("What it cost.")
    input_tokens: pl.Int64 = _count("Tokens sent.")
    output_tokens: pl.Int64 = _count("Tokens received.")

    holds_json = _json_check("output")
    failure_has_no_overall = _row_check(
        (pl.col("status") != "failed") | pl.col("overall").is_null(), "has failed, yet has an overall score"
    )


class Scores(_OfResult):
    """One row per result and dimension."""

    dimension: pl.String = pa.Field(description="What was scored: a judge's dimension, a metric or an evaluator.")
    score: pl.Float64 = _score("Null where the judge gave no number; never a zero in its place.")
    verdict: pl.String = _optional("pass, partial, fail or not_applicable, where the evaluator says.", isin=VERDICTS)
    reason: pl.String = _optional("The judge's explanation.")
    human_score: pl.Float64 = _score("A reviewer's score, where the report holds one.")
    is_metric: pl.Boolean = _optional("True for an image metric (0 to 1), which is no part of `overall`.")

    _key: ClassVar[tuple[str, ...]] = ("source", "case_id", "model", "attempt", "dimension")

    not_applicable_has_no_score = _row_check(
        (pl.col("verdict") != "not_applicable") | pl.col("score").is_null(), "does not apply, yet has a score"
    )


MODELS: dict[str, type[pa.DataFrameModel]] = {
    "sources": Sources,
    "cases": Cases,
    "expected": Expected,
    "results": Results,
    "scores": Scores,
}
