import pickle
import signal
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import goldframe
from support import DATA, read_json, write_json


def items(sizes):
    return [{"prompt": f"{kind} {n}", "metadata": {"kind": kind}} for kind, size in sizes.items() for n in range(size)]


def sides(cases, **options):
    splits = goldframe.split(write_json("d.json", {"items": cases}), "out", force=True, **options).splits
    return {name: read_json(part.path)["items"] for name, part in splits.items()}


def kinds(cases):
    return Counter(case["metadata"]["kind"] for case in cases)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=12)
@given(*[st.lists(st.text("abAB ", min_size=1, max_size=4), min_size=1, max_size=30)] * 2, st.integers(0, 9))
def test_a_split_is_a_partition_that_additions_do_not_move(old, added, seed):
    before, after = (sides(cases, ratio="a=0.5,b=0.3,c=0.2", seed=seed) for cases in (old, added + old))
    assert sorted(prompt for side in before.values() for prompt in side) == sorted(old)
    assert all(set(before[name]) <= set(after[name]) for name in before)
    spellings = [{" ".join(prompt.lower().split()) for prompt in side} for side in after.values()]
    assert sum(map(len, spellings)) == len(set().union(*spellings))


def test_shares_are_met_and_the_seed_matters():
    cases = items({"a": 2000})
    assert 340 < len(sides(cases)["test"]) < 460
    assert sides(cases, seed=1) != sides(cases, seed=2)


def test_by_divides_each_stratum():
    assert kinds(sides(items({"a": 50, "b": 10, "c": 5}), by="kind")["test"]) == {"a": 10, "b": 2, "c": 1}


def test_groups_stay_together_and_a_shared_input_links_them():
    cases = items(dict.fromkeys("abcdefghijkl", 3))
    cases += [{"prompt": "shared", "metadata": {"kind": kind}} for kind in "abcdef"]
    for seed in range(3):
        train, test = (set(kinds(side)) for side in sides(cases, group="kind", ratio="a=50,b=50", seed=seed).values())
        assert not train & test
        assert set("abcdef") <= train or set("abcdef") <= test


def test_no_split_is_written_unless_all_may_be(cli):
    write_json("d.json", items({"a": 20}))
    Path("d-train.json").write_text("mine")
    assert cli("dataset split d.json").code == 2
    assert sorted(path.name for path in Path().iterdir()) == ["d-train.json", "d.json"]


@pytest.mark.parametrize("ratio", ["train=0.8", "train=0.8,test=0.3", "../up=0.5,b=0.5", "a=0.5,a=0.5", "a=x,b=1"])
def test_bad_ratios(cli, ratio):
    ran = cli("dataset split --ratio", ratio, write_json("d.json", ["a"]))
    assert ran.code == 2
    assert "--ratio" in ran.err


@pytest.mark.parametrize(
    ("n", "counts"),
    [
        (2, {"a": 1, "b": 1}),
        (3, {"a": 1, "b": 1, "c": 1}),
        (11, {"a": 8, "b": 2, "c": 1}),
        (500, {"a": 80, "b": 19, "c": 1}),
    ],
)
def test_a_sample_leaves_no_stratum_empty(cli, n, counts):
    cli(f"dataset sample -n {n} --by kind -o s.json", write_json("d.json", items({"c": 1, "b": 19, "a": 80})))
    assert kinds(read_json("s.json")) == counts


def test_a_sample_depends_on_the_seed_and_not_on_the_order():
    def drawn(cases, seed):
        goldframe.sample(write_json("d.json", cases), "s.json", n=10, seed=seed, force=True)
        return {case["prompt"] for case in read_json("s.json")}

    cases = items({"a": 100})
    assert drawn(cases, 1) == drawn(cases[::-1], 1) != drawn(cases, 2)


def test_splits_are_named_after_the_source_as_given_and_stay_out_of_it(cli):
    write_json("in/a.json", ["x", "y"])
    write_json("in/b.json", ["z"])
    goldframe.snapshot("in", "snap")
    for source in ("in", "snap"):
        splits = cli(f"dataset split {source} --ratio train=80%,test=20% --json").json["splits"]
        assert splits["test"]["path"] == f"{source}-test.json"
    assert "--output" in cli("dataset split in/*.json").err


def test_the_sides_and_the_sample_are_those_of_every_release():
    """The expected positions were taken from release 0.1."""
    texts = ["A  Fox", 'say "hi" \\u0022', "a\\nb\n", "ΣΑΣ e\u0301", "\tİ ", "提灯"]
    rows = [{"input": text + "?" * n, "kind": f"k{n}"} for n in range(4) for text in texts]
    rows += [{"input": {"b": 1.0, "A": [text]}, "kind": "k0"} for text in texts]

    def positions(tables):
        return tables.cases["position"].to_list()

    assert positions(goldframe.split(rows).splits["test"].tables) == [6, 13, 14, 15, 16, 23, 27]
    assert positions(goldframe.split(rows, by="kind", seed=3).splits["test"].tables) == [6, 11, 14, 19, 30]
    assert positions(goldframe.split(rows, group="kind", ratio="a=50,test=50").splits["test"].tables) == [
        1,
        2,
        3,
        4,
        5,
        6,
        7,
        8,
        9,
        10,
        11,
        12,
        13,
        14,
        15,
        16,
        17,
        18,
        19,
        20,
        21,
        22,
        23,
        24,
        25,
        26,
        27,
        28,
        29,
        30,
    ]
    assert positions(goldframe.sample(rows, n=6, by="kind").tables) == [4, 6, 10, 15, 24, 27]


def test_without_an_output_nothing_is_written():
    parts = goldframe.split(write_json("d.json", items({"a": 50})))
    counts = dict(parts.tables.sql("select source, count(*) from cases group by all").rows())
    assert counts == {f"d.json#{name}": side.items for name, side in parts.splits.items()}
    assert goldframe.overlap(parts.splits["test"], parts.splits["train"], similarity=1).passed
    assert goldframe.sample(parts.splits["train"], n=5).tables.count() == 5
    assert [path.name for path in Path().iterdir()] == ["d.json"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("d.csv", "question,answer,topic\na,1,x\nb,2,y\n"),
        ("d.jsonl", '{"question": "a", "answer": "1", "topic": "x"}\n{"question": "b", "answer": "2", "topic": "y"}'),
        ("d.jsonl", '{"input": "a", "ideal": "1", "topic": "x"}\n{"input": "b", "ideal": "2", "topic": "y"}'),
    ],
)
def test_the_file_and_the_returned_tables_are_whole_even_if_the_source_then_changes(name, text):
    Path(name).write_text(text)
    meant = goldframe.load(name).cases
    drawn = goldframe.sample(name, "out", n=2)
    Path(name).write_text("gone")
    assert pickle.loads(pickle.dumps(drawn)).tables.cases.equals(meant)
    assert goldframe.load(drawn.path).cases.drop("source").equals(meant.drop("source"))


def test_a_stop_signal_leaves_all_the_new_sides_or_none(monkeypatch):
    write_json("d.json", items({"a": 20}))
    replace = Path.replace

    def replace_and_stop(path, target):
        moved = replace(path, target)
        signal.raise_signal(signal.SIGINT)
        return moved

    monkeypatch.setattr(Path, "replace", replace_and_stop)
    with pytest.raises(KeyboardInterrupt):
        goldframe.split("d.json", "out")
    assert sorted(path.name for path in Path("out").iterdir()) == ["test.json", "train.json"]


@pytest.mark.parametrize("line", ["sample golden.json -n 5 -o", "dedupe golden.json -o", "split golden.json -o"])
def test_what_decides_a_verdict_is_kept_or_is_a_named_loss(cli, line):
    goldframe.from_bench([DATA / "reports/baseline.json", DATA / "reports/later.json"], output="golden.json")
    golden = read_json(write_json("golden.json", read_json("golden.json") | {"lower_is_better": ["text_rendering"]}))
    assert cli(f"dataset {line} same").code == 0
    for path in Path("same").iterdir():
        assert read_json(path) | {"items": []} == golden | {"items": []}
    ran = cli(f"dataset {line} other --to csv")
    assert (ran.code, list(Path().glob("other/*"))) == (2, [])
    assert "calibration" in ran.err
    assert "lower_is_better" in ran.err
