from pathlib import Path

import cmarkgfm
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import goldframe
from support import report, write_json

ITEMS = st.lists(
    st.fixed_dictionaries(
        {"prompt": st.sampled_from("abcd")},
        optional={
            "expected": st.dictionaries(st.sampled_from("qr"), st.integers(1, 5)),
            "metadata": st.dictionaries(st.sampled_from("kl"), st.booleans() | st.none()),
        },
    ),
    max_size=12,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(ITEMS.flatmap(lambda items: st.tuples(st.just(items), st.permutations(items))))
def test_a_shuffle_is_no_change(versions):
    old, new = (write_json(f"{n}.json", {"items": items}) for n, items in enumerate(versions))
    assert goldframe.diff(old, new).to_json() == {
        "added": [],
        "removed": [],
        "changed": [],
        "unchanged": len(versions[0]),
    }


def test_added_removed_and_changed(cli):
    write_json("old.json", {"items": [
        {"prompt": "same", "metadata": {"a": 1, "b": 2}},
        {"prompt": "gone"},
        {"prompt": "rescored", "expected": {"q": 4, "r": 3}, "metadata": {"ok": 1}},
        {"item_id": "x", "prompt": "before"},
    ]})  # fmt: skip
    write_json("new.json", {"items": [
        {"item_id": "x", "prompt": "after"},
        {"prompt": "rescored", "expected": {"r": 3.0, "q": 3.5}, "metadata": {"ok": True}, "tags": ["t"]},
        {"prompt": "same", "metadata": {"b": 2.0, "a": 1}},
        {"prompt": "<b>fresh</b> | @all"},
    ]})  # fmt: skip
    assert cli("dataset diff old.json new.json --markdown diff.md").out == (
        "+ <b>fresh</b> | @all\n"
        "- gone\n"
        "~ x: after\n"
        '    input.prompt: "before" -> "after"\n'
        "~ rescored\n"
        "    expected.q: 4.0 -> 3.5\n"
        "    metadata.ok: 1 -> true\n"
        '    tags: (none) -> ["t"]\n'
        "1 added, 1 removed, 2 changed, 1 unchanged.\n"
    )
    page = cmarkgfm.github_flavored_markdown_to_html(Path("diff.md").read_text())
    assert "&lt;b&gt;fresh&lt;/b&gt;" in page
    assert [cli(f"dataset diff old.json {new} --exit-code").code for new in ("old.json", "new.json")] == [0, 1]


def test_between_snapshots_of_several_sources(cli):
    for version, prompts in (("v1", ["a"]), ("v2", ["a", "b"])):
        write_json(f"{version}/x.json", ["a"])
        write_json(f"{version}/y.json", prompts)
        goldframe.snapshot(version, output=f"{version}-snapshot")
    found = cli("dataset diff v1-snapshot v2-snapshot --json").json
    assert ([case["text"] for case in found["added"]], found["removed"], found["unchanged"]) == (["b"], [], 2)


def test_reports_differ_by_their_scores(cli):
    report("old.json", {"m": {"a": {"q": 4}, "b": {"q": 3}}})
    report("new.json", {"m": {"a": {"q": 4}, "b": {"q": 2}}})
    (changed,) = cli("dataset diff old.json new.json --json").json["changed"]
    assert changed["changes"] == [{"field": "scores.m.q", "old": 3, "new": 2}]


def test_it_cannot_tell_whether_redacted_values_changed(cli):
    for name in ("old", "new"):
        key = f"sk-proj-{name}Zq8Lm3Xc7Vb2Nn5Kd9Hs4Jf6Tg1Ry0Wp"
        write_json(f"{name}.json", [{"question": "Key?", "output": key}, {"question": "Hi", "output": "Hello"}])
    ran = cli("dataset diff old.json new.json --exit-code")
    assert ran.code == 1
    assert ran.out.startswith("? Key?\n0 added, 0 removed, 0 changed, 1 unchanged. Cannot tell whether 1 more case")
    assert len(goldframe.diff("old.json", "new.json", no_redact=True).changed) == 1


def test_markdown_replaces_only_an_earlier_diff(cli):
    write_json("d.json", ["a"])
    Path("README.md").write_text("# Mine\n")
    assert [cli(f"dataset diff d.json d.json --markdown {name}.md").code for name in ("d", "d", "README")] == [0, 0, 2]
    assert Path("README.md").read_text() == "# Mine\n"


def test_a_late_difference_in_a_long_value_is_shown(cli):
    for name in ("old", "new"):
        write_json(f"{name}.json", [{"prompt": "a", "expected_text": "word " * 50 + name}])
    assert 'word old" -> ...' in cli("dataset diff old.json new.json").out


def test_the_rejects_of_both_sides_are_listed(cli):
    for name in ("old", "new"):
        Path(f"{name}.jsonl").write_text('{"input": "a"}\n{oops\n')
    assert cli("dataset diff old.jsonl new.jsonl --rejects bad.jsonl").code == 0
    assert len(Path("bad.jsonl").read_text().splitlines()) == 2
