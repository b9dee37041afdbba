"""Turns batches of rows into cases, expected scores and results."""

from collections.abc import Callable, Collection, Iterable
from functools import partial

import polars as pl

from goldframe.formats.rows import Rows
from goldframe.formats.tabular import advice, score_columns
from goldframe.formats.tabular.batch import RowBatch
from goldframe.formats.tabular.case_columns import CaseColumns
from goldframe.formats.tabular.cell_values import CellValues
from goldframe.formats.tabular.layout import KEY, LITERAL_INPUT, USUAL, Layout, Vocabulary, refuse_missing, resolve
from goldframe.io.text import printable


class TableReader:
    """Adds the rows of one table to ``rows``, computing only the columns that its projection asks for.

    ``mapped`` has the meanings that are settled beforehand, and ``vocabulary`` finds the rest by name.
    ``extras`` are the columns that go to ``extra``.
    """

    def __init__(
        self, rows: Rows, mapped: Layout, vocabulary: Vocabulary = USUAL, extras: Collection[str] = ()
    ) -> None:
        self._rows, self._mapped, self._vocabulary, self._extras = rows, mapped, vocabulary, extras
        self.layout = mapped
        self.keeps_records = True
        self._columns: dict[str, None] = {}
        self._filled: set[str] = set()
        self._has_chat_answers = False

    def read(self, batches: Iterable[RowBatch]) -> None:
        file = ""
        for batch in batches:
            self._rows.findings += batch.rejected
            if batch.height:
                file = batch.file
                self._add(batch)
                self._rows.checkpoint()
        if self._columns:
            refuse_missing(self._mapped, list(self._columns), file)

    @property
    def blank_columns(self) -> list[str]:
        """The columns that have a name and no value."""
        return [name for name in self._columns if name not in self._filled and not name.startswith("column ")]

    def describe(self) -> str:
        """One line that says which columns became the input, the reference, the output and the scores."""
        layout, fields = self.layout, self.layout.fields
        found = {
            "input": " + ".join(layout.input_columns) or fields.get("id"),
            "reference": fields.get("ground_truth"),
            "output": fields.get("output"),
            "scores": ", ".join(layout.groups["score"].values()),
            "human scores": ", ".join(layout.groups["human"].values()),
            "expected scores": ", ".join(filter(None, [*layout.groups["expected"].values(), fields.get("expected")])),
            **{name: fields.get(name) for name in ("error", "model", "attempt", "cost_usd", "latency_ms", "tags")},
            "id": "the keys" if fields.get("id") == KEY else fields.get("id"),
        }
        if self._has_chat_answers and (field := layout.chat_answer_field) not in fields:
            found["output" if field == "output" else "reference"] = f"the last assistant turn of {fields['input']}"
        found["reference"] = found["reference"] or "none"
        line = "; ".join(f"{name}: {columns}" for name, columns in found.items() if columns)
        return printable(line.replace("\n", " "))

    def _add(self, batch: RowBatch) -> None:
        rows = self._rows
        values = CellValues(batch, has_decimal_commas=rows.header.get("record", {}).get("delimiter") == ";")
        self._meet_columns(values.batch)
        layout = self.layout
        if (error := layout.fields.get("error")) and rows.projection.wants("cases", "record"):
            rows.projection = rows.projection.plus("results.error")  # Its secrets are then found in the record too.
        cases = CaseColumns(values, layout, self._extras, layout.reads_chats and LITERAL_INPUT not in batch.columns)
        self._has_chat_answers |= cases.has_chat_answers
        expected = score_columns.expected(values, layout, cases.score_objects)
        results = score_columns.ResultColumns(values, layout) if layout.holds_results else None
        needed = ", ".join(layout.groups["input"].values()) or layout.fields.get("input") or "input"
        values.refuse(
            ~cases.has_input, "required", lambda _: f"'{needed}' is empty or missing, and a case needs an input."
        )
        kept = _KeptRows(values, rows)
        kept.add_cases(
            name=lambda: cases.names,
            input=lambda: cases.inputs,
            text=cases.texts,
            ground_truth=cases.references,
            metadata=cases.metadata,
            tags=partial(values.tags, layout.fields["tags"]) if layout.fields.get("tags") else None,
            extra=cases.extra if self._extras else None,
            record=batch.records if self.keeps_records and not results else None,
        )
        kept.add("expected", lambda: expected)
        if results:
            wants_output = rows.projection.wants("results", "output")
            kept.add(
                "results", lambda: results.results().with_columns(**{"output": cases.outputs()} if wants_output else {})
            )
            kept.add("scores", results.scores)
        elif layout.fields.get("output") or error:
            kept.add("results", lambda: score_columns.unscored(cases.outputs(), values.errors(error)))

    def _meet_columns(self, batch: RowBatch) -> None:
        """Resolves the layout anew whenever a column turns up, as one may late in JSON."""
        if not batch.columns.keys() <= self._columns.keys() or not self._columns:
            self._columns |= dict.fromkeys(batch.columns)
            self.layout = resolve(list(self._columns), self._mapped, self._vocabulary, batch.file)
            self._refuse_no_input(batch)
            self._rows.header.setdefault("extra", {}).setdefault("input_column", self.layout.fields.get("input"))
        if self._rows.header.get("record", {}).keys() & {"columns", "schema"} and self.keeps_records:
            self._filled |= {name for name in batch.columns.keys() - self._filled if batch.column(name).has_values}
        else:
            self._filled |= batch.columns.keys()

    def _refuse_no_input(self, batch: RowBatch) -> None:
        layout = self.layout
        if not self._columns or self._vocabulary is not USUAL:
            return
        if self._mapped.has_input and self._columns.keys().isdisjoint(layout.input_columns):
            refuse_missing(self._mapped, list(self._columns), batch.file)
        if not layout.has_input and not (layout.holds_results and layout.fields.get("id")):
            raise advice.no_input(batch, layout, self._rows.header.get("record", {}))


class _KeptRows:
    """Rejects the rows of a batch that have a fault, and adds what belongs to the others."""

    def __init__(self, values: CellValues, rows: Rows) -> None:
        batch = values.batch
        self._rows, self._first = rows, rows.count + 1
        self._count = batch.height - len(values.faults)
        self._mask: pl.Series | None = None
        if values.faults:
            records = batch.records()
            for index, fault in sorted(values.faults.items()):
                rows.reject(fault.rule, batch.place(index), fault.message, records[index])
            self._mask = pl.repeat(True, batch.height, eager=True).scatter(list(values.faults), False)

    def add_cases(self, **columns: Callable[[], pl.Series] | None) -> None:
        self._rows.cases(self._count, **{name: partial(self._kept, make) for name, make in columns.items() if make})

    def add(self, table: str, make: Callable[[], pl.DataFrame]) -> None:
        """``make`` gives a frame whose column ``row`` is the index of each row's case in the batch."""
        if not self._rows.projection.wants(table):
            return
        frame = make()
        offsets = frame["row"]
        if self._mask is not None:
            frame = frame.filter(self._mask.gather(offsets))
            offsets = self._mask.cum_sum().gather(frame["row"]).cast(pl.Int64) - 1
        self._rows.extend(table, offsets + self._first, **frame.drop("row").to_dict())

    def _kept(self, make: Callable[[], pl.Series]) -> pl.Series:
        return make() if self._mask is None else make().filter(self._mask)
