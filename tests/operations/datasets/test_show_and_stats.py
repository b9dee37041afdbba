import os
import subprocess
from pathlib import Path

import pytest

from support import GOLDFRAME, write_json

ITEMS = [
    {"prompt": "a", "tags": ["x", "y"], "metadata": {"size": "s", "kind": "cat"}, "expected": {"q": 1, "overall": 5}},
    {"prompt": "b", "tags": ["x"], "metadata": {"kind": "cat"}, "expected": {"q": 2}},
    {"prompt": "c", "metadata": {"kind": "dog", "age": 3}, "expected": {"q": 4.5}},
    {"prompt": "d", "metadata": None},
]


def test_stats_by_hand(cli):
    stats = cli("dataset stats --json", write_json("pets.json", ITEMS)).json
    assert (stats["name"], stats["type"], stats["items"], stats["items_with_expected"]) == ("pets", "text2img", 4, 3)
    assert stats["dimensions"] == {
        "overall": {"min": 5, "avg": 5, "max": 5, "count": 1},
        "q": {"min": 1, "avg": 2.5, "max": 4.5, "count": 3},
    }
    assert stats["histograms"]["q"] == [0, 0, 1, 0, 1, 0, 0, 0, 0, 1]
    assert list(stats["metadata_keys"].items()) == [("kind", 3), ("size", 1), ("age", 1)]


@pytest.mark.parametrize(
    ("by", "slices"),
    [
        ("kind", [("cat", 2, 1.5), ("dog", 1, 4.5), (None, 1, None)]),
        ("tags", [("x", 2, 1.5), (None, 2, 4.5), ("y", 1, 1)]),
    ],
)
def test_stats_slices(cli, by, slices):
    found = cli(f"dataset stats --json --by {by}", write_json("d.json", ITEMS)).json["slices"]
    assert [(each["value"], each["items"], each["dimensions"].get("q", {}).get("avg")) for each in found] == slices


def test_stats_names_the_key_that_was_meant(cli):
    assert "Did you mean 'kind'" in cli("dataset stats --by knd", write_json("d.json", ITEMS)).err


def test_stats_of_rag_and_of_nothing(cli):
    write_json("rag.json", [{"query": str(n), "response": "r", "contexts": ["c"] * n} for n in (1, 2)])
    assert "Avg contexts per item: 1.5" in cli("dataset stats rag.json").out
    empty = cli("dataset stats", write_json("d.json", {"items": []}))
    assert empty.out == "d  |  text2img\nItems: 0\nItems with expected scores: 0\n"


def test_show_prints_a_table(cli):
    assert cli("dataset show --limit 1", write_json("d.json", ITEMS[1:])).out == (
        "d  |  text2img  |  3 items\n"
        "╭───┬────────┬──────┬──────────┬──────────╮\n"
        "│ # │ Prompt │ Tags │ Metadata │ Expected │\n"
        "├───┼────────┼──────┼──────────┼──────────┤\n"
        "│ 1 │ b      │ x    │ kind=cat │ q:2.0    │\n"
        "╰───┴────────┴──────┴──────────┴──────────╯\n"
        "2 more items not shown. Pass --all, --limit or --where.\n"
    )


def test_show_pages_at_fifty(cli):
    write_json("d.json", [f"prompt {n}" for n in range(60)])
    assert cli("dataset show d.json").out.count("prompt ") == 50
    assert cli("dataset show d.json --all").out.count("prompt ") == 60


@pytest.mark.parametrize(
    ("where", "texts"),
    [
        ("q >= 2 and metadata->>'kind' = 'cat'", ["b"]),
        ("metadata->>'kind' = 'dog' or overall = 5", ["a", "c"]),
        ("list_contains(tags, 'y')", ["a"]),
        ("prompt = 'd'", ["d"]),
        ("case_id not in (select case_id from expected)", ["d"]),
    ],
)
def test_where_sees_columns_and_dimensions(cli, where, texts):
    ran = cli("dataset show --json --where", where, write_json("d.json", ITEMS))
    assert [case["text"] for case in ran.json["cases"]] == texts


def test_a_bad_condition_lists_the_columns(cli):
    ran = cli("dataset show --where 'promt = 1'", write_json("d.json", ITEMS))
    assert ran.code == 2
    assert "Columns on offer" in ran.err


def test_text_is_never_markup_or_control_codes(cli):
    write_json("d.json", {"name": "[/red]", "items": ["[draft] :cat: \x1b[2J"]})
    out = cli("dataset show d.json").out
    assert out.startswith("[/red]")
    assert r"[draft] :cat: \x1b[2J" in out


def test_a_narrow_terminal_wraps_wide_characters(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    out = cli("dataset show", write_json("d.json", ["提灯" * 8])).out
    assert [line for line in out.splitlines() if "提" in line] == [
        "│ 1 │ 提灯提灯提 │          │          │",
        "│   │ 灯提灯提灯 │          │          │",
        "│   │ 提灯提灯提 │          │          │",
    ]


def test_half_an_emoji_loads_with_a_warning(cli):
    Path("d.json").write_text(r'["cut \ud83d", "whole \ud83d\ude00", "path \\ud83d"]')
    ran = cli("dataset show d.json --json")
    assert [case["text"] for case in ran.json["cases"]] == ["cut \ufffd", "whole 😀", r"path \ud83d"]
    assert ran.err.count("U+FFFD") == 1


def test_an_ascii_locale_changes_nothing():
    environment = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    Path("été.json").write_bytes('\ufeff["café"]'.encode())
    subprocess.run([*GOLDFRAME, "dataset", "add", "été.json", "--prompt", "提灯"], env=environment, check=True)
    shown = subprocess.run(
        [*GOLDFRAME, "dataset", "show", "été.json"], env=environment, capture_output=True, check=True
    )
    assert all(text in shown.stdout.decode() for text in ("été", "café", "提灯"))


def test_a_closed_pipe_is_no_error():
    write_json("d.json", [f"prompt {n}" for n in range(5000)])
    command = [*GOLDFRAME, "dataset", "show", "d.json", "--all"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
