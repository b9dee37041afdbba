import pytest
from hypothesis import given
from hypothesis import strategies as st

from goldframe.io.yamltext import dump, load, updated
from yaml_values import texts, values


@pytest.mark.parametrize(
    ("before", "key", "after"),
    [
        ("# 🦊\r\nitems:\r\n  - a # x\r\n\r\nz: 1", "items", "# 🦊\r\nitems:\r\n  - a # x\r\n  - p: q\r\n\r\nz: 1"),
        ("\ufeffitems:\n- a", "items", "\ufeffitems:\n- a\n- p: q\n"),
        ("items: &l\n    - |+\n      a\n\nz: 1\n", "items", "items: &l\n    - |+\n      a\n\n    - p: q\nz: 1\n"),
        ("items: [] # none\n", "items", "items: # none\n- p: q\n"),
        ("items:\nz: 1\n", "items", "items:\n- p: q\nz: 1\n"),
        ("name: x\n", "items", "name: x\nitems:\n- p: q\n"),
        ("items: [a, b] # two\n", "items", "items: [a, b, {p: q}] # two\n"),
        ("[\n  a,\n]\n", None, "[\n  a,\n  {p: q},\n]\n"),
        ("---\n- a\n...\n", None, "---\n- a\n- p: q\n...\n"),
        ("[] # none\n", None, "- p: q # none\n"),
        ("# none", None, "# none\n- p: q\n"),
    ],
)
def test_appending_keeps_every_other_byte(before, key, after):
    old = load(before, "f")
    longer = [*((old.get(key) if key else old) or ()), {"p": "q"}]
    assert updated(before, "f", old, {**old, key: longer} if key else longer) == after


@pytest.mark.parametrize(
    ("before", "new", "after"),
    [
        ("a: 012  # n\nb: 'x' # m\n", {"a": 12, "b": "y"}, "a: 012  # n\nb: 'y' # m\n"),
        ("a: 1 # n\n", {"a": True}, "a: true # n\n"),
        ("a: 1 # n\nb: 2\n", {"a": {"c": "x\nz"}, "b": 2}, "a: # n\n  c: |-\n    x\n    z\nb: 2\n"),
        ("a: # n\n  - 1\n# m\nb: 2\n", {"a": 3, "b": 2}, "a: 3 # n\n# m\nb: 2\n"),
        ("a: 1\nb:\n  c: 2\n# m\nd: 3\n", {"a": 1, "d": 3}, "a: 1\n# m\nd: 3\n"),
        ("a:\n    b: 1", {"a": {"b": 1, "c": 2}, "d": 3}, "a:\n    b: 1\n    c: 2\nd: 3\n"),
        ("a: {b: 1} # n\n", {"a": {"b": 2, "c": [3]}}, "a: {b: 2, c: [3]} # n\n"),
        ("a: 1\n      # deep\n", {"a": "x\nz"}, 'a: "x\\nz"\n      # deep\n'),
        ("a: &a\n  x: 1\nb: *a\n", {"a": {"x": 2}, "b": {"x": 2}}, "a: &a\n  x: 2\nb:\n  x: 2\n"),
        (
            "a: &a\n  x: 1\nb:\n  <<: *a\n",
            {"a": {"x": 1, "z": 2}, "b": {"x": 1}},
            "a: &a\n  x: 1\n  z: 2\nb:\n  <<: {x: 1}\n",
        ),
        ("a: &a {x: 1}\nb:\n  <<: *a\n", {"a": {"x": 1}, "b": {"x": 2}}, "a: &a {x: 1}\nb:\n  <<: *a\n  x: 2\n"),
    ],
)
def test_an_update_touches_only_what_changed(before, new, after):
    assert updated(before, "f", load(before, "f"), new) == after


mappings = st.dictionaries(st.sampled_from("abc") | texts, values, max_size=4)


@given(mappings, mappings, st.booleans(), st.sampled_from(["\n", "\r\n"]))
def test_any_value_can_become_any_other(old, new, flow, newline):
    text = f"# top\n{dump({'case': old}, flow=flow)}\n# end\n".replace("\n", newline)
    edited = updated(text, "f", {"case": old}, {"case": new})
    assert load(edited, "f") == {"case": new}
    assert edited.startswith(f"# top{newline}")
    assert edited.endswith(f"# end{newline}")
