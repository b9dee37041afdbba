"""The HTML report in headless Chromium, which may reach nothing but the file."""

import io
import shutil
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from support import read_json, report, write_json

SCRIPT = "</td><script>window.ran = true</script><img src=x onerror='window.ran = true'>"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "Install Chromium."
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=OFFLINE) as browser:
        yield browser


@pytest.fixture
def requests():
    return []


@pytest.fixture
def open_report(browser, cli, requests):
    """Runs a command with `--html` and opens the page. Every request is answered here, with a picture."""
    picture, complaints = io.BytesIO(), []
    Image.new("RGB", (8, 8)).save(picture, "PNG")

    def answer(route):
        requests.append(route.request)
        route.fulfill(body=picture.getvalue(), content_type="image/png")

    def run(line):
        ran = cli(line, "--html", "page.html")
        assert ran.code in (0, 1), ran.err
        page.goto(Path("page.html").resolve().as_uri())
        return page

    with browser.new_page() as page:
        page.route(lambda url: not url.startswith("file:"), answer)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        yield run
    assert complaints == []


def runs(after, outputs=()):
    """Writes old.json, in which each prompt scores 4, and new.json, whose first results have these other fields."""
    report("old.json", {"small": {prompt: {"quality": 4} for prompt in after}})
    scores = {prompt: None if score is None else {"quality": score} for prompt, score in after.items()}
    document = read_json(report("new.json", {"small": scores}))
    for item, fields in zip(document["items"], outputs, strict=False):
        item["results"]["small"] |= fields
    write_json("new.json", document)
    return "compare old.json new.json"


def prompts(page):
    return page.locator("#cases tbody:visible .case .text:first-child").all_inner_texts()


def test_headings_sort_the_cases(open_report):
    page = open_report(runs({"case 10": 3.5, "case 9": 1, "case 1": 5, "case 2": None}))
    worst_first = prompts(page)
    orders = []
    for heading in ("quality", "quality", "Case", "Status"):
        page.get_by_role("button", name=heading).click()
        orders.append(prompts(page))
    assert orders == [
        ["case 9", "case 10", "case 1", "case 2"],
        ["case 1", "case 10", "case 9", "case 2"],
        ["case 1", "case 2", "case 9", "case 10"],
        worst_first,
    ]


def test_search_reaches_the_outputs_and_reasons_of_cases_not_yet_shown(open_report):
    fields = {"output": {"n": 9007199254740993}, "scores": {"quality": {"score": 5, "explanation": "Crisp ÉDGES."}}}
    page = open_report(runs({"A fox": 5, **{f"case {n}": 3 - n / 100 for n in range(80)}}, [fields]))
    assert len(prompts(page)) == 50
    assert "A fox" not in prompts(page)
    for words, found in (("édges crisp", ["A fox"]), ("9007199254740993", ["A fox"]), ("fox wolf", [])):
        page.get_by_role("searchbox").fill(words)
        assert prompts(page) == found
    page.get_by_role("searchbox").fill("")
    page.get_by_role("button", name="Show more").click()
    assert len(prompts(page)) == 81
    page.get_by_role("combobox").select_option("passed")
    assert prompts(page) == ["A fox"]
    page.locator("summary:visible").click()
    assert page.get_by_text("Crisp ÉDGES.").is_visible()


def test_a_script_in_a_prompt_and_a_javascript_image_address_are_inert(open_report, requests):
    fields = {"image_url": "javascript:window.ran=true", "scores": {"quality": {"score": 1, "explanation": SCRIPT}}}
    page = open_report(runs({SCRIPT: 1, "A fox": 3}, [fields, {"output": SCRIPT}]))
    page.get_by_text("javascript:window.ran=true").click()
    assert prompts(page) == [SCRIPT, "A fox"]
    assert page.evaluate("[window.ran, document.scripts.length, document.images.length, document.links.length]") == [
        None,
        1,
        0,
        0,
    ]
    assert requests == []


def test_images_are_thumbnails_and_an_address_in_an_answer_waits_to_be_asked_for(open_report, requests):
    Image.new("RGB", (512, 512)).save("fox.png")
    outputs = [{"output": "fox.png"}, {"image_url": "https://a.example/1"}, {"output": "https://b.example/2.png"}]
    page = open_report(runs({"local": 1, "remote": 2, "answer": 3}, outputs))

    def widths():
        return page.locator("img:visible").evaluate_all(
            "images => Promise.all(images.map(image => image.decode().then(() => image.naturalWidth)))"
        )

    assert widths() == [256, 8]
    assert [(request.url, request.headers.get("referer") or None) for request in requests] == [
        ("https://a.example/1", None)
    ]
    page.get_by_role("button", name="Load linked images").click()
    assert widths() == [256, 8, 8]


def test_check_opens_with_its_verdict_in_light_and_dark(cli, open_report):
    runs({"A fox": 1, "A kettle": 4})
    cli("dataset from-bench old.json -o golden.json")
    page = open_report("check golden.json new.json")
    assert page.locator("h1").inner_text().startswith("Failed")
    backgrounds = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert backgrounds == ["rgb(246, 246, 244)", "rgb(18, 19, 21)"]
