import json

from hypothesis import given, settings
from hypothesis import strategies as st

from goldframe.io import yamltext
from goldframe.io.edits import EditedList, same, settled
from goldframe.io.jsonedit import JsonEdit

KEYS = st.sampled_from(["a", "b", "c d", "-"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(["", "x", "a\nb", "- y", "]"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=200)
@given(
    st.lists(VALUES, max_size=4),
    st.dictionaries(st.integers(0, 3), VALUES),
    st.sets(st.integers(0, 3)),
    st.lists(VALUES, max_size=2),
    st.booleans(),
)
def test_any_edit_of_a_list_reads_back_in_json_and_yaml(items, changed, removed, added, is_flat):
    old = {"before": 1, "items": items, "after": 2}
    new = old | {"items": EditedList.of(items, changed, removed, added)}
    edit = JsonEdit(json.dumps(old, indent=None if is_flat else 2).encode())
    edit.update(edit.root, old, new)
    assert same(json.loads(b"".join(edit.parts())), settled(new))
    edited = yamltext.updated("# Kept.\n" + yamltext.dump(old, flow=is_flat), "f", old, new)
    assert (same(yamltext.load(edited, "f"), settled(new)), edited[:7]) == (True, "# Kept.")


def test_of_two_equal_items_the_named_one_goes():
    text = "- a  # first\n- a  # second\n"
    assert yamltext.updated(text, "f", ["a", "a"], EditedList.of(["a", "a"], {}, {0}, ())) == "- a  # second\n"
