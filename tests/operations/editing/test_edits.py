"""`dataset set`, `remove`, `apply` and `add` on each format, compared byte for byte."""

import json
import random
from pathlib import Path

import pytest

import goldframe
from goldframe.io import yamltext
from support import DATA, read_json

EVALY_JSON = """{
\t"type": "text", "ratio": 1.50,
\t"items": [
\t\t{"item_id": "peru", "input": "Capital of Per\\u00fa?", "expected": "Cusco", "tags": ["geo", "old"]},
\t\t{"item_id": "sum", "input": "2+2?", "expected": 4},
\t\t{"item_id": "chile", "input": "Capital of Chile?"}
\t]
}"""
EVALY_YAML = """# Ours.
type: text
items:
  - item_id: peru  # checked
    input: Capital of Perú?
    expected: Cusco  # doubtful
    tags: [geo, old]

  # Arithmetic.
  - {item_id: sum, input: 2+2?, expected: 4}
  - item_id: chile
    input: "Capital of Chile?"
"""
JSONL = (
    '\ufeff{"id":"peru","question":"Capital of Per\\u00fa?","answer":"Cusco","tags":["geo","old"]}\r\n'
    '\r\n{"id": "sum",  "question": "2+2?", "answer": 4, "w": 1.50}\r\n'
    '{"id":"chile","question":"Capital of Chile?"}'
)
CSV = (
    "\ufeffOur sheet;;;\r\nID;Question;Answer;Tags\r\n"
    'peru;"Capital\nof Perú?";Cusco;geo, old\r\n;;;\r\n"sum";2+2?;4;\r\nchile;Capital of Chile?;;'
)
CASES = """# Ours.
peru:  # checked
  input: {question: Capital of Perú?}
  ground_truth:
    reference_answer: Cusco  # doubtful
  tags: [geo, old]
sum:
  input: {question: 2+2?}
  ground_truth: {reference_answer: 4}
chile:
  input: {question: "Capital of Chile?"}
""".replace("{question: Capital of Perú?}", '{question: "Capital of Perú?"}').replace("2+2?}", '"2+2?"}')
FILES = {
    "d.json": EVALY_JSON,
    "d.yaml": EVALY_YAML.replace("input: 2+2?,", 'input: "2+2?",'),
    "d.jsonl": JSONL,
    "d.csv": CSV,
    "cases.yml": CASES,
}
each_format = pytest.mark.parametrize("name", FILES)


def given(name, text=None):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes((FILES[name] if text is None else text).encode())
    return name


def text_in(name):
    return Path(name).read_bytes().decode()


def cases_in(name):
    return {case.case_id: case for case in goldframe.load(name).whole_cases()}


@each_format
def test_set_changes_only_the_values_that_it_names(cli, name):
    ran = cli("dataset set", given(name), "peru", "--reference", "Lima", "--untag", "old", "--tag", "new")
    assert (ran.code, 'ground_truth: "Cusco" -> "Lima"' in ran.out) == (0, True)
    after = FILES[name].replace("Cusco", "Lima").replace("old", "new")
    assert text_in(name) == after


@each_format
def test_a_number_stays_a_number_and_an_equal_value_changes_nothing(name):
    goldframe.set_cases(given(name), "sum", reference="4")
    assert text_in(name) == FILES[name]
    goldframe.set_cases(name, where="text = '2+2?'", reference="5")
    assert text_in(name) == FILES[name].replace("4", "5")


@pytest.mark.parametrize(
    ("name", "id", "gone"),
    [
        ("d.json", "sum", '{"item_id": "sum", "input": "2+2?", "expected": 4},\n\t\t'),
        ("d.json", "chile", ',\n\t\t{"item_id": "chile", "input": "Capital of Chile?"}'),
        ("d.yaml", "chile", '  - item_id: chile\n    input: "Capital of Chile?"\n'),
        ("d.jsonl", "sum", '{"id": "sum",  "question": "2+2?", "answer": 4, "w": 1.50}\r\n'),
        ("d.csv", "peru", 'peru;"Capital\nof Perú?";Cusco;geo, old\r\n'),
        ("cases.yml", "sum", 'sum:\n  input: {question: "2+2?"}\n  ground_truth: {reference_answer: 4}\n'),
    ],
)
def test_remove_takes_out_only_the_cases_own_text(cli, name, id, gone):
    assert cli("dataset remove", given(name), id).code == 0
    assert (gone in FILES[name], text_in(name)) == (True, FILES[name].replace(gone, ""))


@each_format
def test_a_sheet_changes_adds_and_drops_and_a_second_run_changes_nothing(cli, name):
    given(
        "sheet.csv",
        "id,question,reference,tags,expected.correct,owner,note,decision,human.correct\n"
        "peru,,Lima,,,,Largest city,keep,0\n"
        "peru,,,,,,Not Cusco,,1\n"
        "sum,,,,,,,drop,\n"
        "chile,Capital city of Chile?,,,1,Ana,,,\n"
        'mali,Capital of Mali?,"=Bamako; ""BKO""","geo, new",,,,,\n',
    )
    ran = cli("dataset apply --json", given(name), "sheet.csv")
    assert [len(ran.json[key]) for key in ("added", "removed", "changed")] == [1, 1, 2]
    assert "Passed over the scores in 2 rows" in ran.err
    peru, chile, mali = cases_in(name).values()
    assert (peru.ground_truth, peru.tags, peru.metadata) == (
        "Lima",
        ["geo", "old"],
        {"note": "Largest city\nNot Cusco"},
    )
    assert (chile.text, chile.expected, chile.metadata) == ("Capital city of Chile?", {"correct": 1}, {"owner": "Ana"})
    assert (mali.text, mali.ground_truth, mali.tags) == ("Capital of Mali?", '=Bamako; "BKO"', ["geo", "new"])
    once = text_in(name)
    assert (cli("dataset apply", name, "sheet.csv").code, text_in(name)) == (0, once)


@each_format
def test_add_appends_and_refuses_a_repeat(cli, name):
    assert cli("dataset add --id mali --prompt Mali? --reference Bamako --tag geo", given(name)).code == 0
    mali = cases_in(name)["mali"]
    assert (mali.text, mali.ground_truth, mali.tags, mali.position) == ("Mali?", "Bamako", ["geo"], 4)
    assert text_in(name).startswith(FILES[name].removesuffix("\n\t]\n}"))
    once = text_in(name)
    assert (cli("dataset add --id mali --prompt Other?", name).code, text_in(name)) == (2, once)


@each_format
@pytest.mark.parametrize("edit", ["set {} peru -m a=b", "remove {} peru", "add {} --prompt New?"])
def test_a_dry_run_writes_nothing(cli, name, edit):
    ran = cli(f"dataset {edit.format(given(name))} --dry-run")
    assert (ran.code, "Dry run" in ran.out, text_in(name)) == (0, True, FILES[name])


@each_format
def test_a_new_reference_marks_the_expected_scores_until_they_are_renewed(name):
    def is_marked():
        return "expected_out_of_date" in json.dumps([(peru := cases_in(name)["peru"]).extra, peru.metadata])

    goldframe.set_cases(given(name), "peru", expected={"correct": 1, "kind": 0.5})
    assert (goldframe.set_cases(name, "peru", reference="Lima").out_of_date, is_marked()) == (1, True)
    goldframe.set_cases(name, "peru", expected={"correct": 0})
    assert is_marked()
    goldframe.set_cases(name, "peru", expected={"correct": 0, "kind": 0.5})
    assert (is_marked(), cases_in(name)["peru"].expected) == (False, {"correct": 0, "kind": 0.5})


@each_format
def test_every_case_can_be_removed(name):
    assert len(goldframe.remove_cases(given(name), where="true").diff.removed) == 3
    assert "peru" not in text_in(name)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("set d.csv pery -m a=b", "Did you mean 'peru'?"),
        ("set d.csv peru", "Nothing to set"),
        ("set d.csv -m a=b", "by their ids or with --where"),
        ("remove d.csv peru --where true", "and not both"),
        ("remove d.csv peru nobody", "has no case 'nobody'"),
        ("remove d.csv peru --rejects r.jsonl", "does not go with an edit"),
        ("set d.json peru -e overall:7", "outside 0-1"),
        ("add d.csv --prompt 2+2?", "the same input"),
        ("apply d.csv unknown.csv", "unknown.csv, line 3: d.csv has no case 'mali'"),
        ("apply d.csv twice.csv", "gives this case another metadata.owner"),
        ("remove report.json --where true", "not a dataset"),
        ("remove ragged.csv a", "line 3"),
    ],
)
def test_a_refused_edit_changes_nothing(cli, line, message):
    given("d.csv"), given("d.json"), given("report.json", (DATA / "reports/baseline.json").read_text())
    given("unknown.csv", "id,reference\nperu,Lima\nmali,Bamako\n"), given("ragged.csv", "id,question\na,x\nb,y,z\n")
    given("twice.csv", "id,owner\nperu,Ana\nperu,Bo\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    ran = cli(f"dataset {line}")
    assert (ran.code, message in ran.err) == (2, True), ran.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_new_column_does_not_change_what_a_case_is():
    given("d.csv", "question,answer\na,1\nb,2\n")
    hashes = list(cases_in("d.csv"))
    goldframe.set_cases("d.csv", hashes[0], metadata={"context": "billing", "label": "=1+1"})
    assert text_in("d.csv") == "question,answer,metadata.context,metadata.label\na,1,billing,'=1+1\nb,2,,\n"
    assert list(cases_in("d.csv")) == hashes


def test_an_edit_that_would_change_other_cases_is_refused():
    rows = given(
        "d.jsonl", '{"id": "a", "question": "x", "label": "yes"}\n{"id": "b", "question": "y", "label": "no"}\n'
    )
    with pytest.raises(goldframe.OutputError, match="of case 'a' would be read differently"):
        goldframe.add_item(rows, item={"id": "c", "question": "z", "answer": "maybe"})


def test_mapped_columns_and_another_encoding_are_kept():
    Path("d.csv").write_bytes("nr,frage,lösung\n1,Größe?,klein\n".encode("cp1252"))
    reading = {"map": ["id=nr", "input=frage", "ground_truth=lösung"], "encoding": "cp1252"}
    goldframe.set_cases("d.csv", "1", reference="groß", **reading)
    assert Path("d.csv").read_bytes() == "nr,frage,lösung\n1,Größe?,groß\n".encode("cp1252")
    with pytest.raises(goldframe.GoldframeError, match="Save it as UTF-8"):
        goldframe.set_cases("d.csv", "1", reference="大", **reading)


def test_another_tools_json_lines_are_edited_too():
    given("d.jsonl", '{"id": "a", "input": [{"role": "user", "content": "Hi"}], "target": "Yo"}\n')
    goldframe.set_cases("d.jsonl", "a", reference="Hello", metadata={"by": "Ana"})
    assert (cases_in("d.jsonl")["a"].ground_truth, cases_in("d.jsonl")["a"].metadata) == ("Hello", {"by": "Ana"})


def test_a_folder_of_workflow_cases_is_edited_file_by_file(cli):
    folder = "src/workflows/wf/tests/datasets"
    cached = "last_output: {output: 1, date: '2026'}\nlast_eval: {output: {verdict: pass}, date: '2026'}\n"
    given(f"{folder}/a.yml", f"name: a\ninput: {{topic: tea}}\nground_truth:\n  max_words: 5\n{cached}")
    given(f"{folder}/b.yml", "name: b\ninput: {topic: milk}\n")
    given("src/workflows/wf/tests/evals/evaluators.yml", "any: 'true'")
    sheet = [
        {"id": "a", "topic": "mate", "reference": "Hot"},
        {"id": "b", "decision": "drop"},
        {"id": "c", "input.topic": "cocoa"},
    ]
    goldframe.apply_sheet(folder, sheet)
    assert (sorted(path.name for path in Path(folder).iterdir()), text_in(f"{folder}/c.yml")) == (
        ["a.yml", "c.yml"],
        "name: c\ninput:\n  topic: cocoa\n",
    )
    edited = yamltext.load(text_in(f"{folder}/a.yml"), "a")
    assert (edited["ground_truth"], "last_eval" in edited) == ({"max_words": 5, "reference_answer": "Hot"}, False)
    assert "input changed after the output was cached" in cli("workflow test wf --cached -d a").out


def test_a_removed_case_stays_out_of_an_update_until_it_is_added_again():
    report = DATA / "reports/baseline.json"
    goldframe.from_bench(report, "golden.json")
    first, *others = read_json("golden.json")["items"]
    goldframe.remove_cases("golden.json", where="position = 1")
    goldframe.from_bench(report, update="golden.json")
    assert read_json("golden.json")["items"] == others
    goldframe.add_item("golden.json", item=first)
    assert read_json("golden.json")["removed"] == []


def test_a_golden_set_with_an_edited_reference_passes_no_run():
    report = DATA / "reports/baseline.json"
    goldframe.from_bench(report, "golden.json")
    assert goldframe.check("golden.json", report).passed
    goldframe.set_cases("golden.json", where="position = 1", reference="SALE")
    assert not goldframe.check("golden.json", report).passed


@pytest.mark.parametrize("name", ["r.json", "r.yaml", "r.jsonl", "r.csv", "r.tsv"])
def test_random_sheets_give_what_a_dict_would(name):
    dice = random.Random(7)
    texts = ["plain", 'say "hi"', "a,b;c", " padded ", "=SUM(A1)", "012", "no", "é😀", "# x: [y]", "'q"]
    texts += [] if name == "r.tsv" else ["two\nlines", "tab\there"]
    model = {f"c{number}": dice.choice(texts) for number in range(8)}
    rows = [{"id": id, "question": f"Q {id}", "answer": answer} for id, answer in model.items()]
    goldframe.convert(rows, name, **({"to": "evaly"} if name in ("r.json", "r.yaml") else {}))
    for turn in range(3):
        changed, dropped = dice.sample(list(model), 3), dice.sample(list(model), 2)
        new = {id: dice.choice(texts) for id in (*changed, f"n{turn}")}
        sheet = [{"id": id, "question": f"Q {id}", "reference": answer} for id, answer in new.items()]
        goldframe.apply_sheet(name, sheet + [{"id": id, "decision": "drop"} for id in dropped])
        model = {id: answer for id, answer in (model | new).items() if id not in dropped}
        assert [(id, case.ground_truth) for id, case in cases_in(name).items()] == list(model.items())


def test_a_sheet_that_rewords_a_case_without_an_id_can_be_applied_twice():
    given("d.csv", "question,answer\nTypo?,1\n")
    sheet = [{"id": next(iter(cases_in("d.csv"))), "question": "Fixed?"}]
    for _ in range(2):
        goldframe.apply_sheet("d.csv", sheet)
        assert text_in("d.csv") == "question,answer\nFixed?,1\n"


def test_a_value_that_cases_share_through_an_alias_changes_in_one_only():
    given("d.yaml", "items:\n- {item_id: a, prompt: x, metadata: &m {k: 1}}\n- {item_id: b, prompt: y, metadata: *m}\n")
    goldframe.set_cases("d.yaml", "a", metadata={"k": "2"})
    assert [case.metadata for case in cases_in("d.yaml").values()] == [{"k": 2}, {"k": 1}]


def test_taking_a_reference_away_leaves_the_values_for_other_evaluators():
    given("cases.yml", "a:\n  input: {}\n  ground_truth:\n    reference_answer: x\n    max_words: 5\n")
    goldframe.set_cases("cases.yml", "a", reference="")
    assert text_in("cases.yml") == "a:\n  input: {}\n  ground_truth:\n    max_words: 5\n"
