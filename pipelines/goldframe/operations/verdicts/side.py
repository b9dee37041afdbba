"""One side of a verdict: a model's runs merged into one, or a golden set."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from goldframe.errors import SourceError
from goldframe.model.tables import CASE_KEY, Header, Tables
from goldframe.operations.verdicts import scoring
from goldframe.operations.verdicts.facts import HeaderFacts, combined, facts_of, refuse_opposite_directions
from goldframe.operations.verdicts.pairing import pair_cases
from goldframe.operations.verdicts.policy import COSTS
from goldframe.operations.verdicts.runs import source_names
from goldframe.sql.database import Database
from goldframe.sql.selection import select_cases

# A `run` is one attempt of one source, and holds the source's number above these bits.
ATTEMPT_BITS = 32

_CASE_COLUMNS = [*CASE_KEY, "name", "text", "input", "input_hash", "ground_truth", "tags", "metadata"]
_RESULT_KEY = [*CASE_KEY, "model", "attempt"]


@dataclass(frozen=True)
class LinkedCases:
    """The distinct cases of several sources.

    Attributes:
        cases: Each case as its first source holds it, with a ``position`` from 1 and the ``task`` that it is part of.
        members: ``source, case_id, position, number`` for each case of each source. ``number`` counts the sources.
        clashes: Each source in which an id has another input than in the sources before it, with that id.
    """

    cases: pl.DataFrame
    members: pl.DataFrame
    clashes: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Side:
    """The scores on one side of a verdict.

    Attributes:
        model: None for a golden set.
        cases: ``LinkedCases.cases``, with the columns of ``scoring.endings_of``.
        means: The rows of ``scoring.means_of``.
        marks: The single scores behind the means, which a golden set does not have.
        losses: The attempts lost and made in all.
    """

    tables: Tables = field(repr=False)
    headers: Sequence[Header]
    model: str | None
    facts: HeaderFacts
    cases: pl.DataFrame
    members: pl.DataFrame
    means: pl.DataFrame
    marks: pl.DataFrame | None
    losses: tuple[int, int]

    @property
    def name(self) -> str:
        return source_names(self.tables)

    @property
    def scale(self) -> tuple[float, float] | None:
        return self.headers[0].scale

    @property
    def dimensions(self) -> list[str]:
        """Those that have a score, in order of first appearance."""
        return self.means.drop_nulls("score")["dimension"].unique(maintain_order=True).to_list()


def link_cases(tables: Tables, headers: Sequence[Header]) -> LinkedCases:
    """Pairs each source's cases with those before it. A source of mostly new cases is a task of its own."""
    everything = tables.frame("cases", _CASE_COLUMNS)
    by_source = {(headers[0].source,): everything}
    if len(tables.headers) > 1:
        by_source = everything.partition_by("source", as_dict=True)
    cases, members, clashes = None, [], []
    for number, header in enumerate(headers):
        own = by_source.get((header.source,), everything.clear()).with_columns(position=pl.int_range(1, pl.len() + 1))
        if cases is None:
            cases = own = own.with_columns(task=pl.lit(header.name))
        else:
            pairs = pair_cases(cases, own)
            clashes += [(header.source, case_id) for case_id in pairs.conflicts]
            known = pairs.positions.join(cases.select("position", "task"), "position")
            task = known["task"].mode().min() if 2 * known.height > own.height else _task_name(header, cases)
            own = own.rename({"position": "partner"}).join(known, "partner", how="left", maintain_order="left")
            next_free = cases.height + pl.col("position").is_null().cum_sum()
            own = own.with_columns(pl.col("position").fill_null(next_free), pl.col("task").fill_null(task))
            cases = pl.concat([cases, own.filter(pl.col("position") > cases.height).select(cases.columns)])
        members.append(own.select(*CASE_KEY, "position", number=pl.lit(number, pl.Int64)))
    assert cases is not None
    # An lm-eval folder is one source, whose cases each name their task.
    if all(header.format == "lm-eval" for header in headers):
        cases = cases.with_columns(task=pl.coalesce(pl.col("metadata").str.json_path_match("$.task"), "task"))
    return LinkedCases(cases, pl.concat(members), clashes)


def side_of_runs(tables: Tables, model: str, *, human_scores: bool = False, linked: LinkedCases | None = None) -> Side:
    """Merges the sources that have ``model``, so that each run of a case is an attempt.

    Raises:
        SourceError: The sources differ in scale, or in the direction of a dimension.
    """
    headers = [header for header in tables.headers if model in header.models]
    refuse_other_scales(headers)
    linked = linked or link_cases(tables, headers)
    members = linked.members.filter(pl.col("source").is_in([header.source for header in headers]))
    facts = combined([facts_of(header) for header in headers])

    def rows(table: str, *columns: str) -> pl.DataFrame:
        own = tables.frame(table, [*_RESULT_KEY, *columns]).lazy().filter(model=model)
        key = CASE_KEY if len(tables.headers) > 1 else ["case_id"]
        placed = own.join(members.lazy(), key, maintain_order="left")
        run = pl.col("number") * (1 << ATTEMPT_BITS) + pl.col("attempt")
        return placed.select("position", "number", *columns, run=run).collect()

    results = rows("results", "status", "error", "overall", *COSTS)
    scores = rows("scores", "dimension", "score", "verdict", "is_metric", "human_score")
    if len(headers) > 1:
        own = dict(scores.group_by("number").agg(pl.col("dimension").unique().sort()).iter_rows())
        numbers = dict(members.select("source", "number").unique().iter_rows())
        refuse_opposite_directions([(h.source, facts_of(h), own.get(numbers.get(h.source), [])) for h in headers])
    if human_scores:
        results, scores = scoring.with_human_scores(results, scores, facts, headers[0].scale)
    marks = scoring.marks_of(results, scores)
    scoring.refuse_huge(marks["score"])
    means = scoring.means_of(marks, has_repeats=results["position"].n_unique() < results.height)
    endings = scoring.endings_of(results, means.filter(~pl.col("dimension").is_in(facts.informational)))
    cases = linked.cases.join(endings, "position", how="left", maintain_order="left")
    losses = (int(endings["lost"].sum()), results.height)
    return Side(tables, headers, model, facts, cases, members, means, marks, losses)


def positions_meeting(side: Side, condition: str) -> list[int]:
    """The cases that meet a user's SQL condition in any of the side's sources."""
    with Database(side.tables.parts) as database:
        select_cases(database, condition, model=side.model)
        return side.members.join(database.frame("from selected"), CASE_KEY, how="semi")["position"].to_list()


def refuse_other_scales(headers: Sequence[Header]) -> None:
    scaled = [header for header in headers if header.scale_max is not None]
    for other in scaled[1:]:
        if other.scale_max != scaled[0].scale_max:
            raise SourceError(
                f"{scaled[0].source} scores up to {scaled[0].scale_max:g} and {other.source} up to "
                f"{other.scale_max:g}, so they cannot be compared. Name runs that were scored alike."
            )


def _task_name(header: Header, cases: pl.DataFrame) -> str:
    return header.source if (cases["task"] == header.name).any() else header.name
