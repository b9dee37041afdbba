import json

import pytest

import goldframe
from goldframe import SourceError, UsageError
from operations.convert.reading import cases_of, lines, saved

ROW = {"ID": "q1", "Question": "Capital of Peru?", "Reference": "Lima", "topic": "maps"}


@pytest.mark.parametrize(
    ("name", "content", "format"),
    [
        ("a.csv", "ID,Question,Reference,topic\nq1,Capital of Peru?,Lima,maps\n", "csv"),
        ("a", "ID,Question,Reference,topic\nq1,Capital of Peru?,Lima,maps\n", "csv"),
        ("a.jsonl", lines(ROW), "jsonl"),
        ("a.jsonl", json.dumps([ROW], indent=2), "json"),
        ("a.json", json.dumps([ROW]), "json"),
        ("a.json", json.dumps({"version": 2, "data": [ROW]}), "json"),
        ("a.json", json.dumps({"q1": {key: ROW[key] for key in list(ROW)[1:]}}), "json"),
        ("a.json", '[{"id": "q1", "prompt": "Capital of Peru?", "answer": "Lima", "topic": "maps"}]', "json"),
        ("a.json", json.dumps({"items": [ROW]}), "json"),
        ("a.json", '{"q1": {"input": "Capital of Peru?", "target": "Lima", "topic": "maps"}}', "json"),
        ("a.json", '[{"id": "q1", "inputs": "Capital of Peru?", "answer": "Lima", "topic": "maps"}]', "json"),
        ("a.yaml", "- {ID: q1, Question: 'Capital of Peru?', Reference: Lima, topic: maps}", "yaml"),
    ],
)
def test_usual_names_need_no_flags(name, content, format):
    found = cases_of(saved(name, content), "case_id", "input", "ground_truth", "metadata")
    assert found == [("q1", "Capital of Peru?", "Lima", {"topic": "maps"})]
    assert goldframe.load(name).header.format == format


@pytest.mark.parametrize(
    "item", [{"prompt": "a"}, {"prompt": "a", "expcted": {"overall": 4}}, {"prompt": "a", "item_id": "x", "note": 1}]
)
def test_an_array_of_evaly_items_is_no_table(item):
    assert goldframe.load(saved("a.json", json.dumps([item]))).header.format == "evaly"


@pytest.mark.parametrize(
    "header", ["Question,answer,scenario", "input,expected,choices", "input,expected_answer,actual_output"]
)
def test_one_of_another_tools_names_does_not_hide_the_usual_ones(header):
    assert cases_of(saved("a.csv", f"{header}\nq,a,x\n"), "text", "ground_truth") == [("q", "a")]


@pytest.mark.parametrize("content", ['{"data": [{"body": "a"}]}', '{"k": {"body": "a"}}'])
def test_an_object_of_rows_with_unusual_names_lists_them(content):
    with pytest.raises(SourceError, match=r"The columns are: .*body"):
        goldframe.load(saved("a.json", content))


def test_map_reaches_a_list_that_happens_to_be_called_items():
    assert cases_of(saved("a.json", '{"items": [{"body": "a"}]}'), "text", map=["input=body"]) == ["a"]


def test_map_names_the_columns():
    source = saved("a.csv", "key,body,lang,gold,min,prompt\n7,hello,fr,bonjour,4.5,formal\n")
    mapping = ["id=key", "input.text=Body", "input.to=lang", "ground_truth=gold", "expected.fluency=min"]
    assert cases_of(source, "case_id", "input", "ground_truth", "expected", "metadata", map=mapping) == [
        ("7", {"text": "hello", "to": "fr"}, "bonjour", {"fluency": 4.5}, {"prompt": "formal"})
    ]


def test_map_goes_before_another_tools_names():
    source = saved("a.jsonl", lines({"input": "a", "target": "b", "gold": "c"}))
    assert cases_of(source, "ground_truth", "metadata", map=["ground_truth=gold"]) == [("c", {"target": "b"})]


def test_an_empty_mapping_switches_a_usual_name_off():
    source = saved("a.csv", "id,prompt\n1,a\n1,b\n")
    assert cases_of(source, "name", "metadata", map=["id="]) == [(None, {"id": "1"})] * 2


def test_an_edit_instruction_is_one_input_with_its_image():
    source = saved("a.csv", "image_url,instruction\nmug.png,add steam\n")
    assert cases_of(source, "input") == [{"image_url": "mug.png", "instruction": "add steam"}]


@pytest.mark.parametrize(
    ("header", "mapping", "message"),
    [
        ("body,promt", [], "The columns are: body, promt. Name it, as in --map input=promt"),
        ("prompt,question", [], "Choose with --map input=prompt or --map input=question"),
        ("instruction,input", [], "keep them all with --map input.instruction=instruction --map input.input=input"),
        ("prompt,answer,Ground Truth", [], "--map ground_truth=answer or --map 'ground_truth=Ground Truth'"),
        ("prompt,gold", ["ground_truth=golf"], "'golf', which is not there. Did you mean 'gold'?"),
        ("body,gold", ["input=bdy"], "'bdy', which is not there. Did you mean 'body'?"),
    ],
)
def test_a_doubt_lists_the_columns_and_the_flag(header, mapping, message):
    source = saved("a.csv", f"{header}\n{header.upper()}\n")
    with pytest.raises(SourceError) as raised:
        goldframe.load(source, map=mapping)
    assert message in raised.value.message


@pytest.mark.parametrize("mapping", [["prompt"], ["answer=b"], ["input=a", "input=b"], ["id.x=a"]])
def test_a_malformed_map_is_refused(mapping):
    with pytest.raises(UsageError, match="map"):
        goldframe.load(saved("a.csv", "a,b\n1,2\n"), map=mapping)


@pytest.mark.parametrize(
    ("name", "content", "candidates"),
    [
        ("a.jsonl", lines({"input": "a", "target": "b", "ideal": "c"}), "openai-evals or inspect"),
        ("a.txt", "Question, or answer?\nYes, or no?\n", "csv or text"),
    ],
)
def test_real_ambiguity_lists_the_candidates(name, content, candidates):
    with pytest.raises(SourceError, match=f"could be {candidates}"):
        goldframe.load(saved(name, content))
    assert goldframe.load(name, from_=candidates.split()[-1]).cases.height


def test_a_table_of_results_has_models_attempts_and_no_invented_zero():
    source = saved("r.csv", "question,llm,acc,bleu\na,m1,true,-0.5\na,m2,0,N/A\na,m1,0,2\nb,m1,,\n")
    tables = goldframe.load(source, map=["model=llm", "score.accuracy=acc", "score=bleu"])
    assert tables.cases["text"].to_list() == ["a", "b"]
    assert tables.results.select("model", "attempt", "status").rows() == [
        ("m1", 1, "success"),
        ("m2", 1, "success"),
        ("m1", 2, "success"),
        ("m1", 1, "unscored"),
    ]
    assert tables.scores["score"].to_list() == [1, -0.5, 0, None, 0, 2, None, None]
    assert tables.scores["dimension"].to_list() == ["accuracy", "bleu"] * 4


def test_eight_flips_between_two_tables_of_results_are_found(cli):
    saved("old.csv", "id,ok\n" + "".join(f"case-{n},1\n" for n in range(100)))
    saved("new.csv", "id,ok\n" + "".join(f"case-{n},{int(n >= 8)}\n" for n in range(100)))
    ran = cli("compare old.csv new.csv --map score.correct=ok --json")
    (correct,) = (entry for entry in ran.json["dimensions"] if entry["dimension"] == "correct")
    assert (ran.code, correct["p_value"]) == (1, pytest.approx(2 / 2**8))
    assert all(f'"case-{n}"' in ran.out for n in range(8))
