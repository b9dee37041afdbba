from xml.etree import ElementTree

from hypothesis import example, given
from hypothesis import strategies as st

from goldframe.reports.model import CaseRow
from reports.builders import saying, written


def outcomes(xml):
    return [
        (test.get("classname"), test.get("name"), [child.tag for child in test if child.tag != "system-out"])
        for test in ElementTree.fromstring(xml).iter("testcase")
    ]


def test_the_verdict_each_dimension_and_each_case_is_a_test():
    xml = written("junit")
    assert outcomes(xml) == [
        ("goldframe.compare.verdict", "old.json against new.json", ["failure"]),
        ("goldframe.compare.dimensions", "quality", ["failure"]),
        ("goldframe.compare.dimensions", "tone", []),
        ("goldframe.compare.cases", "fox", ["failure"]),
        ("goldframe.compare.cases", "A kettle [0123456789abcdef]", ["error"]),
        ("goldframe.compare.cases", "owl", []),
    ]
    totals = {"tests": "6", "failures": "3", "errors": "1", "skipped": "0", "time": "30.500"}
    assert ElementTree.fromstring(xml).attrib == {"name": "goldframe compare", **totals}
    assert "quality 4 → 2.5: Blurred." in xml


def test_a_failed_verdict_fails_even_where_no_case_does():
    xml = written("junit", dimensions=[], cases=[CaseRow("fox", "warning")], counts={"warning": 1, "passed": 9})
    assert [children for *_, children in outcomes(xml)] == [["failure"], []]
    assert "9 cases left out" in xml


@given(st.text(st.characters(exclude_categories=())))
@example("\x00\x1b[31m\ud83d\uffff]]><a b='&'>")
def test_any_text_gives_well_formed_xml(text):
    assert [children for *_, children in outcomes(written("junit", saying(text)))] == [["failure"]] * 3
