import pickle

import pytest

import goldframe
from support import DATA

REPORT = DATA / "reports/baseline.json"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: goldframe.from_bench(REPORT, min_scor=4), "has no keyword 'min_scor'. Did you mean 'min_score'?"),
        (lambda: goldframe.from_bench(REPORT, min_score="4"), "min_score must be a number, and is '4'"),
        (lambda: goldframe.from_bench(REPORT, to="csv"), "to must be 'evaly' or 'evaly-bench', and is 'csv'"),
        (lambda: goldframe.show_dataset(REPORT, limit=2.5), "limit must be a whole number"),
        (lambda: goldframe.validate(REPORT, strict="no"), "strict must be True or False"),
        (lambda: goldframe.load(REPORT, map=3), "map must be a list"),
        (lambda: goldframe.check(), "missing a required argument"),
    ],
)
def test_a_wrong_argument_is_a_usage_error_that_names_the_keyword(call, message):
    with pytest.raises(goldframe.UsageError) as raised:
        call()
    assert message in str(raised.value)


def test_python_names_the_keyword_and_the_command_line_the_flag(cli, tmp_path):
    (tmp_path / "mine.json").write_text("[1]")
    with pytest.raises(goldframe.OutputError) as raised:
        goldframe.from_bench(REPORT, "mine.json")
    assert "force=True" in str(raised.value)
    assert "--force" not in str(raised.value)
    assert "--force" in cli("dataset from-bench -o mine.json", REPORT).err


def test_one_text_stands_for_a_list_of_one(tmp_path):
    (tmp_path / "a.csv").write_text("ask,note\nWhy?,x\n")
    assert goldframe.load("a.csv", map="input=ask").cases["text"].to_list() == ["Why?"]


def test_public_functions_can_be_sent_to_other_processes():
    assert pickle.loads(pickle.dumps(goldframe.check)) is goldframe.check


def test_a_suggested_value_is_spelt_as_python(tmp_path):
    (tmp_path / "a.csv").write_bytes("question\nCafé?\n".encode("cp1252"))
    with pytest.raises(goldframe.SourceError, match="encoding='cp1252'"):
        goldframe.load("a.csv")
