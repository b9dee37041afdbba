"""Turns an image's address or path into a ``data:`` URL, so that a service is sent the bytes."""

import base64
import io
import os
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from goldframe.io.text import shortened
from goldframe.operations.running.calls import CallError
from goldframe.operations.running.pacing import FinalError

if TYPE_CHECKING:
    import httpx

MAX_IMAGE_BYTES = 32 << 20

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
_RECENT_IMAGES = 16


class Pictures:
    """Reads images from the web, and from files in ``folders``. Threads may share one."""

    def __init__(self, folders: Sequence[Path], timeout: float) -> None:
        self._folders = [Path(os.path.realpath(folder)) for folder in folders]
        self._timeout = timeout
        # Every dimension is judged on the same image.
        self._downloaded: Callable[[str], str] = lru_cache(_RECENT_IMAGES)(self._download)

    def of_output(self, image: str) -> str:
        """The bytes of an image that a target made. Its address may be signed, and goes no further."""
        return self._downloaded(image) if is_on_the_web(image) else self.of_input(image)

    def of_input(self, image: str) -> str:
        """A dataset's image. An address is passed on as it is, so a dataset never makes this process fetch one."""
        return image if is_on_the_web(image) or image.startswith("data:") else self._from_file(image)

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()

    @cached_property
    def _client(self) -> "httpx.Client":
        import httpx

        return httpx.Client(timeout=self._timeout, follow_redirects=True)

    def _from_file(self, name: str) -> str:
        for folder in self._folders:
            try:
                path = Path(os.path.realpath(folder / name))
                if any(map(path.is_relative_to, self._folders)) and path.is_file():
                    with path.open("rb") as file:
                        return _data_url(file.read(MAX_IMAGE_BYTES + 1), name)
            except (OSError, ValueError):
                continue
        raise FinalError(f"the image {shortened(name, 100)} is no readable file in the dataset's or project's folder")

    def _download(self, url: str) -> str:
        import httpx

        data, place = bytearray(), "the image"
        try:
            place = f"the image at {urlsplit(url).hostname}"
            with self._client.stream("GET", url) as response:
                if not response.is_success:
                    failure = CallError if response.status_code >= 500 or response.status_code == 429 else FinalError
                    raise failure(f"{place} cannot be fetched: the server answered {response.status_code}")
                for chunk in response.iter_bytes():
                    data += chunk
                    if len(data) > MAX_IMAGE_BYTES:
                        break
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            raise CallError(f"{place} cannot be fetched: {type(error).__name__}") from None
        return _data_url(bytes(data), place)


def is_on_the_web(image: str) -> bool:
    return image.lower().startswith(("http://", "https://"))


def _data_url(data: bytes, place: str) -> str:
    """Only what opens as an image is sent, whatever file or page a name points to."""
    from PIL import Image

    if len(data) > MAX_IMAGE_BYTES:
        raise FinalError(f"{place} is larger than the limit of {MAX_IMAGE_BYTES >> 20} MiB")
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            kind = "jpeg" if image.format == "MPO" else str(image.format).lower()
    except (OSError, Image.DecompressionBombError):
        raise FinalError(f"{place} is no PNG, JPEG, WebP or GIF image") from None
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
