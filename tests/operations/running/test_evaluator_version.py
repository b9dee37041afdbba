import functools
from pathlib import Path

import pytest

from goldframe.operations.running.evaluators import load_evaluators
from goldframe.operations.running.user_code import ProjectCode

SOURCE = '''
import re
from pathlib import Path
from app import answer, clean
from goldframe import evaluator

LIMIT = 10
WORDS = ["a"]
WORDS += ["b"]
RUBRIC = Path(__file__).with_name("rubric.txt").read_text()
output = "a global that the parameter hides"

class Counter:
    def count(self, text):
        return len(re.findall("x", text))

def measure(text):
    return Counter().count(clean(text))

@evaluator(interpret={"type": "number", "pass": 1})
def judged(output: str):
    """Counts."""
    # A comment.
    return measure(f"{output!r:>{LIMIT}}{RUBRIC}") + sum(word in output for word in WORDS)

@evaluator
def other(output):
    return answer(output) == 1
'''
FILES = {"e.py": SOURCE, "app.py": "answer = clean = str", "rubric.txt": "Be strict."}


def version_of(*given):
    with ProjectCode() as code:
        return load_evaluators(given, code)[0].version


def version_after(old, new):
    assert any(old in text for text in FILES.values())
    for name, text in FILES.items():
        Path(name).write_text(text.replace(old, new))
    return version_of("e.py")


def test_the_version_is_the_same_on_every_python():
    assert version_after("", "") == "20580b6e6d9a"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LIMIT = 10", "LIMIT = 11"),
        ('["b"]', '["c"]'),
        ('findall("x"', 'findall("y"'),
        ("count(clean(text))", "count(text)"),
        (") + sum(", ") - sum("),
        ("import re", "import fnmatch as re"),
        ('"pass": 1', '"pass": 0'),
        ("Be strict.", "Be kind."),
    ],
)
def test_a_change_to_what_it_uses_changes_the_version(old, new):
    assert version_after(old, new) != version_after("", "")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# A comment.", "# Another.\n\n"),
        ("Counts.", "Counts well."),
        ("output: str", "output"),
        ('["a"]', "[\n    'a',\n]"),
        ("== 1", "== 2"),
        ("answer = clean = str", "answer = clean = repr"),
        ("import answer, clean", "import clean"),
        ("a global", "one global"),
        ("@evaluator(interpret", "@evaluator(criticality='informational', interpret"),
    ],
)
def test_comments_layout_other_evaluators_and_the_application_do_not(old, new):
    assert version_after(old, new) == version_after("", "")


def enclosed(limit):
    return lambda output: len(output) < limit


def with_default(limit):
    return lambda output, limit=limit: len(output) < limit


class Shorter:
    def __init__(self, limit):
        self.limit, self.seen = limit, []

    def __call__(self, output):
        self.seen.append(output)
        return len(output) < self.limit


@pytest.mark.parametrize(
    "make", [enclosed, with_default, Shorter, lambda limit: functools.partial(with_default(0), limit=limit)]
)
def test_the_settings_that_a_function_was_built_with_count_and_its_state_does_not(make):
    used = make(3)
    used("abc")
    assert version_of(used) == version_of(make(3)) != version_of(make(4))


def test_lambdas_on_one_line_are_told_apart():
    first, second = lambda output: output == 1, lambda output: output == 2
    assert version_of(first) != version_of(second)


def test_without_source_there_is_no_version():
    assert version_of(eval("lambda output: True")) is None


def test_a_sql_version_ignores_comments_and_spacing_outside_quotes():
    def version(sql):
        Path("e.yml").write_text(f"e: |\n  {sql}", encoding="utf-8")
        return version_of("e.yml")

    plain = version("'é' <> output->>'a b' and 1 < 2")
    assert plain == version("'é'<>output ->> 'a b' /* why */ and\n  1 < 2 -- it's so")
    assert plain not in (version("'é' <> output->>'a  b' and 1 < 2"), version("'é' <> output->>'a b' and 1 < 3"))
