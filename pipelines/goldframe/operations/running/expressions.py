"""Runs the SQL expressions of evaluators, each over all outputs at once."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb
import msgspec

from goldframe.errors import QueryError
from goldframe.io import jsontext
from goldframe.model.case import Case
from goldframe.operations.running.evaluators import SqlEvaluator, ground_truth_for
from goldframe.operations.running.judgement import Judgement
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside

_sql = sql_beside(__file__)

COLUMNS = ("input", "output", "ground_truth", "metadata")

_NULL = "The expression gave null: a field is missing, or a value does not fit its cast."
_NUMBER = re.compile(r"-?[0-9.]+([eE][-+]?[0-9]+)?")
# With sorted keys, equal objects are equal in SQL too.
_encoder = msgspec.json.Encoder(order="sorted", enc_hook=str)


def judge_in_sql(
    evaluators: Sequence[SqlEvaluator], cases: Sequence[Case], answers: Sequence[Any]
) -> Iterator[list[Judgement]]:
    """Yields, for each evaluator, its judgement of every answer. There must be at least one answer."""
    with outputs([(case.input, answer, case.metadata) for case, answer in zip(cases, answers, strict=True)]) as table:
        for each in evaluators:
            values = table.values(each.sql, [ground_truth_for(case, each.name) for case in cases], each.name)
            reason = f"{'True' if each.lower_is_better else 'Not true'}: {each.sql.strip()}"
            yield [each.unusable(_NULL) if value is None else _judged(each, value, reason) for value in values]


def _judged(evaluator: SqlEvaluator, value: Any, reason: str) -> Judgement:
    judgement = evaluator.judge(value, reason if value is evaluator.lower_is_better else None)
    judgement.implied_confidence = 1.0
    return judgement


class Outputs:
    """A table of outputs, over which expressions are run."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def values(self, expression: str, ground_truths: Sequence[Any], place: str) -> list[Any]:
        """One value for each output: None where the expression fails or gives null."""
        self._database.run(_sql("outputs_with_truth"), ground_truth=_lines(ground_truths))
        # The line break ends any comment in the expression.
        query = f"select coalesce(to_json(try({expression}\n)), 'null') from outputs_with_truth"
        try:
            rows = self._database.connection.execute(query).fetchall()
        except duckdb.Error as error:
            complaint = str(error).partition("\nLINE ")[0].strip()
            raise QueryError(f"{place}: {complaint}\nAn expression may use {', '.join(COLUMNS)}, all JSON.") from None
        values: list[Any] = jsontext.decode("[" + ",".join([row[0] for row in rows]) + "]", place)
        return values

    def check(self, expression: str, place: str) -> None:
        """Refuses an expression that cannot run, or that DuckDB would run to a wrong answer."""
        parsing = self._database.connection.execute("select json_serialize_sql(?)", [f"select {expression}"])
        parsed = jsontext.decode(parsing.fetchall()[0][0], place)
        statements = parsed.get("statements", [])
        if len(statements) != 1:
            raise QueryError(f"{place}: {parsed.get('error_message', 'this is more than one expression')}.")
        if any(map(_misreads_a_field, _nodes(statements))):
            raise QueryError(
                f"{place}: a field is used without its type, so text would keep its quotes or numbers be compared "
                "wrongly. Write output->>'title' for text, (output->>'words')::double for a number, "
                "and (output->'tags')::text[] for a list."
            )
        self.values(expression, [None], place)


@contextmanager
def outputs(rows: Sequence[tuple[Any, Any, Any]]) -> Iterator[Outputs]:
    """A table whose rows, at least one, are an input, an output and the case's metadata."""
    input, output, metadata = map(_lines, zip(*rows, strict=True))
    with Database() as database:
        database.run(_sql("outputs"), input=input, output=output, metadata=metadata)
        yield Outputs(database)


def _lines(values: Sequence[Any]) -> str:
    """One text passes to DuckDB far faster than a list of them, and compact JSON holds no line break."""
    return _encoder.encode_lines(values)[:-1].decode()


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for member in tree.values() if isinstance(tree, dict) else tree:
            yield from _nodes(member)


def _misreads_a_field(node: dict[str, Any]) -> bool:
    """In DuckDB the text '10' is below '9', the text '0.6' equals 1, and the JSON "a" has three characters."""
    if node.get("class") == "FUNCTION":
        reads_json = "json" in node["function_name"] or node["function_name"] in ("->>", "list_value")
        return not reads_json and any(_is_json(argument["expression"]) for argument in node["arguments"])
    if not (sides := _compared(node)):
        return False
    is_ordering = "THAN" in node["type"] or node["class"] == "BETWEEN"
    if any(map(_is_json, sides)):
        return is_ordering or not all(map(_is_json, sides))
    others = [side for side in sides if side.get("function_name") != "->>"]
    if len(others) == len(sides):
        return False
    literals = [side["literal"] for side in others if side["class"] == "CONSTANT"]
    numbers = [each for each in literals if _NUMBER.fullmatch(each.get("text", ""))]
    if is_ordering:
        return bool(numbers) or not others
    return any(each["kind"] != "STRING" for each in numbers)


def _compared(node: dict[str, Any]) -> list[dict[str, Any]]:
    if node.get("class") in ("COMPARISON", "BETWEEN"):
        return [node[side] for side in ("left", "right", "input", "lower", "upper") if side in node]
    return list(node["children"]) if node.get("type") in ("COMPARE_IN", "COMPARE_NOT_IN") else []


def _is_json(node: dict[str, Any]) -> bool:
    """Whether this is a column, or a field of one taken with a dot, brackets or a single arrow."""
    match node["class"], node["type"]:
        case "COLUMN_REF", _:
            return node["column_names"][0].lower() in COLUMNS
        case "LAMBDA", _:
            return _is_json(node["lhs"])
        case "OPERATOR", "ARRAY_EXTRACT" | "STRUCT_EXTRACT":
            return _is_json(node["children"][0])
    return False
