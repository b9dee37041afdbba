"""The datasets of pydantic-evals, which allow no key but their own."""

from collections.abc import Sequence

from goldframe.formats import syntax
from goldframe.formats.base import Target, Writer
from goldframe.formats.case import Case
from goldframe.formats.peers.dialect import Dialect, given
from goldframe.formats.records import Row
from goldframe.formats.tabular.documents import Documents

_SUFFIXES = (".yaml", ".yml", ".json")


def _write(cases: Sequence[Case], target: Target) -> bytes:
    return syntax.dump({"name": target.name, "cases": list(map(_case, cases))}, target)


def _case(case: Case) -> Row:
    own, metadata = DIALECT.own_and_metadata(case)
    return given(name=case.name, inputs=case.input, metadata=metadata, expected_output=case.ground_truth) | own


DIALECT = Dialect(
    (Documents(_SUFFIXES, "cases"),),
    lambda keys: "inputs" in keys,
    {"id": "name", "input": "inputs", "ground_truth": "expected_output", "metadata": "metadata"},
    ("evaluators",),
)
FORMAT = DIALECT.format("pydantic-evals", "pydantic-evals dataset", Writer(_SUFFIXES, _write))
