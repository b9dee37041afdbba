import json
from pathlib import Path

import pytest

import goldframe
from goldframe import SourceError
from operations.convert.reading import cases_of, saved

CLEAN = [("a fox", {"category": "animal"}), ("a fern", {"category": "plant"})]


@pytest.mark.parametrize(
    "content",
    [
        "prompt,category\na fox,animal\na fern,plant\n",
        "\ufeffprompt,category\r\na fox,animal\r\na fern,plant",
        "prompt,category\ra fox,animal\ra fern,plant\r",
        "prompt;category\na fox;animal\na fern;plant\n",
        "sep=;\nprompt;category\na fox;animal\na fern;plant\n",
        "prompt\tcategory\na fox\tanimal\na fern\tplant\n",
        "prompt|category\na fox|animal\na fern|plant\n",
        "Prompt , category\na fox, animal\na fern, plant\n",
        '"PROMPT","category"\n"a fox","animal"\n"a fern","plant"\n',
        "Prompts for March,\n,\nprompt,category\na fox,animal\n,\n\n  \na fern,plant\n,\n",
        "Prompts\nprompt,category\na fox,animal\na fern,plant\n",
        "Exported by,Ops\n\nprompt,category\na fox,animal\na fern,plant\n",
        ",prompt,category,,\n,a fox,animal,,\n,a fern,plant\n",
        "prompt,category\na fox,animal,\nprompt,category\na fern,plant\n",
    ],
)
def test_a_sheet_gives_the_same_cases_however_it_was_saved(content):
    assert cases_of(saved("cases.csv", content), "text", "metadata") == CLEAN


def test_a_row_may_leave_its_last_cells_off(caplog):
    source = saved("a.csv", "prompt,answer,note\na,x,y\nb,z\nc\n")
    assert cases_of(source, "text", "ground_truth") == [("a", "x"), ("b", "z"), ("c", None)]
    (warning,) = caplog.messages
    assert warning.startswith("a.csv, line 3: the row has fewer fields than the header (2 such rows in all)")


def test_a_comma_in_a_semicolon_file_is_text_or_a_decimal_mark():
    source = saved("a.csv", "prompt;note;expected.overall\n1,5 litres;x;4,5\nb;y;1,250\n")
    assert cases_of(source, "text", "metadata", "expected") == [
        ("1,5 litres", {"note": "x"}, {"overall": 4.5}),
        ("b", {"note": "y"}, {"overall": 1.25}),
    ]


def test_text_that_looks_typed_stays_text():
    answers = ["007", "N/A", "None", "1e3", "true"]
    source = saved("a.csv", "question,answer\n" + "".join(f"q{n},{answer}\n" for n, answer in enumerate(answers)))
    assert cases_of(source, "ground_truth") == answers


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2,3\n", "line 2: the row has 3 fields, the header 2"),
        ('prompt,b\n"two\nlines",x\n1,2,3\n', "line 4: the row has 3 fields, the header 2"),
        (",sentence,kind\n0,a,question\n1,b,answer\n", "The columns are: column 1, sentence, kind"),
        ("body,kind,n\na,x,1\n\nb,text,2\nc,y,3\n", "The columns are: body, kind, n"),
        ('prompt,b\na,x\n"open,y\nc,z\n', "line 3: a cell opens a quote that never closes"),
        ('prompt,b\n"OPEN" sign,y\n', "line 2: a cell goes on after its closing quote"),
        ("prompt,b\na,x\n,y\n", "line 3: 'prompt' is empty"),
        ("prompt,b,b\na,x,y\n", "line 1: the header names 'b' 2 times"),
        ("prompt,expected.overall\na,high\n", "line 2: 'expected.overall' is \"high\", not a number"),
        ('prompt,expected.overall\na,"1,250"\n', "could mean two numbers"),
        ("prompt,x:json\na,{\n", "line 2: 'x:json' is \"{\", which is not JSON"),
        ("", "empty"),
        (",,\n,,\n", "only empty cells"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:1\nsize 2\n", "Git LFS"),
        ("prompt\na\n<<<<<<< HEAD\nb\n=======\nc\n>>>>>>> new\n", "line 3: there are merge-conflict markers"),
        ("```csv\nprompt,b\na,x\n```\n", "Markdown fence"),
        (b"prompt\na\ncaf\xe9\n", "line 3: the text is not UTF-8"),
        ("prompt\na\n".encode("utf-16"), "--encoding utf-16"),
        (b"\xd0\xcf\x11\xe0rest", "workbook"),
    ],
)
def test_a_fault_is_named_with_its_line(content, message):
    with pytest.raises(SourceError) as raised:
        goldframe.load(saved("a.csv", content))
    assert message in raised.value.message


def test_a_header_may_be_longer_than_the_sample_that_finds_it():
    names = ["c" * length for length in range(1, 400)]
    source = saved("a.csv", ",".join(["prompt", *names]) + "\n" + ",".join("a" * 400) + "\n")
    assert cases_of(source, "metadata") == [dict.fromkeys(names, "a")]


def test_a_named_encoding_is_used():
    assert cases_of(saved("a.csv", "prompt\tn\ncafé\t1\n".encode("utf-16")), "text", encoding="utf-16") == ["café"]


def test_a_quoted_cell_may_hold_what_looks_like_a_conflict():
    conflict = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> new"
    assert cases_of(saved("a.csv", f'prompt\n"{conflict}"\n'), "text") == [conflict]


@pytest.mark.parametrize("prompts", [['"OPEN" in neon', "b"], ['"Hello"', "b"], ['"never closed', 'a nail of 5"']])
def test_a_quote_in_a_tsv_is_kept(prompts):
    source = saved("a.tsv", "prompt\tn\n" + "".join(f"{prompt}\t1\n" for prompt in prompts))
    assert cases_of(source, "text") == prompts


def test_a_tsv_quoted_by_a_spreadsheet_is_unquoted():
    source = saved("a.txt", 'prompt\tn\n"say ""hi"""\t1\n"two\nlines"\t2\n"a, b"\t3\n')
    assert cases_of(source, "text") == ['say "hi"', "two\nlines", "a, b"]


def test_rejected_rows_are_set_aside_whole():
    source = saved("a.csv", "prompt,expected.overall\na,4\nb,4,4\nc,high\nd,5\n")
    assert cases_of(source, "text", "expected", rejects="out.jsonl") == [("a", {"overall": 4}), ("d", {"overall": 5})]
    rejected = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert [(entry["location"], json.loads(entry["record"])) for entry in rejected] == [
        ("a.csv, line 3", ["b", "4", "4"]),
        ("a.csv, line 4", ["c", "high"]),
    ]


def test_lines_are_counted_across_chunks_and_batches():
    body = "".join(f'"row {n}\n{"x" * 100}",b\n' for n in range(12_000))
    with pytest.raises(SourceError, match="line 24002: the row has 3 fields"):
        goldframe.load(saved("a.csv", f"prompt,b\n{body}1,2,3\n"))
