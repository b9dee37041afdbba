"""Finds what a user's query reads, and whether it always gives the same answer, from DuckDB's own parse of it.

Whatever is not known to be harmless counts as reading everything and as unrepeatable.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from goldframe.sql.parts import JSON_COLUMNS

if TYPE_CHECKING:
    import duckdb

# Table functions whose rows come from their arguments alone.
_PURE_TABLE_FUNCTIONS = frozenset({"range", "generate_series", "repeat", "unnest", "json_each", "json_tree"})
# Nodes that use columns without naming them.
_UNNAMED_COLUMNS = frozenset({"STAR", "POSITIONAL_REFERENCE", "PIVOT", "SHOW_REF"})
# SQL lets these be written as columns. DuckDB turns them into calls only when it binds the query.
_CLOCKS = frozenset({"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"})
# `age` reads the clock when it has one argument, and `reservoir_quantile` samples. Their stability does not show it.
_UNSTABLE = frozenset({"age", "reservoir_quantile"})


@dataclass
class QueryUsage:
    """What a query refers to, all in lower case.

    Attributes:
        tables: The names that it reads as tables, apart from its own ``with`` clauses. A quoted file name is one.
        columns: Every name that may be a column.
        functions: The scalar functions, aggregates and macros that it calls.
        has_unnamed_columns: It may use columns that it does not name, as ``select *`` does.
        has_unnamed_tables: It may use tables that it does not name, as ``query_table`` does.
        reads_files: It calls one of the ``read_`` functions.
        is_sampled: It has a ``sample`` clause.
    """

    tables: set[str] = field(default_factory=set)
    columns: set[str] = field(default_factory=set)
    functions: set[str] = field(default_factory=set)
    has_unnamed_columns: bool = False
    has_unnamed_tables: bool = False
    reads_files: bool = False
    is_sampled: bool = False

    def reaches_beyond(self, tables: set[str]) -> bool:
        """Whether the query may read anything but these tables."""
        return self.has_unnamed_tables or self.reads_files or not self.tables <= tables


def usage_of(connection: "duckdb.DuckDBPyConnection", query: str) -> QueryUsage:
    """Returns what a query refers to. DuckDB gives the parse only of ``select`` statements."""
    ((parse,),) = connection.execute("select json_serialize_sql($query::varchar)", {"query": query}).fetchall()
    try:
        tree = json.loads(parse)
    except RecursionError:
        tree = {"error": True}
    if tree["error"]:
        return QueryUsage(has_unnamed_columns=True, has_unnamed_tables=True)
    usage = QueryUsage()
    rows: set[str] = set()  # Names that stand for a whole row of a table.
    values: set[str] = set()
    own: set[str] = set()
    for node in _nodes(tree):
        kind = node.get("type") if isinstance(node.get("type"), str) else None
        names = _lower(node.get("column_names"))
        if kind == "BASE_TABLE":
            # An unquoted file name, such as cases.csv, is parsed as a schema and a table.
            name = ".".join(_lower(node["qualified_name"]["path"])).removeprefix("main.")
            usage.tables.add(name)
            rows.update(_lower([node["table_name"], node.get("alias")]))
            usage.has_unnamed_columns |= bool(node.get("column_name_alias"))
        elif kind == "TABLE_FUNCTION":
            name = node["function"].pop("function_name").lower()
            usage.reads_files |= name.startswith("read_")
            usage.has_unnamed_tables |= not name.startswith("read_") and name not in _PURE_TABLE_FUNCTIONS
        elif "function_name" in node:
            usage.functions.add(node["function_name"].lower())
            # In text.lower(), the column is parsed as the function's schema.
            names = _lower([node.get("catalog"), node.get("schema")])
        usage.columns.update(names, _lower(node.get("using_columns")))
        values.update(names[-1:])
        usage.has_unnamed_columns |= kind in _UNNAMED_COLUMNS or node.get("ref_type") == "NATURAL"
        usage.has_unnamed_tables |= kind == "SHOW_REF"
        usage.is_sampled |= bool(node.get("sample"))
        own.update(_lower([entry["key"] for entry in (node.get("cte_map") or {}).get("map", ())]))
    usage.has_unnamed_columns |= usage.has_unnamed_tables or not rows.isdisjoint(values)
    # A clause may bear the name of the table that it reads.
    usage.tables -= {name for name in own if name not in JSON_COLUMNS and "." not in name}
    return usage


def is_deterministic(connection: "duckdb.DuckDBPyConnection", usage: QueryUsage) -> bool:
    """Whether a query's answer follows from the tables that it reads, with no use of the clock or of chance."""
    catalogue = connection.execute(
        "select lower(function_name), stability, len(parameters), macro_definition from duckdb_functions()"
    ).fetchall()
    waiting, seen = [usage], set[str]()
    while waiting:
        each = waiting.pop()
        called = each.functions - seen
        if each.is_sampled or each.has_unnamed_tables or each.columns & _CLOCKS or called & _UNSTABLE:
            return False
        seen |= called
        for name, stability, arguments, definition in catalogue:
            if name not in called:
                continue
            # Date functions are stable only within a query too, but that is for the time zone, which is always UTC.
            if stability == "VOLATILE" or (stability == "CONSISTENT_WITHIN_QUERY" and not arguments):
                return False
            if definition:
                waiting.append(usage_of(connection, f"select {definition}"))
    return seen <= {name for name, *_ in catalogue}


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    """Yields every object of a parse, each before those within it."""
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node


def _lower(names: list[str | None] | None) -> list[str]:
    return [name.lower() for name in names or () if name]
