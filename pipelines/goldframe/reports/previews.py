"""What a page shows of an input or output: its text, and a small embedded copy where it is an image."""

import base64
import io
import re
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import indent
from typing import Any

from goldframe.io import jsontext
from goldframe.model.identity import lone_text

MAX_TEXT = 2000

_IMAGE_KEYS = ("image_local", "image_url")
_MAX_INLINE = 4000
_WEB = re.compile(r"https?://[^\s/]\S{0,2000}", re.IGNORECASE)
_IMAGE_NAME = re.compile(r"[^\n\0]{1,2000}\.(png|jpe?g|gif|webp|avif)(\?\S{0,2000})?", re.IGNORECASE)


@dataclass(frozen=True)
class Preview:
    """How a page shows an input or an output.

    ``image`` is embedded in the page. ``link`` is the address of one that loads only when the reader asks.

    A model can be talked into answering with an address that carries a secret to its host, so no page fetches one
    by itself.
    """

    text: str = ""
    image: str | None = None
    link: str | None = None

    def __bool__(self) -> bool:
        return bool(self.text or self.image or self.link)


def clipped(text: str, limit: int = MAX_TEXT) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… ({len(text) - limit:,} more characters)"


def as_text(value: Any) -> str:
    """Text as it is, and anything else as indented JSON."""
    text = "" if value is None else value if isinstance(value, str) else jsontext.pretty(value).decode().rstrip()
    return clipped(text, 40) if text.startswith("data:image/") else text


def readable(value: Any) -> str:
    """Fields, lists and chat messages set out for someone who does not read JSON."""
    if (text := lone_text(value)) is not None:
        return as_text(text)
    if isinstance(value, dict) and value.keys() == {"role", "content"}:
        return f"{value['role']}: {readable(value['content'])}"
    if value and isinstance(value, dict):
        fields = ((key, readable(field).rstrip()) for key, field in value.items())
        return "\n".join(
            f"{key}:\n{indent(text, '    ')}" if "\n" in text else f"{key}: {text}" for key, text in fields
        )
    return "\n".join(map(readable, value)) if value and isinstance(value, list) else as_text(value)


class Previews:
    """Makes the previews of one page, which embeds at most ``limit`` images, each within ``pixels`` square.

    A page gets passed around, so an output must not be able to pull in any picture on the machine. Image files are
    taken only from under the working folder, the folders of the files in ``sources`` and evaly's cache.
    """

    def __init__(self, sources: Iterable[str], *, limit: int, pixels: int) -> None:
        beside = (folder.resolve() for folder in dict.fromkeys(Path(source).parent for source in sources))
        cache = Path("~/.evalytic/cache").expanduser().resolve()
        self._folders = list(dict.fromkeys([Path.cwd().resolve(), *beside, cache]))
        self._limit, self._pixels = limit, pixels
        self._thumbnails: dict[str, str | None] = {}

    def of(self, value: Any, spelt: Callable[[Any], str] = as_text) -> Preview:
        """Makes the preview of a value. ``spelt`` turns what is not a picture into text."""
        if isinstance(value, str) and (value.startswith("data:image/") or _IMAGE_NAME.fullmatch(value)):
            picture = self._picture([value])
            return picture if picture.image else replace(picture, text=as_text(value))
        if isinstance(value, dict):
            addresses = [address for key in _IMAGE_KEYS if isinstance(address := value.get(key), str)]
            if picture := self._picture(addresses):
                rest = {key: field for key, field in value.items() if key not in _IMAGE_KEYS}
                return replace(picture, text=spelt(rest or None))
        return Preview(spelt(value))

    def _picture(self, addresses: list[str]) -> Preview:
        for address in addresses:
            if _WEB.fullmatch(address):
                return Preview(link=address)
            if image := self._embedded(address):
                return Preview(image=image)
        return Preview()

    def _embedded(self, address: str) -> str | None:
        if address.startswith("data:image/") and len(address) <= _MAX_INLINE:
            return address
        if address not in self._thumbnails and sum(map(bool, self._thumbnails.values())) < self._limit:
            self._thumbnails[address] = self._thumbnail(address)
        return self._thumbnails.get(address)

    def _thumbnail(self, address: str) -> str | None:
        """A small copy of a ``data:`` image or of an image file; None where it is neither."""
        from PIL import Image

        small = io.BytesIO()
        too_large = (Image.DecompressionBombError, Image.DecompressionBombWarning)
        try:
            with (
                warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
                Image.open(self._opened(address), formats=["PNG", "JPEG", "GIF", "WEBP", "AVIF"]) as image,
            ):
                image.thumbnail((self._pixels, self._pixels))
                image.convert("RGBA").save(small, "WEBP", method=0)
        except (OSError, ValueError, SyntaxError, RuntimeError, *too_large):
            return None
        return "data:image/webp;base64," + base64.b64encode(small.getvalue()).decode()

    def _opened(self, address: str) -> io.BytesIO | Path:
        if address.startswith("data:"):
            return io.BytesIO(base64.b64decode(address.partition(",")[2]))
        for folder in self._folders:
            path = (folder / address).resolve()
            if path.is_relative_to(folder) and path.is_file():
                return path
        raise FileNotFoundError(address)
