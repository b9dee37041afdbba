"""A large JSON file is read in pieces, which must never show."""

import json
from pathlib import Path

import pytest

import goldframe
from goldframe.formats.evaly import pieces
from support import DATA, read_json, write_json

PLAIN = [{"prompt": f"p{n}", "expected": {"q": n % 5}} for n in range(40)]
NESTED = [{"prompt": f"p{n}", "history": [{"prompt": "a"}, {"prompt": 'b, {"prompt": '}]} for n in range(40)]
DOCUMENTS = {
    "array": PLAIN,
    "strings": {"prompts": [f'a, "{n}' for n in range(40)], "name": "x"},
    "type last": {"items": [{"input": f"i{n}", "output": "o"} for n in range(40)], "type": "agent"},
    "nested": {"items": NESTED},
    "two lists": {"prompts": PLAIN, "items": PLAIN[:30]},
    "list in the header": {"notes": {"items": PLAIN}, "items": PLAIN[:30]},
    "twin list after": {"items": PLAIN[:30], "notes": PLAIN},
    "report": read_json(DATA / "reports/baseline.json"),
}


@pytest.fixture
def cut_small(monkeypatch):
    return lambda: monkeypatch.setattr(pieces, "_PIECE_BYTES", (100, 100))


def rows(path):
    tables = goldframe.load(path)
    return [tables.frame(name).rows() for name in goldframe.schemas.MODELS]


@pytest.mark.parametrize("layout", [{"indent": 2}, {"indent": None}, {"indent": 0, "sort_keys": True}], ids=str)
@pytest.mark.parametrize("name", DOCUMENTS)
def test_pieces_give_the_tables_of_the_whole(name, layout, cut_small):
    whole = rows(write_json("d.json", DOCUMENTS[name], **layout))
    cut_small()
    assert rows("d.json") == whole


def test_findings_and_syntax_errors_keep_their_places_in_a_mapped_file(cli):
    items = [{"prompt": f"{n} {'x' * 500}"} for n in range(20_000)]
    items[17_000]["prompt"] = items[3]["expected"] = 7
    Path("d.json").write_text("\ufeff" + json.dumps({"items": items}, indent=2), encoding="utf-8")
    found = cli("dataset validate d.json --json").json
    assert (found["items"], [each["location"] for each in found["findings"]]) == (
        20_000,
        ["d.json, item 4", "d.json, item 17001"],
    )
    Path("d.json").write_bytes(Path("d.json").read_bytes().replace(b'"prompt": 7', b'"prompt": ?'))
    assert "line 51005" in cli("dataset validate d.json").err
