"""The HTML report and the history page in Chromium."""

import pytest
from PIL import Image

from interop.browser import DESKTOP, PHONE, chromium, is_on_screen, quiet_page, scrolls_sideways, visit
from support import read_json, report, write_json

SCRIPT = "</td><script>window.ran = true</script><img src=x onerror='window.ran = true'>"
screens = pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def requests():
    return []


@pytest.fixture
def open_report(browser, cli, requests):
    """Runs a command with `--html` and opens the page."""

    def run(line, screen=DESKTOP):
        ran = cli(line, "--html", "page.html")
        assert ran.code in (0, 1), ran.err
        page.set_viewport_size(screen)
        return visit(page, "page.html")

    with quiet_page(browser, requests) as page:
        yield run


def runs(after, outputs=(), outputs_before=(), before=4):
    """Writes old.json, in which each prompt scores `before`, and new.json. The first results get the other fields."""
    for path, scores, changes in (
        ("old.json", dict.fromkeys(after, before), outputs_before),
        ("new.json", after, outputs),
    ):
        results = {prompt: None if score is None else {"quality": score} for prompt, score in scores.items()}
        document = read_json(report(path, {"small": results}))
        for item, fields in zip(document["items"], changes, strict=False):
            item["results"]["small"] |= fields
        write_json(path, document)
    return "compare old.json new.json"


def judged(score, reason):
    return {"scores": {"quality": {"score": score, "explanation": reason}}}


def prompts(page):
    return page.locator(".case:visible .name").all_inner_texts()


def image_widths(page):
    return page.locator("img:visible").evaluate_all(
        "images => Promise.all(images.map(image => image.decode().then(() => image.naturalWidth)))"
    )


def test_headings_sort_the_cases(open_report):
    page = open_report(runs({"case 10": 3.5, "case 9": 1, "case 1": 5, "case 2": None}))
    worst_first = prompts(page)
    orders = []
    for heading in ("quality", "quality", "Case", "Status"):
        page.locator(".headings").get_by_role("button", name=heading).click()
        orders.append(prompts(page))
    assert orders == [
        ["case 9", "case 10", "case 1", "case 2"],
        ["case 1", "case 10", "case 9", "case 2"],
        ["case 1", "case 2", "case 9", "case 10"],
        worst_first,
    ]


def test_search_reaches_and_marks_users_text_alone(open_report):
    fields = {"output": {"n": 9007199254740993}, **judged(5, "Crisp ÉDGES (mostly).")}
    page = open_report(runs({"A fox": 5, **{f"case {n}": 3 - n / 100 for n in range(80)}}, [fields]))
    assert "A fox" not in prompts(page)
    for words, marks in (
        ("édges (most", ["ÉDGES", "(most"]),
        ("9007199254740993", ["9007199254740993"]),
        ("fox", ["fox"]),
    ):
        page.get_by_role("searchbox").fill(words)
        assert (prompts(page), page.locator("mark:visible").all_inner_texts()) == (["A fox"], marks)
    for words in ("fox wolf", "war", "failed", "output"):
        page.get_by_role("searchbox").fill(words)
        assert prompts(page) == []
    page.get_by_role("searchbox").fill("")
    page.get_by_role("combobox").select_option("passed")
    assert (prompts(page), page.locator("mark:visible").count()) == (["A fox"], 0)


@screens
def test_show_more_moves_the_focus_to_the_first_new_case_and_the_headings_stay(open_report, screen):
    page = open_report(runs({f"case {n}": n / 100 for n in range(40)}), screen)
    assert len(prompts(page)) == 10
    page.get_by_role("button", name="Show more").click()
    assert (len(prompts(page)), page.locator(":focus .name").inner_text()) == (40, "case 10")
    page.get_by_text("case 35", exact=True).scroll_into_view_if_needed()
    assert is_on_screen(page, page.locator(".headings"))


def test_flips_can_be_filtered(open_report):
    page = open_report(runs({"flipped": 0, "held": 1, "crashed": None}, before=1))
    page.get_by_role("combobox").select_option("flipped")
    assert prompts(page) == ["flipped"]


@screens
def test_the_first_screen_has_a_failing_case_with_its_scores_which_opens_to_its_whole_reason(open_report, screen):
    reason = "The sign is misspelt, and " * 30 + "that is all."
    page = open_report(runs({f"A shop sign, number {n}": 1 + n / 10 for n in range(12)}, [judged(1, reason)]), screen)
    first = page.locator(".case").first
    assert all(is_on_screen(page, first.locator(part)) for part in (".name", ".badge", "summary .score"))
    first.locator("summary").click()
    whole = first.locator(".said .text")
    assert whole.inner_text() == reason
    assert whole.evaluate("text => text.scrollHeight <= text.clientHeight && text.scrollWidth <= text.clientWidth")
    assert not scrolls_sideways(page)


def test_a_word_that_changed_late_in_a_long_output_is_marked(open_report):
    start = "The parcel is on its way. " * 200
    page = open_report(
        runs({"a": 1}, [{"output": start + "It costs 50 euros."}], [{"output": start + "It costs 15 euros."}])
    )
    page.locator("summary").click()
    assert [page.locator(f"{tag}:visible").inner_text().strip() for tag in ("del", "ins")] == ["15", "50"]


def test_a_reason_in_hebrew_reads_from_the_right(open_report):
    page = open_report(runs({"a": 1}, [judged(1, "התשובה שגויה.")], [judged(4, "נכון.")]))
    page.locator("summary").click()
    assert (
        page.locator(".why, .said .text").evaluate_all("all => all.map(e => getComputedStyle(e).direction)")
        == ["rtl"] * 3
    )


def test_a_script_in_a_prompt_and_a_javascript_image_address_are_inert(open_report, requests):
    fields = {"image_url": "javascript:window.ran=true", **judged(1, SCRIPT)}
    page = open_report(runs({SCRIPT: 1, "A fox": 3}, [fields, {"output": SCRIPT}]))
    page.get_by_role("searchbox").fill("ran")
    page.locator("summary").first.click()
    page.get_by_text("javascript:window.ran=true").click()
    assert prompts(page) == [SCRIPT, "A fox"]
    assert page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [None, 1, 0]
    assert requests == []


def test_no_address_in_an_output_is_fetched_until_the_reader_asks(open_report, requests):
    outputs = [
        {"image_url": "https://a.example/1"},
        {"output": {"image_url": "https://b.example/2?secret"}},
        {"output": "https://b.example/3.png"},
    ]
    page = open_report(runs({"image": 1, "object": 2, "answer": 3}, outputs))
    page.locator("summary").nth(1).click()
    assert (image_widths(page), requests) == ([], [])
    page.get_by_role("button", name="Load linked images from a.example and b.example").click()
    assert image_widths(page) == [8, 8, 8]
    assert [request.headers.get("referer") or None for request in requests] == [None] * 3
    assert page.get_by_alt_text("not available").count() == 0


@screens
def test_local_copies_of_images_are_embedded_and_enlarge_together(open_report, requests, screen):
    outputs = []
    for name in ("new.png", "old.png"):
        Image.new("RGB", (512, 512)).save(name)
        outputs.append([{"image_url": "https://expired.example/1.png", "image_local": name}])
    page = open_report(runs({"A fox": 1}, *outputs), screen)
    page.locator("summary").click()
    assert (image_widths(page), requests) == ([400, 400], [])
    left, right = (image.bounding_box() for image in page.locator("img").all())
    assert (left["y"], left["width"]) == (right["y"], right["width"])
    assert left["width"] > 150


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


@screens
def test_a_history_opens_with_its_change(open_report, screen):
    for run in range(12):
        report(f"runs/{run}.json", {"small": {f"{SCRIPT} {n}": {"quality": 5 if run < 7 else 1} for n in range(20)}})
    page = open_report("history runs", screen)
    assert is_on_screen(page, page.locator("td", has_text="runs/7.json").first)
    assert (page.locator(".step").count(), page.evaluate("window.ran"), scrolls_sideways(page)) == (1, None, False)
