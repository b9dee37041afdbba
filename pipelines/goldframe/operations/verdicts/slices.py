"""Groups a verdict's cases: into slices, into clusters, and those that must pass."""

from collections.abc import Sequence

import polars as pl

from goldframe.errors import UsageError, suggest
from goldframe.model.tables import Tables
from goldframe.operations.verdicts.baseline import side_of_golden
from goldframe.operations.verdicts.policy import Policy, as_names
from goldframe.operations.verdicts.side import Side, positions_meeting
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside
from goldframe.sql.selection import metadata_keys

_sql = sql_beside(__file__)


def slices_of(cases: pl.DataFrame, before: Side, after: Side | None, by: Sequence[str]) -> pl.DataFrame:
    """Returns ``position, by, slice`` for the tags, for the tasks of a folder, and for each key of ``by``.

    The baseline's labels come first, then the new run's. A tag that only one case has is no slice unless asked for.
    """
    found = [_labels(cases, before, after, key, "--by").with_columns(by=pl.lit(key)) for key in by]
    if "tags" not in by:
        tags = pl.col("tags")
        if after is not None:
            tags = pl.when(tags.list.len() > 0).then(tags).otherwise("tags_after")
        tagged = cases.select("position", slice=tags).filter(pl.col("slice").list.len() > 0).explode("slice")
        shared = tagged.drop_nulls().unique(maintain_order=True).filter(pl.col("slice").is_duplicated())
        found.append(shared.with_columns(by=pl.lit("tags")))
    if cases["task"].n_unique() > 1 and "task" not in by:
        found.append(cases.select("position", slice="task", by=pl.lit("task")))
    return pl.concat(found)


def clusters_of(cases: pl.DataFrame, before: Side, after: Side, key: str) -> pl.DataFrame:
    """Returns ``position, cluster``. A cluster goes by its first case, and a case without the key is one alone."""
    labels = (
        _labels(cases, before, after, key, "--cluster").drop_nulls().group_by("position").agg(pl.col("slice").sort())
    )
    clusters = labels.select("position", cluster=pl.min("position").over("slice"))
    joined = cases.select("position").join(clusters, "position", how="left")
    return joined.with_columns(pl.col("cluster").fill_null(pl.col("position")))


def must_pass_positions(
    before: Side, condition: str | None, after: Side | None = None, pairs: pl.DataFrame | None = None
) -> list[int]:
    """The cases that meet the condition in the baseline or, where none does, in the new run."""
    if not condition:
        return []
    found = positions_meeting(before, condition)
    if not found and after is not None and pairs is not None:
        found = pairs.filter(pl.col("partner").is_in(positions_meeting(after, condition)))["position"].to_list()
    if not found:
        raise UsageError(
            f"--must-pass matches no case of {before.name}. Try the condition with `dataset show --where`."
        )
    return found


def case_groups(golden: Tables, policy: Policy) -> tuple[list[str], dict[str, list[str]]]:
    """Returns the ids of a golden set's must-pass cases, and those of each of its slices."""
    side = side_of_golden(golden, None)
    ids = side.cases.select("position", "case_id")
    required = ids.filter(pl.col("position").is_in(must_pass_positions(side, policy.must_pass)))
    members = slices_of(side.cases, side, None, as_names(policy.by)).join(ids, "position", maintain_order="left")
    named = members.group_by("by", "slice", maintain_order=True).agg("case_id")
    return required["case_id"].to_list(), {f"{by} = {name}": own for by, name, own in named.iter_rows()}


def _labels(cases: pl.DataFrame, before: Side, after: Side | None, key: str, flag: str) -> pl.DataFrame:
    labels = _own_labels(before, key).join(cases.select("position"), "position", how="semi")
    if after is not None:
        theirs = _own_labels(after, key).drop_nulls().rename({"position": "partner"})
        theirs = cases.select("position", "partner").join(theirs, "partner").drop("partner")
        theirs = theirs.join(labels.drop_nulls(), "position", how="anti")
        labels = pl.concat([labels.join(theirs, "position", how="anti"), theirs])
    if not labels["slice"].count():
        keys = []
        for side in filter(None, (before, after)):
            with Database(side.tables.parts) as database:
                keys += [*metadata_keys(database), *(["tags"] if side.cases["tags"].list.len().sum() else [])]
        raise UsageError(f"{flag}: no paired case has '{key}' in its metadata. {suggest(key, sorted(set(keys)))}")
    return labels


def _own_labels(side: Side, key: str) -> pl.DataFrame:
    with Database() as database:
        database.register("labelled", side.cases.select("position", "tags", "metadata"))
        return database.frame(_sql("slices"), key=key)
