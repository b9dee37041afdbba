import csv
import json
import re
from pathlib import Path

import pytest
import yaml

import goldframe
from operations.convert.reading import cases_of, lines, saved
from support import ROOT, read_json, report, write_json

GOLDEN = {
    "name": "golden",
    "type": "text2img",
    "items": [
        {"prompt": "a fox", "tags": ["animal"], "metadata": {"ok": True, "x": None}, "expected": {"overall": 4.5}},
        {"prompt": "Привет 提灯 🦊", "metadata": {"n": 9007199254740993}, "expected": {"overall": 3.0}},
    ],
}


@pytest.fixture
def golden():
    return write_json("golden.json", GOLDEN)


def test_a_golden_set_is_a_plain_sheet_and_comes_back_whole(cli, golden):
    ran = cli("convert golden.json -o golden.csv --json")
    assert ran.json == {"output": "golden.csv", "format": "csv", "cases": 2, "losses": {}}
    assert Path("golden.csv").read_text(encoding="utf-8").splitlines() == [
        "prompt,tags:json,expected.overall,ok:json,x:json,n:json",
        'a fox,"[""animal""]",4.5,true,null,',
        "Привет 提灯 🦊,,3.0,,,9007199254740993",
    ]
    assert cli("convert golden.csv -o back.json --to evaly").code == 0
    assert read_json("back.json")["items"] == GOLDEN["items"]


@pytest.mark.parametrize("output", ["a.json", "a.jsonl", "a.yaml", "a.tsv"])
def test_other_scripts_and_big_integers_are_written_as_they_are(golden, output):
    goldframe.convert(golden, output)
    text = Path(output).read_text(encoding="utf-8")
    assert "Привет 提灯 🦊" in text
    assert "9007199254740993" in text


def test_a_loss_is_counted_and_refused_until_it_is_allowed(cli, golden):
    ran = cli("convert golden.json -o a.jsonl --to inspect")
    assert (ran.code, Path("a.jsonl").exists()) == (2, False)
    assert "expected scores (2), tags (1)" in ran.err
    ran = cli("convert golden.json -o a.jsonl --to inspect --allow-loss --json")
    assert ran.json["losses"] == {"expected scores": 2, "tags": 1}
    assert cases_of("a.jsonl", "case_id") == cases_of(golden, "case_id")


def test_the_scores_of_a_report_are_a_loss(cli):
    report("r.json", {"m1": {"a": {"quality": 4}}, "m2": {"a": {"quality": 3}}})
    assert "scores of results (2)" in cli("convert r.json -o a.csv").err


def test_text_cannot_hold_a_line_break(cli):
    assert "the exact text of inputs (1)" in cli("convert -o a.txt", saved("a.jsonl", lines({"input": "a\nb"}))).err


def test_formulas_are_escaped_counted_and_read_back(cli):
    prompts = ["=1+1", "'=1+1", "@home", "-5", "'tis"]
    saved("a.jsonl", lines(*({"prompt": prompt} for prompt in prompts)))
    assert "3 cells" in cli("convert a.jsonl -o a.csv").err
    assert Path("a.csv").read_text().split() == ["prompt", "'=1+1", "''=1+1", "'@home", "-5", "'tis"]
    assert cases_of("a.csv", "text") == prompts
    assert cli("convert a.jsonl -o raw.csv --raw --where", "position = 1").code == 0
    assert Path("raw.csv").read_text() == "prompt\n=1+1\n"


def test_the_users_own_csv_keeps_its_bytes_but_for_formulas():
    content = '\ufeffQuestion;Answer;\r\n=1+1;\'=2;\r\n"a;b";007;x\r\n'
    goldframe.convert(saved("a.csv", content), "raw.csv", raw=True)
    assert Path("raw.csv").read_bytes() == content.encode()
    goldframe.convert("a.csv", "b.csv")
    assert Path("b.csv").read_bytes() == content.replace("=1+1", "'=1+1").encode()
    assert cases_of("b.csv", "text", "ground_truth") == cases_of("a.csv", "text", "ground_truth")


def test_a_header_cell_is_escaped_like_any_other():
    goldframe.convert(saved("a.csv", "prompt;=cmd();n\na;x;-4,5\n"), "b.csv")
    assert Path("b.csv").read_text() == "prompt;'=cmd();n\na;x;-4,5\n"
    assert cases_of("b.csv", "metadata") == [{"=cmd()": "x", "n": "-4,5"}]


def test_a_filtered_config_keeps_its_header():
    saved("a.yaml", "prompts: [p.txt]\ntests:\n- vars: {q: one}\n- vars: {q: two}\noutputPath: out.csv\n")
    goldframe.convert("a.yaml", "b.yaml", where="text = 'two'")
    expected = {"prompts": ["p.txt"], "tests": [{"vars": {"q": "two"}}], "outputPath": "out.csv"}
    assert yaml.safe_load(Path("b.yaml").read_text()) == expected


def test_yaml_scalars_are_read_as_js_yaml_does_and_written_for_both():
    saved("a.yaml", "cases:\n- inputs: [no, 012, 12:30, 1e3, '089', 2026-02-13]\n")
    goldframe.convert("a.yaml", "b.yaml")
    values = ["no", 12, "12:30", 1000.0, "089", "2026-02-13"]
    assert cases_of("b.yaml", "input") == [values]
    assert yaml.safe_load(Path("b.yaml").read_text()) == {"cases": [{"inputs": values}]}


def test_sources_are_merged_in_order_whatever_their_columns():
    saved("a.csv", "Prompt,topic\na,x\n")
    saved("b.csv", "Prompt,topic\nb,y\n")
    saved("c.csv", "topic,question\nz,c\n")
    goldframe.convert(["b.csv", "a.csv"], "same.csv")
    assert Path("same.csv").read_text() == "Prompt,topic\nb,y\na,x\n"
    goldframe.convert(["c.csv", "a.csv", saved("d.txt", "d\n")], "all.csv")
    with Path("all.csv").open() as file:
        assert list(csv.reader(file)) == [["input", "topic"], ["c", "z"], ["a", "x"], ["d", ""]]


def test_an_id_in_two_merged_sources_is_a_loss(cli):
    saved("a.jsonl", lines({"id": 1, "input": "a"}))
    saved("b.jsonl", lines({"id": 1, "input": "b"}))
    assert "ids" in cli("convert a.jsonl b.jsonl -o c.jsonl").err
    assert cli("convert a.jsonl b.jsonl -o c.jsonl --allow-loss").code == 0
    assert cases_of("c.jsonl", "case_id", "text") == [("1", "a"), ("1#2", "b")]


def test_evaly_bench_gets_the_list_that_it_runs(golden):
    goldframe.convert(golden, "a.json", to="evaly-bench")
    assert read_json("a.json")["prompts"] == GOLDEN["items"]


def test_a_rag_set_keeps_its_type_through_a_sheet():
    items = [{"query": "q", "response": "r", "contexts": ["c"], "reference": "t"}]
    goldframe.convert(write_json("a.json", {"type": "rag", "items": items}), "a.csv")
    goldframe.convert("a.csv", "b.json", to="evaly")
    assert (read_json("b.json")["type"], read_json("b.json")["items"]) == ("rag", items)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o golden.json --force", "is an input"),
        ("-o mine.csv", "already exists"),
        ("-o a.json --to inspekt", "Did you mean 'inspect'?"),
        ("-o a.jsonl --to openai-evals", "does not write it"),
        ("-o a.csv --to promptfoo", "is written as .yaml"),
        ("-o a.jsonl.gz", "does not write them. Name a.jsonl"),
        ("-o a.csv --where false", "No case meets"),
    ],
)
def test_a_wrong_request_writes_nothing(cli, golden, arguments, message):
    saved("mine.csv", "prompt\nmine\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    ran = cli(f"convert golden.json {arguments}")
    assert (ran.code, message in ran.err) == (2, True), ran.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_manual_lists_the_registrys_formats(cli):
    rows = [
        "| `{name}` | {description} | {holds} | {} | {} |".format(*map(" ".join, (f["reads"], f["writes"])), **f)
        for f in json.loads(cli("formats --json").out)
    ]
    page = (ROOT / "docs" / "formats.md").read_text(encoding="utf-8")
    table = re.search(r"\| Format \|.*\n.*\n((?:\|.*\n)+)", page)[1]
    assert table.splitlines() == rows, "The table should read:\n" + "\n".join(rows)
