"""Decides what a provider's failure means: try again, give up this call, or stop the run."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from goldframe.errors import TargetError
from goldframe.io.text import shortened
from goldframe.operations.running.calls import CallError
from goldframe.operations.running.pacing import BusyError, FinalError, UnreachableError, retry_after_seconds

_PASSING_STATUSES = (408, 409, 425, 429)
# Gemini refuses a key with 400, and OpenAI reports an empty account with 429.
_BAD_KEY = re.compile(r"API_KEY_INVALID|valid API key", re.IGNORECASE)
_NO_CREDIT = "insufficient_quota"


@dataclass
class Service:
    """One model on one server. A failure before any answer more likely lies in the settings than in the case."""

    name: str
    host: str
    key_variable: str
    redact: Callable[[str], str]
    has_answered: bool = False

    def refusal(self, status: int, headers: Mapping[str, str], body: str) -> CallError | TargetError:
        """The error for an HTTP status that is no success."""
        said = f"{self.host} answered {status} for {self.name}: {self.quoted(_message_in(body))}."
        is_new = not self.has_answered
        if status == 401 or (status == 403 and is_new) or (status == 400 and _BAD_KEY.search(body)):
            return TargetError(f"{said} Check the key in {self.key_variable}.")
        if status == 402 or (status == 429 and _NO_CREDIT in body):
            return TargetError(f"{said} Add credit to the account, and run again.")
        if is_new and (status < 400 or status in (404, 405)):
            return TargetError(f"{said} Check the model's name and the server's address.")
        if status < 500 and status not in _PASSING_STATUSES:
            return FinalError(said)
        pause = retry_after_seconds(headers.get("retry-after"))
        return CallError(said) if pause is None else BusyError(said, pause)

    def disconnection(self, error: BaseException, *, was_connected: bool) -> CallError:
        """The error for a call that got no whole answer."""
        cause = self.quoted(str(error) or type(error).__name__)
        if was_connected or self.has_answered:
            return CallError(f"The connection to {self.host} failed for {self.name}: {cause}.")
        return UnreachableError(f"Cannot reach {self.host} for {self.name}: {cause}. Check that the server is up.")

    def quoted(self, text: str) -> str:
        """A server's words on one line. They may repeat the key that it was sent."""
        return shortened(" ".join(self.redact(text).split()), 300).rstrip(".")


def _message_in(body: str) -> str:
    """The sentence in an error's JSON, where OpenAI, Gemini and fal put it; else the whole body."""
    found: object = body
    with suppress(msgspec.DecodeError, RecursionError):
        found = msgspec.json.decode(body)
    while isinstance(found, dict | list) and found:
        inner = found[0] if isinstance(found, list) else found.get("error") or found.get("detail")
        found = inner or (found.get("message") or found.get("msg") if isinstance(found, dict) else None)
    return found if isinstance(found, str) and found else body or "no reason given"
