"""What the page shows of an output: a thumbnail where it is an image, and a bounded amount of text."""

import base64
import io
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from goldframe.io import jsontext

MAX_TEXT = 2000
MAX_THUMBNAILS = 200

_THUMBNAIL_PIXELS = (256, 256)
_MAX_INLINE = 4000
_WEB = re.compile(r"https?://[^\s/]\S{0,2000}", re.IGNORECASE)
_IMAGE_NAME = re.compile(r"[^\n\0]{1,2000}\.(png|jpe?g|gif|webp|avif)(\?\S{0,2000})?", re.IGNORECASE)


@dataclass(frozen=True)
class Preview:
    """``image`` loads with the page. ``offered`` is an address that loads only when the reader asks."""

    text: str = ""
    image: str | None = None
    offered: str | None = None

    @property
    def shows(self) -> bool:
        return bool(self.text or self.image)


def clipped(text: str, limit: int = MAX_TEXT) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… ({len(text) - limit:,} more characters)"


class Previews:
    """Makes the previews of one page, which embeds only so many images."""

    def __init__(self) -> None:
        self._thumbnails: dict[str, str | None] = {}

    def of(self, output: Any) -> Preview:
        if isinstance(output, dict) and isinstance(address := output.get("image_url"), str):
            image = address if _WEB.fullmatch(address) else self._embedded(address)
            rest = {key: value for key, value in output.items() if key != "image_url"}
            return Preview(_text(rest or None), image) if image else Preview(_text(output if rest else address))
        if isinstance(output, str) and (output.startswith("data:image/") or _IMAGE_NAME.fullmatch(output)):
            # A language model can be talked into answering with an address that carries a secret to its host.
            if _WEB.fullmatch(output):
                return Preview(output, offered=output)
            if image := self._embedded(output):
                return Preview(image=image)
        return Preview(_text(output))

    def _embedded(self, address: str) -> str | None:
        if address.startswith("data:image/") and len(address) <= _MAX_INLINE:
            return address
        if address not in self._thumbnails and len(self._thumbnails) < MAX_THUMBNAILS:
            self._thumbnails[address] = _thumbnail(address)
        return self._thumbnails.get(address)


def _text(output: Any) -> str:
    if output is None:
        return ""
    text = output if isinstance(output, str) else jsontext.pretty(output).decode().rstrip()
    return clipped(text, 40 if text.startswith("data:image/") else MAX_TEXT)


def _thumbnail(address: str) -> str | None:
    """A small copy of a ``data:`` image or of an image file; None where it is neither."""
    from PIL import Image

    small = io.BytesIO()
    try:
        with (
            warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
            Image.open(_opened(address), formats=["PNG", "JPEG", "GIF", "WEBP", "AVIF"]) as image,
        ):
            image.thumbnail(_THUMBNAIL_PIXELS)
            image.convert("RGBA").save(small, "WEBP", method=0)
    except (
        OSError,
        ValueError,
        SyntaxError,
        RuntimeError,
        Image.DecompressionBombError,
        Image.DecompressionBombWarning,
    ):
        return None
    return "data:image/webp;base64," + base64.b64encode(small.getvalue()).decode()


def _opened(address: str) -> io.BytesIO | Path:
    if address.startswith("data:"):
        return io.BytesIO(base64.b64decode(address.partition(",")[2]))
    path = Path(address).resolve()
    # A page gets passed around, so an output must not be able to pull in a picture from elsewhere on the machine.
    if not (path.is_relative_to(Path.cwd().resolve()) and path.is_file()):
        raise FileNotFoundError(address)
    return path
