"""Headless Chromium, which may reach nothing but local files."""

import io
import shutil
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
_OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"),
]


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "Install Chromium."
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=_OFFLINE) as browser:
        yield browser


@contextmanager
def quiet_page(browser, requests, **options):
    """A page that must log nothing. Its requests go into `requests`, and are answered here with a picture."""
    picture, complaints = io.BytesIO(), []
    Image.new("RGB", (8, 8)).save(picture, "PNG")

    def answer(route):
        requests.append(route.request)
        route.fulfill(body=picture.getvalue(), content_type="image/png")

    with browser.new_page(**options) as page:
        page.set_default_timeout(10_000)
        page.route(lambda url: url.startswith("http"), answer)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        yield page
    assert complaints == []


def visit(page, path):
    page.goto(Path(path).resolve().as_uri())
    return page


def is_on_screen(page, locator):
    box, screen = locator.bounding_box(), page.viewport_size
    return 0 <= box["x"] <= screen["width"] - box["width"] and 0 <= box["y"] <= screen["height"] - box["height"]


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
