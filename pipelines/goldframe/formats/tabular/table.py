"""One of the user's own tables: what its values, and not only its names, say about the meaning of its columns."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

import polars as pl

from goldframe.formats.document import Document
from goldframe.formats.rows import Rows
from goldframe.formats.tabular import advice, ragas
from goldframe.formats.tabular.batch import RowBatch
from goldframe.formats.tabular.cell_values import CellValues
from goldframe.formats.tabular.container import Container
from goldframe.formats.tabular.copying import TableCopy
from goldframe.formats.tabular.layout import (
    OTHER_REFERENCES,
    RESULT_NAMES,
    TOOL_NAMES,
    USUAL,
    Layout,
    first_named,
    is_header,
    normal,
    parse_map,
    resolve,
    spelt,
    usual_field,
)
from goldframe.formats.tabular.reading import TableReader

_OBJECTS = r"^\[\s*\{"


class Table:
    """A document of rows. Most are read in one pass; a few questions about meaning take one more beforehand."""

    def __init__(self, container: Container, document: Document, is_reshaped: bool = False) -> None:
        self._container, self._document, self._is_reshaped = container, document, is_reshaped
        self._mapped = parse_map(document.map)
        self._scan = container.scan(document, self._is_header)
        self._opening: list[RowBatch] = []  # Up to the first batch that has a row.
        for batch in self._scan.batches:
            self._opening.append(batch)
            if batch.height:
                break
        self._first = CellValues(self._opening[-1]) if self._opening and self._opening[-1].height else None
        self._columns = list(self._first.batch.columns) if self._first else []

    @cached_property
    def layout(self) -> Layout:
        """The meaning of the columns that the first rows have."""
        return resolve(self._columns, self._settled, USUAL, self._document.name)

    def read(self, format: str, rows: Rows) -> None:
        """Adds the table's rows. It can be called once."""
        if isinstance(rows.projection, TableCopy) and not self.layout.holds_results:
            rows.projection = rows.projection.of_table(None if self._is_reshaped else format)
        rows.header |= {"record": {}} if self._is_reshaped else self._scan.header
        if lower := ragas.lower_is_better(list(self.layout.groups["score"])):
            rows.header.setdefault("extra", {})["lower_is_better"] = lower
        reader = TableReader(rows, self._settled)
        reader.keeps_records = not self._is_reshaped
        batches, self._opening, self._first = chain(iter(self._opening), self._scan.batches), [], None
        reader.read(batches)
        if self._columns:
            rows.read_as.append(reader.describe())
            rows.header["record"] |= {"read_as": reader.describe()}
        if reader.blank_columns:
            rows.header["record"] |= {"blank_columns": reader.blank_columns}

    @cached_property
    def _settled(self) -> Layout:
        """``--map``, and what the values add to it."""
        layout = spelt(self._mapped, self._columns)
        if self._first is None:
            return layout
        if self._document.reading.get("no_header") and not self._is_reshaped and not layout.has_input:
            free = self._free(layout)
            layout.fields["input"] = next(iter(advice.prose_columns(self._first.batch, free) or free), "")
        if self._is_reshaped and (model := first_named(["model"], self._free(layout))):
            layout.fields.setdefault("model", model)
        tools = (name for name in self._free(layout) if normal(name) in TOOL_NAMES)
        layout.passed_over |= {
            name for name in tools if not self._first.given(name).values.str.contains(_OBJECTS).any()
        }
        if (error := first_named(["error"], self._free(layout))) and _is_measure(self._first.names(error)):
            layout.passed_over.add(error)
        ragas.settle(layout, self._first)
        if "ground_truth" not in layout.fields:
            self._tell_outputs_from_references(layout)
            self._pass_over_empty_references(layout)
        if attempt := resolve(self._columns, layout, USUAL, self._document.name).fields.get("attempt"):
            layout.first_attempt = int(not any((values.numbers(attempt) == 0).any() for values in self._again()))
        return layout

    def _tell_outputs_from_references(self, layout: Layout) -> None:
        """A column that differs between the models of one case is what they gave, whatever it is called."""
        free = self._free(layout)
        references = [name for name in free if usual_field(name) == "ground_truth" or normal(name) in OTHER_REFERENCES]
        without = spelt(layout, self._columns)
        without.fields["ground_truth"] = ""
        found = resolve(self._columns, without, USUAL, self._document.name)
        model = found.fields.get("model", first_named(RESULT_NAMES["model"], free))
        if not found.holds_results:
            references = [name for name in references if model and normal(name) != "ground_truth"]
        companions = list(found.companions.values()) if model and (found.holds_results or references) else []
        if not references and not companions:
            return
        inputs = [name for name in (found.fields.get("id"), *found.input_columns) if name and name not in companions]
        hashes = self._hashes(inputs, model, [*references, *companions])
        outputs = [name for name in companions if _is_per_model(hashes, self._alias(name))]
        case = ["case", *(self._alias(name) for name in companions if name not in outputs)]
        differing = [name for name in references if _differs(hashes, case, self._alias(name), found.holds_results)]
        if not differing and not (outputs and found.holds_results):
            return
        layout.passed_over |= {*differing, *outputs}
        if model:
            layout.fields["model"] = model
        # A `label` that differs is a judgement of the output, and a `response` beside it is the output itself.
        answers = [name for name in differing if usual_field(name)]
        has_output = "output" in found.fields or first_named(RESULT_NAMES["output"], free)
        if not has_output and (output := next(iter([*answers, *outputs, *differing]), None)):
            layout.fields["output"] = output

    def _pass_over_empty_references(self, layout: Layout) -> None:
        """A ``label`` or its like is the reference only where no usual column has a value."""
        free = self._free(layout)
        others = [name for name in free if normal(name) in OTHER_REFERENCES]
        if not others or self._first is None:
            return

        def usual(values: CellValues) -> list[str]:
            taken = {*layout.columns, *layout.passed_over}
            return [name for name in values.batch.columns if usual_field(name) == "ground_truth" and name not in taken]

        empty: set[str] = set()
        may_show_later = usual(self._first) or not self._scan.has_fixed_columns
        for values in chain([self._first], self._again() if may_show_later else ()):
            if any(values.given(name).has_values for name in usual(values)):
                layout.passed_over.update(others)
                return
            empty.update(usual(values))
        layout.passed_over |= empty

    def _hashes(self, inputs: Sequence[str], model: str | None, columns: Sequence[str]) -> pl.DataFrame:
        """For each row, hashes of its case, of its model, and of its value in each column where it has one."""
        frames = []
        for values in self._again():
            key = pl.DataFrame(
                {self._alias(name): values.given(name).json for name in inputs} or {"none": values.names(None)}
            )
            frame = pl.DataFrame({self._alias(name): values.given(name).json for name in columns})
            frame = frame.select(
                pl.when(pl.col(name).is_not_null()).then(pl.col(name).hash()) for name in frame.columns
            )
            frames.append(frame.with_columns(case=key.hash_rows(), model=values.names(model).hash()))
        return pl.concat(frames)

    def _again(self) -> Iterator[CellValues]:
        """Another pass over the rows."""
        has_decimal_commas = self._scan.header["record"].get("delimiter") == ";"
        for batch in self._container.scan(self._document, self._is_header).batches:
            if batch.height:
                yield CellValues(batch, has_decimal_commas)

    def _alias(self, column: str) -> str:
        """A name for a column that Polars cannot take for a pattern."""
        return column.encode().hex()

    def _free(self, layout: Layout) -> list[str]:
        return [name for name in self._columns if name not in layout.columns and name not in layout.passed_over]

    def _is_header(self, names: Sequence[str]) -> bool:
        return is_header(names, self._mapped)


def _is_measure(texts: pl.Series) -> bool:
    """Whether a column has only numbers or Booleans, as an ``error`` does that is a distance or a flag."""
    given = texts.drop_nulls()
    is_flag = given.str.to_lowercase().is_in(["true", "false"])
    return len(given) > 0 and (is_flag | given.cast(pl.Float64, strict=False).is_not_null()).all()


def _differs(hashes: pl.DataFrame, case: Sequence[str], column: str, among_attempts: bool) -> bool:
    """Whether some case has two values in a column: from two models or, if ``among_attempts``, from any two rows."""
    counts = hashes.drop_nulls(column).group_by(case).agg(pl.col(column).n_unique(), pl.col("model").n_unique())
    return ((counts[column] > 1) & ((counts["model"] > 1) | among_attempts)).any()


def _is_per_model(hashes: pl.DataFrame, column: str) -> bool:
    """Whether the models of a case never share a value, as they would share the passages of one question."""
    given = hashes.drop_nulls(column)
    is_compared = given.select(pl.col("model").n_unique().over("case") > 1).to_series().any()
    return is_compared and not given.select(pl.col("model").n_unique().over("case", column) > 1).to_series().any()
