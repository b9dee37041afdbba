"""The rows of ``expected``, ``results`` and ``scores`` for one batch. Each names its case by the index ``row``."""

from collections.abc import Mapping

import polars as pl

from goldframe.formats.tabular import cells
from goldframe.formats.tabular.cell_values import CellValues, Fault
from goldframe.formats.tabular.columns import Column, where
from goldframe.formats.tabular.layout import Layout
from goldframe.formats.values import DEFAULT_MODEL, shown

_EXPECTED = {"row": pl.Int64, "dimension": pl.String, "score": pl.Float64}
_MOST_ATTEMPTS = 10**9


def expected(values: CellValues, layout: Layout, objects: Column) -> pl.DataFrame:
    """The expected scores, from columns of their own and from each row's object. A column goes before the object."""
    found = [_long({name: {"score": values.numbers(column)} for name, column in layout.groups["expected"].items()})]
    if not objects.has_values:
        return found[0].drop_nulls("score")
    listed = []
    for index, scores in zip(objects.is_present.arg_true(), objects.filter(objects.is_present).decoded(), strict=True):
        if type(scores := cells.structure(scores)) is dict:
            listed += [(index, name, values.number(index, name, score)) for name, score in scores.items()]
        else:
            message = f'the expected scores are {shown(scores)}, not like {{"overall": 4}}.'
            values.faults.setdefault(index, Fault("expected-shape", message))
    both = pl.concat([pl.DataFrame(listed, _EXPECTED, orient="row"), *found]).drop_nulls("score")
    return both.unique(["row", "dimension"], keep="last", maintain_order=True).sort("row", maintain_order=True)


def unscored(outputs: pl.Series, errors: pl.Series) -> pl.DataFrame:
    """The results in a table of cases: one for each row that has an output or an error."""
    frame = pl.DataFrame({"output": outputs, "error": errors})
    frame = frame.with_columns(row=pl.int_range(pl.len()), status=_status(errors, pl.lit(False)))
    return frame.filter(outputs.is_not_null() | errors.is_not_null())


class ResultColumns:
    """The results and scores in a batch of a table of results. Making it finds every cell that cannot be read."""

    def __init__(self, values: CellValues, layout: Layout) -> None:
        self._values, self._layout = values, layout
        self._scores = {name: values.numbers(column) for name, column in layout.groups["score"].items()}
        self._humans = {name: values.numbers(column) for name, column in layout.groups["human"].items()}
        self._errors = values.errors(layout.fields.get("error"))
        if self._errors.is_not_null().any():
            self._scores = {name: where(self._errors.is_null(), scores) for name, scores in self._scores.items()}
        self._keys = {"model": values.names(layout.fields.get("model")).fill_null(DEFAULT_MODEL)}
        if column := layout.fields.get("attempt"):
            self._keys["attempt"] = self._attempts(column)
        named = {name: column for name in ("cost_usd", "latency_ms") if (column := layout.fields.get(name))}
        self._amounts = {name: self._amount(column) for name, column in named.items()}

    def results(self) -> pl.DataFrame:
        # Scores of different scales have no mean, so only a lone score can stand in for `overall`.
        overall = next(iter(self._scores.values())) if len(self._scores) == 1 else self._scores.get("overall")
        is_scored = pl.any_horizontal(False, *(scores.is_not_null() for scores in self._scores.values()))
        return pl.DataFrame(self._keys | self._amounts).with_columns(
            row=pl.int_range(pl.len()),
            error=self._errors,
            status=_status(self._errors, is_scored),
            overall=pl.lit(overall, pl.Float64),
        )

    def scores(self) -> pl.DataFrame:
        names = [name for name in self._scores if name != "overall" or len(self._scores) == 1]
        nothing = self._values.numbers(None)
        return _long(
            {
                name: self._keys
                | {"score": self._scores.get(name, nothing)}
                | ({"human_score": self._humans.get(name, nothing)} if self._humans else {})
                for name in dict.fromkeys([*names, *self._humans])
            }
        )

    def _attempts(self, column: str) -> pl.Series:
        first = self._layout.first_attempt
        attempts = self._values.numbers(column).fill_null(first) + (1 - first)
        is_odd = (attempts != attempts.floor()) | ~attempts.is_between(1, _MOST_ATTEMPTS)
        self._refuse(is_odd, column, "Attempts are counted 1, 2, 3 and so on.")
        return attempts.cast(pl.Int64, strict=False)

    def _amount(self, column: str) -> pl.Series:
        amounts = self._values.numbers(column)
        self._refuse(amounts < 0, column, "It cannot be negative; --reshape can turn a mark for 'unknown' into null.")
        return amounts

    def _refuse(self, mask: pl.Series, column: str, advice: str) -> None:
        cells = self._values.given(column).values
        self._values.refuse(mask, "field-type", lambda index: f"'{column}' is {cells[index]}. {advice}")


def _status(errors: pl.Series, is_scored: pl.Expr) -> pl.Expr:
    failed = pl.when(errors.is_not_null()).then(pl.lit("failed"))
    return failed.when(is_scored).then(pl.lit("success")).otherwise(pl.lit("unscored"))


def _long(dimensions: Mapping[str, Mapping[str, pl.Series]]) -> pl.DataFrame:
    """A row for each row and dimension, from each dimension's columns."""
    frames = [
        pl.DataFrame(columns).select(pl.int_range(pl.len()).alias("row"), pl.lit(name).alias("dimension"), pl.all())
        for name, columns in dimensions.items()
    ]
    if len(frames) < 2:
        return frames[0] if frames else pl.DataFrame(schema=_EXPECTED)
    return pl.concat(frames).sort("row", maintain_order=True)
