import re
from xml.etree import ElementTree

import pytest
from cmarkgfm import github_flavored_markdown_to_html
from hypothesis import given, settings
from hypothesis import strategies as st

from goldframe.reports import gfm
from goldframe.reports.model import Dimension
from reports.builders import REPORT, saying, written

PIECES = [*"\\`*_~[]()<>&$@#|:!-+=/. \n", "a", "7", "www.", "https://", "example.com", "&amp;", "<b>", "é", "GH-1"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(str.strip)


def parsed(markdown):
    return ElementTree.fromstring(f"<page>{github_flavored_markdown_to_html(markdown)}</page>")


def outside_code(element):
    own = "" if element.tag == "code" else (element.text or "") + " ".join(map(outside_code, element))
    return f"{own} {element.tail or ''}"


def test_the_summary_gives_the_verdict_then_dimensions_then_failing_cases():
    assert written("markdown").splitlines() == [
        "## ❌ goldframe compare: Failed",
        "",
        "quality is worse.",
        "",
        "- One case has no score.",
        "",
        "|  | Dimension | Cases | Baseline | Candidate | Change | 95% interval | p |",
        "|---|---|--:|--:|--:|--:|--:|--:|",
        "| ❌ | quality | 3 | 4.000 | 3.500 | -0.500 | -0.800 to -0.200 | 0.0100 |",
        "| ✅ | tone | 3 | 4.000 | 4.100 | +0.100 | -0.200 to +0.400 | 0.5000 |",
        "",
        "**Cases:** 1 failed, 1 without a score, 1 passed.",
        "",
        "|  | Case | Finding | Reason |",
        "|---|---|---|---|",
        "| ❌ | fox: A red fox | quality 4 → 2.5 | Blurred. |",
        "| ❓ | A kettle | timed out |  |",
        "",
        "old.json against new.json · Model: small",
    ]


@settings(max_examples=200)
@given(texts)
def test_githubs_parser_reads_any_text_back_as_that_text(text):
    line = " ".join(text.split())
    (paragraph,) = parsed(gfm.escape(text))
    table = parsed(gfm.table(["a", "b"], [[text, "end"]]))
    assert ["".join(cell.itertext()) for cell in [paragraph, *table.iter("td")]] == [line, line, "end"]
    assert {element.tag for element in paragraph.iter()} <= {"p", "code"}
    assert {element.tag for cell in table.iter("td") for element in cell} <= {"code"}


def test_mentions_references_and_links_are_inert_everywhere():
    text = "@octocat #12 GH-3 a@example.com https://example.com www.example.com ![x](y) <img src=x> :tada: deadbeef1"
    page = parsed(written("markdown", saying(text)))
    assert "@octocat" in "".join(page.itertext())
    assert not re.search(r"@|#|GH-|example|:tada|deadbeef", outside_code(page))
    assert not {"a", "img"} & {element.tag for element in page.iter()}


@pytest.mark.parametrize("text", ["word " * 5000, "` " * 5000, "|" * 5000, "`|` " * 5000], ids=len)
def test_the_summary_fits_in_a_comment(text):
    summary = written("markdown", saying(text, rows=100), counts={"failed": 100_000})
    assert len(summary) < 65_536
    assert "Not shown: 99985 more such cases." in summary


def test_a_failing_dimension_is_shown_however_many_pass():
    passing = [Dimension(f"d{number}", "passed", 3, 1.0) for number in range(100)]
    summary = written("markdown", dimensions=[*passing, REPORT.dimensions[0]])
    assert "| ❌ | quality |" in summary
    assert "Not shown: 76 more rows." in summary
