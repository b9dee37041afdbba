"""Picks the attempt at a case that a report shows, and fetches its output and the judge's reasons."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from goldframe.io import jsontext
from goldframe.model.tables import CASE_KEY
from goldframe.operations.verdicts.side import ATTEMPT_BITS, Side


@dataclass(frozen=True)
class ShownAttempt:
    """The ``number``-th ``of`` a case's attempts. ``reasons`` and ``verdicts`` are by dimension."""

    output: Any = None
    number: int = 1
    of: int = 1
    reasons: Mapping[str, str | None] = field(default_factory=dict)
    verdicts: Mapping[str, str | None] = field(default_factory=dict)


def shown_attempts(side: Side, leads: pl.DataFrame, *, worst: bool) -> dict[int, ShownAttempt]:
    """The worst or the best attempt at each case of ``leads``, by the case's position on this side.

    ``leads`` gives each ``position`` with the ``dimension`` that attempts are ranked in, and its ``direction``.
    Attempts with no score in it come last, and among them those with no output.
    """
    members = side.members.join(leads, "position", how="semi")
    attempts = _rows(side, members, "results", "output").sort("run")
    attempts = attempts.with_columns(
        ordinal=pl.int_range(1, pl.len() + 1).over("position"), of=pl.len().over("position")
    )
    keys = [pl.col("output").is_null(), pl.col("run")]
    if side.marks is not None:
        marks = side.marks.join(leads, ["position", "dimension"])
        merits = marks.select("position", "run", merit=pl.col("score") * pl.col("direction"))
        attempts = attempts.join(merits, ["position", "run"], how="left")
        keys.insert(0, pl.col("merit") if worst else -pl.col("merit"))
    chosen = attempts.sort(keys, nulls_last=True).unique("position", keep="first")
    remarks = _rows(side, members, "scores", "dimension", "reason", "verdict").join(chosen, ["position", "run"], "semi")
    by_case = remarks.select("position", "dimension", "reason", "verdict").rows_by_key("position")
    return {
        position: ShownAttempt(
            output and jsontext.decode(output, "An output"),
            ordinal,
            of,
            reasons={dimension: reason for dimension, reason, _ in by_case.get(position, ())},
            verdicts={dimension: verdict for dimension, _, verdict in by_case.get(position, ())},
        )
        for position, output, ordinal, of in chosen.select("position", "output", "ordinal", "of").iter_rows()
    }


def _rows(side: Side, members: pl.DataFrame, table: str, *columns: str) -> pl.DataFrame:
    """The rows of a table that belong to these cases and the side's model, with their ``position`` and ``run``."""
    batches = side.tables.column_batches(table, [*CASE_KEY, "model", "attempt", *columns])
    own = pl.concat(batch.join(members, CASE_KEY) for batch in batches)
    own = own.filter(model=side.model) if side.model else own
    return own.select("position", *columns, run=pl.col("number") * (1 << ATTEMPT_BITS) + pl.col("attempt"))
