"""Renders the templates in ``page/`` as self-contained web pages."""

import base64
import functools
import hashlib
from pathlib import Path

import jinja2
from markupsafe import Markup

from goldframe.io.text import printable
from goldframe.reports import phrases
from goldframe.reports.previews import clipped

_FOLDER = Path(__file__).with_name("page")


def render(page: str, **values: object) -> str:
    """Fills ``PAGE.html``, with the shared style and script and the page's own inside it."""
    style, script = _joined("shared.css", f"{page}.css"), _joined("shared.js", f"{page}.js")
    # Only this style and script can run, so even a fault in escaping could not make users' text act.
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "img-src data: https: http:; base-uri 'none'; form-action 'none'"
    )
    return _environment().get_template(f"{page}.html").render(style=style, script=script, policy=policy, **values)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(clipped=clipped, printable=printable, thousands="{:,}".format)
    environment.globals["phrases"] = phrases
    return environment


def _joined(*names: str) -> Markup:
    paths = [_FOLDER / name for name in names]
    return Markup("\n".join(path.read_text(encoding="utf-8") for path in paths if path.exists()))


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
