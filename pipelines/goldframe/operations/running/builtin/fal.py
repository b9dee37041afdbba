"""Calls fal's image models through its own SDK."""

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from goldframe.errors import TargetError
from goldframe.operations.running.builtin.service import Service
from goldframe.operations.running.calls import CallError
from goldframe.operations.running.pacing import FinalError

if TYPE_CHECKING:
    import httpx

KEY_VARIABLE = "FAL_KEY"

# evaly's short names.
ENDPOINTS = {
    "bria-edit": "fal-ai/bria/fibo-edit/edit",
    "bria-fibo": "bria/fibo/generate",
    "firered-edit": "fal-ai/firered-image-edit",
    "flux-2-dev": "fal-ai/flux-2",
    "flux-2-flex": "fal-ai/flux-2-flex",
    "flux-2-kontext-max": "fal-ai/flux-2/kontext/max",
    "flux-2-max": "fal-ai/flux-2-max",
    "flux-2-pro": "fal-ai/flux-2-pro",
    "flux-dev": "fal-ai/flux/dev",
    "flux-dev-i2i": "fal-ai/flux/dev/image-to-image",
    "flux-kontext": "fal-ai/flux-pro/kontext",
    "flux-pro": "fal-ai/flux-pro/v1.1",
    "flux-schnell": "fal-ai/flux/schnell",
    "glm-image": "fal-ai/glm-image",
    "gpt-image-1": "fal-ai/gpt-image-1/text-to-image",
    "gpt-image-1-mini": "fal-ai/gpt-image-1-mini",
    "gpt-image-1.5": "fal-ai/gpt-image-1.5",
    "grok-imagine": "xai/grok-imagine-image",
    "hidream": "fal-ai/hidream-i1-full",
    "hunyuan-3": "fal-ai/hunyuan-image/v3/text-to-image",
    "ideogram-v3": "fal-ai/ideogram/v3",
    "imagen-3": "fal-ai/imagen3",
    "imagen-4": "fal-ai/imagen4/preview",
    "imagen-4-fast": "fal-ai/imagen4/preview/fast",
    "imagen-4-ultra": "fal-ai/imagen4/preview/ultra",
    "imagineart": "imagineart/imagineart-1.5-preview/text-to-image",
    "luma-photon": "fal-ai/luma-photon",
    "nano-banana": "fal-ai/nano-banana",
    "nano-banana-2": "fal-ai/nano-banana-2",
    "nano-banana-pro": "fal-ai/nano-banana-pro",
    "qwen-image": "fal-ai/qwen-image",
    "qwen-image-2": "fal-ai/qwen-image-2/text-to-image",
    "recraft-v3": "fal-ai/recraft/v3/text-to-image",
    "recraft-v4": "fal-ai/recraft/v4/text-to-image",
    "recraft-v4-pro": "fal-ai/recraft/v4/pro/text-to-image",
    "reve": "fal-ai/reve/text-to-image",
    "reve-edit": "fal-ai/reve/edit",
    "sd3": "fal-ai/stable-diffusion-v3-medium",
    "sd35-large": "fal-ai/stable-diffusion-v35-large",
    "sdxl": "fal-ai/fast-sdxl",
    "seedream": "fal-ai/bytedance/seedream/v5/lite/text-to-image",
    "seedream-edit": "fal-ai/bytedance/seedream/v5/lite/edit",
    "seedream-v4": "fal-ai/bytedance/seedream/v4/text-to-image",
    "seedream-v4.5": "fal-ai/bytedance/seedream/v4.5/text-to-image",
    "wan-2.6": "wan/v2.6/text-to-image",
    "z-image-turbo": "fal-ai/z-image/turbo",
}

_ENDPOINT = re.compile(r"fal-ai(/\w[\w.-]*)+", re.ASCII)
_EDITS = re.compile(r"image-to-image|kontext|edit$")
_TAKES_A_LIST = re.compile(r"(seedream|nano-banana|flux-2|gpt-image|firered).*edit$")
# fal refuses a shorter limit on the wait in its queue.
_SHORTEST_START_SECONDS = 2


def endpoint_of(name: str) -> str | None:
    """The endpoint of an image model that is given by a short name or by its endpoint."""
    return ENDPOINTS.get(name) or (name if _ENDPOINT.fullmatch(name) or name in ENDPOINTS.values() else None)


def check_fit(name: str, has_image: bool) -> None:
    """Refuses an input that one of the known models would ignore half of, or could not take."""
    endpoint = endpoint_of(name) or ""
    if endpoint in ENDPOINTS.values() and has_image != bool(_EDITS.search(endpoint)):
        wanted = "takes no input image. Use a model that edits, such as flux-kontext"
        raise FinalError(f"{name} {wanted if has_image else 'edits an image, and the input has no image_url'}")


class FalClient:
    """One image model. Threads may share one."""

    def __init__(self, name: str, key: str, host: str, timeout: float, redact: Callable[[str], str]) -> None:
        import fal_client

        if (used := urlsplit(fal_client.client.RUN_URL_FORMAT).netloc) != host:
            raise TargetError(
                f"fal's client would call {used}, and not {host}. Set FAL_RUN_HOST before the process starts."
            )
        self._endpoint, self._timeout = str(endpoint_of(name)), timeout
        self._service = Service(name, host, KEY_VARIABLE, redact)
        self._client = fal_client.SyncClient(key=key)
        # The SDK would retry a 429 ten times without reading Retry-After, and has no setting against that.
        self._client._client.event_hooks["response"].append(self._raise_for_status)

    def close(self) -> None:
        self._client._client.close()

    def generate(self, prompt: str, image: str | None, settings: Mapping[str, Any]) -> str:
        """The address of the image that the model made."""
        import httpx

        arguments = {**settings, "prompt": prompt}
        if image is not None:
            arguments |= {"image_urls": [image]} if _TAKES_A_LIST.search(self._endpoint) else {"image_url": image}
        try:
            # With a start timeout, the SDK does not pay again for a call that timed out.
            start_timeout = max(self._timeout, _SHORTEST_START_SECONDS)
            reply = self._client.run(self._endpoint, arguments, timeout=self._timeout, start_timeout=start_timeout)
        except httpx.ReadTimeout:
            raise CallError(f"no answer within {self._timeout:g} s") from None
        except httpx.HTTPError as error:
            # The SDK has tried a failed connection ten times already.
            failure = self._service.disconnection(error, was_connected=False)
            raise (FinalError if self._service.has_answered else TargetError)(str(failure)) from None
        except ValueError:
            raise CallError(f"The reply of {self._service.host} is not JSON.") from None
        self._service.has_answered = True
        match reply:
            case {"images": [{"url": str(url)}, *_]} | {"image": {"url": str(url)}}:
                return url
        raise FinalError(f"{self._service.name} gave no image: {self._service.quoted(str(reply))}.")

    def _raise_for_status(self, response: "httpx.Response") -> None:
        if not response.is_success:
            response.read()
            raise self._service.refusal(response.status_code, response.headers, response.text)
