import random

import pytest
import yaml
from hypothesis import given

from goldframe import OutputError, SourceError
from goldframe.io.yamltext import dump, load
from yaml_values import SCALARS, TEXTS, values


def test_unquoted_scalars_mean_what_js_yaml_says():
    loaded = {text: load(f"a: {text}", "f")["a"] for text in SCALARS}
    assert repr(loaded) == repr(SCALARS)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("10: a\ntrue: b\n~: c\n1.0: d\n012: e\n", {"10": "a", "true": "b", "null": "c", "1": "d", "12": "e"}),
        ("\ufeffa:\t[what?]\r\n", {"a": ["what?"]}),
        ("[&a 1, *a, &a 2, *a]", [1, 1, 2, 2]),
        ("{a: 0, <<: [{a: 1, b: 1, c: 1}, {b: 2}], c: 3, '<<': 4}", {"a": 0, "b": 1, "c": 3, "<<": 4}),
        ("[!!str 1, !!int '2', ! 3, !!set {a}]", ["1", 2, "3", {"a": None}]),
        ("a: |\n  no line end", {"a": "no line end\n"}),
        ("a: |\n  x\u2028y\x85z\n", {"a": "x\u2028y\x85z\n"}),
        (r"""["\ud83e\udd8a", '\ud83e', "\\ud83e"]""", ["🦊", r"\ud83e", r"\ud83e"]),
        (f"[{'0' * 5000}7, {'9' * 5000}]", [7, "9" * 5000]),
        ("# nothing yet\n", None),
    ],
)
def test_documents(text, value):
    assert load(text, "f") == value


def test_half_an_emoji_is_replaced_with_a_warning(caplog):
    assert load(r'a: "cut \ud83d"', "f.yml") == {"a": "cut \ufffd"}
    assert "f.yml: a string holds half of a character" in caplog.text


def _laughs(levels):
    return "a0: &a0 ha\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(levels))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\nb: 2\na: 3", "line 3: the key 'a' is repeated"),
        ("1: a\n'1': b", "line 2: the key '1' is repeated"),
        ("a: 1\n---\nb: 2", "line 2: a second YAML document"),
        ("a: b: c", "line 1, column 5: .* Put quotes round"),
        ("a:\n\tb: 1", "line 2, .* not tabs"),
        ("a: 1\nb: 'open\nc: 2", "line 2, .* Close the quote"),
        ("a: {{topic}}", "line 1: a key is a list or a mapping"),
        ("a: *b", "names no earlier value"),
        ("&a [*a]", "names no earlier value"),
        ("a: !!python/object/apply:os.getcwd []", "the tag .* is unknown"),
        ("a: !!int x", "the value is no int"),
        ("a: 1\nb: \x1b", r"line 2: .* U\+001B"),
        ("<<: 1", "must be given a mapping"),
        (" \n", "the file is empty"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 1\n", "Git LFS pointer"),
        ("a: 1\n<<<<<<< HEAD\nb: 2\n=======\nb: 3\n>>>>>>> x\n", "line 2: there are merge-conflict markers"),
        ("```yaml\na: 1\n```", "Markdown fence"),
        ("[" * 1_000_000, "more than 100 levels"),
        ("- " * 1_000_000, "more than 100 levels"),
        (f"a: &a {'[' * 60}{']' * 60}\nb: {'[' * 60}*a{']' * 60}", "line 2: .* more than 100 levels"),
        (_laughs(30), "aliases expand to more than 50 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_refusal_names_the_line_and_the_cause(text, cause):
    with pytest.raises(SourceError, match=f"^f.yml, .*{cause}"):
        load(text, "f.yml")


def test_damaged_text_gives_a_value_or_a_source_error():
    text, chance = dump({"a": TEXTS[:60], "b": {"c": [{"d": "x\ny"}]}}), random.Random(1)
    outcomes = set()
    for _ in range(400):
        at = chance.randrange(len(text))
        try:
            load(text[:at] + chance.choice([*TEXTS, "<<: ", "!!int ", "\n%YAML 2.0\n"]) + text[at + 1 :], "f")
            outcomes.add("value")
        except SourceError:
            outcomes.add("refused")
    assert outcomes == {"value", "refused"}


def test_output_is_readable():
    value = {"text": "提灯 🦊\nПривет", "zip": "08540", "no": [1e-7, None], "big": 2**70}
    assert dump(value) == f"text: |-\n  提灯 🦊\n  Привет\nzip: '08540'\n'no':\n- 1.0e-07\n- null\nbig: {2**70}\n"


@pytest.mark.parametrize("flow", [False, True])
def test_awkward_texts_read_back_in_both_dialects(flow):
    value = {text: [text, {text: text}] for text in TEXTS}
    assert load(dump(value, flow=flow), "f") == yaml.safe_load(dump(value, flow=flow)) == value


@given(values)
def test_generated_values_read_back_in_both_dialects(value):
    assert repr(load(dump([value]), "f")) == repr(yaml.safe_load(dump([value]))) == repr([value])


def test_nothing_is_written_that_is_too_deep_to_read():
    deepest = load("[" * 98 + "]" * 98, "f")
    assert load(dump(deepest), "f") == deepest
    with pytest.raises(OutputError, match="98 levels"):
        dump([deepest])
