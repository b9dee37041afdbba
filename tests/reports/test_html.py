import base64
import io
from html.parser import HTMLParser
from pathlib import Path

import pytest
from PIL import Image

from goldframe.reports.model import CaseRow, Dimension
from reports.builders import REPORT, saying, written


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def all(self, wanted):
        return [attributes for tag, attributes in self.elements if tag == wanted]


def showing(*outputs):
    return Page(written("html", cases=[CaseRow("case", "passed", output=output) for output in outputs]))


def picture(path=None, size=(1024, 512)):
    data = io.BytesIO()
    Image.effect_noise(size, 50).save(path or data, "PNG")
    return "data:image/png;base64," + base64.b64encode(data.getvalue()).decode()


def test_text_adds_no_element_or_attribute():
    def shape(text):
        page = Page(written("html", saying(text)))
        assert text in page.text
        return [(tag, list(attributes)) for tag, attributes in page.elements if tag not in ("ins", "del")]

    assert shape("""</title></script>"'><b x=1>{{ 1 }}<!--""") == shape("plain")


def test_big_integers_are_exact_and_long_text_is_cut():
    text = showing({"n": 9007199254740993}, "x" * 1_000_000).text
    assert '"n": 9007199254740993' in text
    assert "x… (998,000 more characters)" in text


def test_only_the_worst_cases_are_on_the_page():
    page = Page(written("html", cases=[CaseRow(f"case-{number}", "failed") for number in range(100_000)]))
    assert sum("data-status" in body for body in page.all("details")) == 1000
    assert "The worst 1,000 are here, and 99,000 are left out." in page.text


def test_intervals_are_drawn_on_one_axis_about_zero():
    page = Page(written("html"))
    drawn = [(line["x1"], line["x2"]) for line in page.all("line") if line["class"] == "interval"]
    assert drawn == [("8.0%", "39.5%"), ("39.5%", "71.0%")]


def test_a_dimension_of_another_magnitude_does_not_flatten_the_rest():
    latency = Dimension("latency", "passed", 3, 900.0, 1000.0, -100.0, (-400.0, 200.0))
    page = Page(written("html", dimensions=[REPORT.dimensions[0], latency]))
    assert [line["x1"] for line in page.all("line") if line["class"] == "interval"] == ["8.0%", "8.0%"]
    assert "own scale" in page.text


def test_local_and_inline_images_become_small_embedded_copies():
    inline = picture()
    picture("fox.png")
    images = showing("fox.png", {"image_url": "fox.png"}, inline).all("img")
    sizes = [Image.open(io.BytesIO(base64.b64decode(image["src"].partition(",")[2]))).size for image in images]
    assert sizes == [(400, 200)] * 3


def test_a_picture_outside_the_working_folder_is_not_embedded(tmp_path, monkeypatch):
    picture("private.png", (8, 8))
    Path("work").mkdir()
    Path("work/link.png").symlink_to(tmp_path / "private.png")
    monkeypatch.chdir("work")
    assert showing("../private.png", str(tmp_path / "private.png"), {"image_url": "link.png"}).all("img") == []


@pytest.mark.parametrize("address", ["javascript:alert(1)", "missing.png", "notes.png", "data:text/html,x", "a\0.png"])
def test_what_is_no_image_is_shown_as_text(address):
    Path("notes.png").write_text("not a picture")
    page = showing({"image_url": address})
    assert page.all("img") == []
    assert address.replace("\0", r"\u0000") in page.text


def test_no_address_in_an_output_is_loaded_unasked():
    images = showing({"image_url": "https://example.com/a"}, "https://example.com/secret.png").all("img")
    assert [image.get("src") for image in images] == [None, None]


def test_a_tiny_slice_does_not_stretch_the_axis():
    large = Dimension("quality", "failed", 40, 3.5, 4.0, -0.5, (-0.8, -0.2), slice="billing")
    tiny = Dimension("quality", "passed", 2, 3.9, 4.0, -0.1, (-12.8, 12.6), slice="legal")
    page = Page(written("html", dimensions=[large, tiny]))
    drawn = [(line["x1"], line["x2"]) for line in page.all("line") if line["class"] == "interval"]
    assert drawn == [("8.0%", "39.5%"), ("2.0%", "98.0%")]


def test_an_image_is_found_beside_the_run_that_names_it(tmp_path, monkeypatch):
    for folder in ("runs", "work"):
        Path(folder).mkdir()
    picture("runs/fox.png", (8, 8))
    Path("runs/run.json").touch()
    monkeypatch.chdir("work")
    case = CaseRow("fox", "failed", output={"image_url": "https://example.com/1", "image_local": "fox.png"})
    (image,) = Page(written("html", cases=[case], sources=["../runs/run.json"])).all("img")
    assert (image["src"][:15], image["alt"]) == ("data:image/webp", "Output image")
