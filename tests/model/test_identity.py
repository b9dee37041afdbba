import json
import unicodedata

import pytest
import xxhash
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import goldframe
from support import report, write_json

TEXT = st.text(st.characters(codec="utf-8") | st.sampled_from('"\\}e\u0301\n'))
VALUES = st.recursive(
    TEXT | st.integers() | st.booleans(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["prompt", "a", "b"]), inner),
    max_leaves=5,
)


def ids(inputs):
    items = [{"input": value, "output": "o"} for value in inputs]
    return goldframe.load(write_json("d.json", {"type": "text", "items": items})).cases["case_id"].to_list()


def as_documented(value):
    def normal(value):
        if isinstance(value, dict):
            return {key: normal(member) for key, member in value.items()}
        if isinstance(value, list):
            return list(map(normal, value))
        return unicodedata.normalize("NFC", value) if isinstance(value, str) else value

    if isinstance(value, dict) and list(value) == ["prompt"] and isinstance(value["prompt"], str):
        value = value["prompt"]
    text = json.dumps(normal(value), sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return xxhash.xxh3_64_hexdigest(text.encode())


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(VALUES, min_size=5, max_size=20))
def test_the_hash_is_the_documented_one(inputs):
    assert [case_id.partition("#")[0] for case_id in ids(inputs)] == list(map(as_documented, inputs))


@pytest.mark.parametrize(
    "twins",
    [({"a": 1, "b": [2.0]}, {"b": [2], "a": 1.0}), ("café", "cafe\u0301"), ("a\nb", {"question": "a\nb"})],
)
def test_spellings_of_one_input_share_a_hash_and_both_are_kept(twins):
    first, second = ids(twins)
    assert second == f"{first}#2"


def test_true_is_not_one_and_text_is_not_a_number():
    assert not any("#" in case_id for case_id in ids([{"a": 1}, {"a": True}, {"a": "1"}]))


def test_a_case_has_one_id_in_a_dataset_and_in_a_reordered_report():
    dataset = goldframe.load(write_json("d.json", ["a fox", {"prompt": "a kettle", "item_id": "item-002"}]))
    run = goldframe.load(report("r.json", {"m": {"a kettle": {}, "a fox": {}}}))
    assert dataset.cases["case_id"].to_list() == run.cases["case_id"].reverse().to_list()
