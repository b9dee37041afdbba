import datetime
import sys
import zipfile
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import goldframe
from goldframe import SourceError
from goldframe.formats.document import Document
from goldframe.formats.tabular.parquet import PARQUET
from operations.convert.reading import cases_of, lines, saved


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("a.xlsx")
    return "a.xlsx"


def test_parquet_keeps_every_type_through_a_snapshot():
    table = pa.table(
        {
            "question": ["a", "b"],
            "small": pa.array([1, None], pa.int8()),
            "big": pa.array([2**64 - 1, 0], pa.uint64()),
            "ratio": pa.array([0.1, float("inf")], pa.float32()),
            "price": [Decimal("1.10"), None],
            "at": pa.array([1_700_000_000_123_456_789, None], pa.timestamp("ns", "Europe/Paris")),
            "day": [datetime.date(2026, 2, 13), None],
            "clock": [datetime.time(12, 30), None],
            "took": [datetime.timedelta(seconds=3), None],
            "kind": pa.array(["x", "x"]).dictionary_encode(),
            "image": [{"bytes": b"\x00\xff", "path": "a.png"}, None],
            "votes": [[1.5, None], []],
            "pairs": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int32())),
        }
    )
    pq.write_table(table, "a.parquet")
    first = cases_of("a.parquet", "metadata")[0]
    assert [first[key] for key in ("big", "price", "day", "clock", "pairs")] == [
        *(2**64 - 1, "1.10", "2026-02-13", "12:30:00.000000", {"k": 1})
    ]
    goldframe.snapshot("a.parquet", output="snapshot")
    goldframe.convert("snapshot", "b.parquet")
    assert pq.read_table("b.parquet").equals(pq.read_table("a.parquet"))


def test_a_workbook_is_read_as_text_from_the_sheet_that_holds_cases():
    rows = [["March"], [], ["Question", "Answer", "due", "expected.overall"], ["a", 7, datetime.date(2026, 2, 13), 4.5]]
    source = workbook(Notes=[["Read me"]], Cases=[*rows, [], ["b", True]])
    assert cases_of(source, "text", "ground_truth", "metadata", "expected") == [
        ("a", "7", {"due": "2026-02-13"}, {"overall": 4.5}),
        ("b", "TRUE", None, None),
    ]


def test_a_workbook_keeps_its_cells_types():
    rows = [("prompt", "n", "ok", "due"), ("007", 7, True, datetime.datetime(2026, 2, 13, 10)), ("b", 0.5, False, None)]
    goldframe.convert(workbook(Cases=rows), "b.xlsx")
    assert list(openpyxl.load_workbook("b.xlsx")["Cases"].values) == rows


def test_two_sheets_of_cases_need_a_choice():
    source = workbook(Train=[["prompt"], ["a"]], Test=[["prompt"], ["b"]])
    with pytest.raises(SourceError, match=r"sheet=Train.* or .*sheet=Test"):
        goldframe.load(source)
    assert cases_of(source, "text", map=["sheet=Test"]) == ["b"]


def test_a_formula_is_written_as_a_text_cell_and_the_bytes_repeat():
    goldframe.convert(saved("a.jsonl", lines({"prompt": "=1+1"})), "a.xlsx")
    goldframe.convert("a.jsonl", "b.xlsx")
    cell = openpyxl.load_workbook("a.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert Path("a.xlsx").read_bytes() == Path("b.xlsx").read_bytes()


def test_a_cell_too_long_for_a_sheet_is_refused(cli):
    ran = cli("convert -o a.xlsx --allow-loss", saved("a.jsonl", lines({"prompt": "x" * 40_000})))
    assert (ran.code, "32,767" in ran.err) == (2, True)


def test_a_missing_extra_gives_the_command_that_installs_it(cli, monkeypatch):
    source = workbook(Cases=[["prompt"], ["a"]])
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert 'pip install ".[xlsx]"' in cli("dataset stats", source).err


def test_a_workbook_that_unpacks_past_the_limit_is_refused():
    with zipfile.ZipFile(workbook(Cases=[["prompt"], ["a"]]), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(1 << 24))
    with pytest.raises(SourceError, match="The limits are 256 MiB and 100 times"):
        goldframe.load("a.xlsx")


def test_a_row_past_the_end_of_a_sheet_is_refused(monkeypatch):
    monkeypatch.setattr("goldframe.formats.tabular.workbook._SHEET_ROWS", 2)
    with pytest.raises(SourceError, match="more than the 2 rows"):
        goldframe.load(workbook(Cases=[["prompt"], [], ["a"]]))


def test_a_formula_that_nothing_has_worked_out_is_its_text():
    assert cases_of(workbook(Cases=[["prompt"], ["=1+1"], ["b"]]), "text") == ["=1+1", "b"]


@pytest.mark.parametrize(("value", "text"), [(0, "=1+1"), (2, "2")])
def test_a_formula_is_its_saved_value_unless_that_is_a_placeholder(value, text):
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "prompt")
        sheet.write_formula("A2", "=1+1", None, value)
    assert cases_of("a.xlsx", "text") == [text]


def test_two_parquet_columns_of_one_name_are_refused():
    pq.write_table(pa.Table.from_arrays([["a"], ["b"], ["c"]], ["prompt", "x", "x"]), "a.parquet")
    with pytest.raises(SourceError, match="names 'x' 2 times"):
        goldframe.load("a.parquet")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_a_file_that_is_cut_short_or_a_pointer_is_named(name):
    goldframe.convert(saved("a.jsonl", lines({"prompt": "a"})), name)
    with pytest.raises(SourceError, match="cannot be read"):
        goldframe.load(saved(name, Path(name).read_bytes()[:-30]))
    with pytest.raises(SourceError, match="Git LFS"):
        goldframe.load(saved(name, "version https://git-lfs.github.com/spec/v1\n"))


@pytest.mark.parametrize("nested", [False, True])
def test_parquet_that_would_expand_past_the_limit_is_refused_before_it_does(nested):
    long = pa.DictionaryArray.from_arrays(pa.array([0] * 50_000), ["x" * 100_000])
    column = pa.ListArray.from_arrays(pa.array(range(50_001), pa.int32()), long) if nested else long
    pq.write_table(pa.table({"prompt": column}), "a.parquet", compression="zstd", store_schema=False)
    before = pa.default_memory_pool().max_memory()
    with pytest.raises(SourceError, match="expand to more than 256 MiB and 1,000 times"):
        goldframe.load("a.parquet")
    assert pa.default_memory_pool().max_memory() - before < 1 << 25


def test_parquet_batches_are_bounded_in_bytes():
    prompts = pa.DictionaryArray.from_arrays(pa.array([0] * 5000 + [1] * 500), ["short", "x" * 100_000])
    pq.write_table(pa.table({"prompt": prompts}), "a.parquet", store_schema=False)
    batches = PARQUET.scan(Document("a.parquet"), bool).batches
    sizes = [batch.column("prompt").values.str.len_bytes().sum() for batch in batches]
    assert (sum(sizes), max(sizes) <= 1 << 24) == (50_025_000, True)
