import json
import random
import unicodedata

import polars as pl
import pytest
import xxhash

import goldframe
from goldframe.model.identity import composed, input_hash, input_hashes, numbered
from support import report, write_json

# Quotes and escapes; marks that compose with a letter, also with the n of an escaped line end; and other scripts.
PIECES = [
    *'"\\/}:{ \n\t\b\x00\x1f\x7f\u2028enu',
    *"\u0301\u0323\u212b\u1100\u1161\u3099かéЙ提🙂",
    "\\u0041",
    '"prompt":',
]
KEYS = ["prompt", "question", "a", "B", "é", "\uffff", "🙂", ""]


def random_value(rng, depth=0):
    kind = rng.randrange(7 if depth < 3 else 4)
    if kind < 3:
        return "".join(rng.choices(PIECES, k=rng.randrange(5)))
    if kind == 3:
        return rng.choice([None, True, 0, -7, 2.0, -0.0, 0.25, 1e15, 2**63, 9007199254740993])
    if kind == 4:
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    return {key: random_value(rng, depth + 1) for key in rng.sample(KEYS, rng.choice([0, 1, 1, 3]))}


def ids(inputs):
    items = [{"input": value, "output": "o"} for value in inputs]
    return goldframe.load(write_json("d.json", {"type": "text", "items": items})).cases["case_id"].to_list()


def as_documented(value):
    def normal(value):
        if isinstance(value, dict):
            return {key: normal(member) for key, member in value.items()}
        if isinstance(value, list):
            return list(map(normal, value))
        if isinstance(value, float) and value.is_integer():
            return int(value)
        return unicodedata.normalize("NFC", value) if isinstance(value, str) else value

    if isinstance(value, dict) and len(value) == 1:
        ((key, member),) = value.items()
        if key in ("prompt", "input", "query", "question") and isinstance(member, str):
            value = member
    text = json.dumps(normal(value), sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return xxhash.xxh3_64_hexdigest(text.encode())


@pytest.mark.parametrize("spelling", [{"ensure_ascii": False, "separators": (",", ":")}, {}])
def test_the_hash_is_the_documented_one_however_the_json_is_spelt(spelling):
    rng = random.Random(1)
    inputs = [random_value(rng) for _ in range(5000)]
    meant = list(map(as_documented, inputs))
    assert input_hashes(pl.Series([json.dumps(value, **spelling) for value in inputs])).to_list() == meant
    assert list(map(input_hash, inputs)) == meant


def test_the_tables_hold_the_documented_hash_of_their_inputs():
    rng = random.Random(2)
    inputs = [{"a": random_value(rng)} if n % 2 else "x" + "".join(rng.choices(PIECES, k=4)) for n in range(1000)]
    meant = list(map(as_documented, inputs))
    assert [case_id.partition("#")[0] for case_id in ids(inputs)] == meant
    assert goldframe.load([{"input": value} for value in inputs]).cases["input_hash"].to_list() == meant


def test_text_is_composed_whatever_its_script():
    known = [chr(point) for point in range(0x20000) if unicodedata.category(chr(point)) not in ("Cs", "Cn")]
    texts = [*known, *(unicodedata.normalize("NFD", letter) for letter in known)]
    assert composed(pl.Series(texts)).to_list() == [unicodedata.normalize("NFC", text) for text in texts]


def test_numbered_ids_are_distinct_and_the_first_of_each_stays():
    rng = random.Random(3)
    for _ in range(50):
        given = rng.choices(["a", "a#2", "a#3", "a#2#2", "b", None], k=8)
        found = numbered(pl.Series(given, dtype=pl.String)).to_list()
        assert len(set(filter(None, found))) == len(list(filter(None, given)))
        assert all(found[given.index(name)] == name for name in given)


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
