from hypothesis import given
from hypothesis import strategies as st

from goldframe.reports.changed_words import changed_words


def marked(old, new):
    return [
        "".join(f"[{text}]" if is_changed else text for text, is_changed in side) for side in changed_words(old, new)
    ]


def test_only_the_words_that_differ_are_marked():
    assert marked("It is in Lima, Peru.", "It is now in Quito, Peru.") == [
        "It is in [Lima], Peru.",
        "It is [now ]in [Quito], Peru.",
    ]
    assert marked("赤い提灯", "青い提灯") == ["[赤]い提灯", "[青]い提灯"]


def test_a_difference_in_spaces_alone_is_marked():
    assert marked("Lima", "Lima\n") == ["[Lima]", "[Lima\n]"]


def test_a_difference_far_into_a_long_text_is_shown():
    start, end = "word " * 50_000, " more" * 50_000
    old, new = marked(f"{start}yes{end}", f"{start}no{end}")
    assert [side.count("[") for side in (old, new)] == [1, 1]
    assert "[no ]" in new
    assert "(249,700 unchanged characters)" in new
    assert len(new) < 1000


def test_long_texts_with_little_in_common_are_not_marked():
    old, new = (" ".join(f"{letter}{number}" for number in range(50)) for letter in "ab")
    assert marked(old, new) == [old, new]


@given(*[st.text("ab .\n提", max_size=25)] * 2)
def test_the_pieces_make_up_each_text_and_the_unmarked_words_are_the_same(old, new):
    sides = changed_words(old, new)
    assert ["".join(text for text, _ in side) for side in sides] == [old, new]
    kept = ["".join("".join(text for text, is_changed in side if not is_changed).split()) for side in sides]
    assert kept[0] == kept[1] or not (old and new)
