"""The review page in Chromium, and the way of its sheet into a dataset and a measure of agreement."""

import json
import shutil
from pathlib import Path

import pytest

import goldframe
from goldframe.loading.sheet import read_sheet
from interop.browser import DESKTOP, PHONE, chromium, is_on_screen, quiet_page, scrolls_sideways, visit
from support import DATA


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    requests = []
    with quiet_page(browser, requests, viewport=DESKTOP, has_touch=True) as page:
        yield page
    assert requests == []


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    download.value.save_as(download.value.suggested_filename)
    return download.value.suggested_filename


def by_keyboard(page, score, decision):
    page.keyboard.press(score)
    page.keyboard.press(decision[0].lower())


def by_touch(page, score, decision):
    page.get_by_role("button", name="Pass" if score == "1" else "Fail").tap()
    page.get_by_role("button", name=decision).tap()


@pytest.mark.parametrize(("screen", "enter"), [(DESKTOP, by_keyboard), (PHONE, by_touch)], ids=["desktop", "phone"])
def test_from_traces_through_a_review_to_a_dataset_and_agreement(cli, page, screen, enter):
    shutil.copytree(DATA / "blog/logs", "logs")
    assert cli("review logs -o review.html").code == 0
    page.set_viewport_size(screen)
    visit(page, "review.html")
    forward = page.get_by_role("button", name="Next")
    assert "A short guide to bird feeders" in page.locator("article:visible").inner_text()
    assert is_on_screen(page, forward)
    assert not scrolls_sideways(page)

    enter(page, "0", "Keep")
    page.get_by_label("Corrected reference").fill('Say "seed", then\nwhere to hang it. Ünïcode')
    page.get_by_label("Note").fill("=too short")
    forward.click()
    enter(page, "1", "Keep")
    page.get_by_role("button", name="Copy the output").click()
    page.reload()
    assert page.locator("#progress").inner_text() == "2 of 4 reviewed"
    assert page.locator("[aria-pressed=true]").evaluate_all("all => all.map(button => button.value)") == ["1", "keep"]
    forward.click()
    enter(page, "0", "Drop")
    assert downloaded(page) == "review.csv"
    assert [(row.case_id, row.scores, row.note) for row in read_sheet("review.csv").rows] == [
        ("bird-feeders", {"overall": 0}, "=too short"),
        ("home-espresso", {"overall": 1}, None),
        ("map-reading", {"overall": 0}, None),
    ]
    assert "'=too short" in Path("review.csv").read_text()

    assert cli("convert logs -o cases.jsonl --allow-loss").code == 0
    applied = cli("dataset apply cases.jsonl review.csv")
    assert applied.code == 0, applied.err
    cases = goldframe.load("cases.jsonl").cases.select("case_id", "ground_truth").rows()
    assert {case_id: truth and json.loads(truth) for case_id, truth in cases} == {
        "bird-feeders": 'Say "seed", then\nwhere to hang it. Ünïcode',
        "home-espresso": json.loads(goldframe.load("logs").results["output"][1]),
        "bike-repair": None,
    }

    Path("judges.py").write_text(
        "import goldframe\n\n@goldframe.evaluator\ndef long_enough(output):\n    return output['words'] > 60\n"
    )
    scored = cli("score logs --evaluators judges.py -o run.json")
    assert scored.code in (0, 1), scored.err
    measured = cli("agreement run.json --labels review.csv --json")
    assert measured.code == 0, measured.err
    # The posts have 58, 93 and 87 words, so the judge and the reviewer differ on the third.
    assert [(each["n"], each["confusion"]["counts"]) for each in measured.json["dimensions"]] == [(3, [[1, 1], [0, 1]])]
    assert [each["case_id"] for each in measured.json["disagreements"]] == ["map-reading"]


def test_digits_go_through_the_dimensions_and_a_cases_outputs_share_its_decision(page):
    scores = {"sharp": 4, "apt": 2}
    rows = [{"id": "fox", "prompt": "A fox", "model": model, "output": model * 3, **scores} for model in "ab"]
    goldframe.review(rows, "review.html", scale="1-5", map=["model=model", "score.sharp=sharp", "score.apt=apt"])
    visit(page, "review.html")
    models = [page.locator(".output:visible").inner_text()[0]]
    for key in ("5", "3", "ArrowRight", "1", "2", "1", "d", "n", "4", "k", "Escape", "ArrowRight"):
        page.keyboard.press(key)
    models.append(page.locator(".output:visible").inner_text()[0])
    assert [(row.model, row.scores, row.note, row.decision) for row in read_sheet(downloaded(page)).rows] == [
        (models[0], {"sharp": 5, "apt": 3}, None, "drop"),
        (models[1], {"apt": 2}, "4k", None),
    ]


def test_awkward_ids_and_texts_come_back_from_the_sheet_as_they_were(page):
    texts = ["=1+1", "'=x", "-5", 'a,"b";c', "</script><!--", " 007", "提灯\u2028x", "@a\tb"]
    goldframe.review([{"id": text, "prompt": "A question", "answer": "Old"} for text in texts], "review.html")
    visit(page, "review.html")
    for text in texts:
        page.get_by_label("Corrected reference").fill(text)
        page.keyboard.press("Escape")
        page.keyboard.press("ArrowRight")
    assert read_sheet(downloaded(page)).references == {text: text for text in texts}


def test_another_review_starts_empty_and_an_unchanged_reference_is_not_an_entry(page):
    for question, reviewed in (("Capital of Peru?", "1 of 1 reviewed"), ("Capital of Chile?", "0 of 1 reviewed")):
        goldframe.review([{"id": "a", "prompt": question, "answer": "Lima"}], "review.html")
        visit(page, "review.html").get_by_role("button", name="Copy the current answer").click()
        if "Peru" in question:
            page.get_by_role("button", name="Keep").click()
        assert page.locator("#progress").inner_text() == reviewed


def test_where_the_browser_stores_nothing_the_page_says_so_and_still_gives_the_sheet(page):
    goldframe.review([{"id": "a", "prompt": "A question"}], "review.html")
    page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw new Error('denied') }})")
    visit(page, "review.html").keyboard.press("d")
    assert page.get_by_text("cannot keep your work").is_visible()
    assert read_sheet(downloaded(page)).dropped == {"a"}
