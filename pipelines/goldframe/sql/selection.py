"""Selects cases by a user's ``--where`` condition over a case, its results and its scores."""

import re

from goldframe.errors import UsageError, suggest
from goldframe.sql.database import Database, identifier, literal
from goldframe.sql.files import shared_sql


def select_cases(
    database: Database,
    where: str | None,
    *,
    model: str | None = None,
    order_by: str | None = None,
    limit: int | None = None,
) -> None:
    """Makes the table ``selected (source, case_id, rank)`` of the cases that have a row meeting the condition.

    A row has the columns of ``cases`` and ``results``, ``prompt`` (the same as ``text``), and a column for each
    dimension: the result's score, else the expected one. ``model`` keeps the rows of one model.
    """
    connection = database.connection
    database.run(shared_sql("selection"), model=model)
    taken = {name.lower() for name in connection.table("candidates").columns}
    typed = f"{where} {order_by}".lower()
    columns = []
    for (name,) in database.run(shared_sql("dimensions")).fetchall():
        if name.lower() not in taken and re.search(rf"(?<!\w){re.escape(name.lower())}(?!\w)", typed):
            taken.add(name.lower())
            columns.append(
                f", score_of(c.source, c.case_id, c.model, c.attempt, {literal(name)}) as {identifier(name)}"
            )
    connection.execute(f"create or replace temp view filterable as select c.* {''.join(columns)} from candidates as c")
    with database.explaining(f"from filterable where ({where or 'true'}\n) order by {order_by or 'all'}", "filterable"):
        rows = connection.table("filterable").filter(where or "true")
        ranked = rows.project(
            f"source, case_id, row_number() over (order by {order_by or 'null'}, source, position) as rank"
        )
        first = ranked.aggregate("source, case_id, min(rank) as rank").order("rank")
        connection.execute("drop table if exists selected")
        (first if limit is None else first.limit(limit)).create("selected")


def metadata_keys(database: Database, by: str | None = None) -> dict[str, int]:
    """Counts the cases that have each metadata key, and raises if ``by`` is neither one of them nor ``tags``."""
    keys = dict(database.run(shared_sql("metadata_keys")).fetchall())
    if by not in (None, "tags", *keys):
        raise UsageError(f"No case has the metadata key '{by}'. {suggest(str(by), ['tags', *keys])}")
    return keys
