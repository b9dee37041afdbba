"""Calls a chat model through OpenAI's SDK, at any endpoint that speaks its protocol."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from goldframe.errors import SourceError
from goldframe.io import jsontext
from goldframe.operations.running.builtin.providers import Endpoint
from goldframe.operations.running.builtin.service import Service
from goldframe.operations.running.calls import CallError
from goldframe.operations.running.pacing import FinalError
from goldframe.operations.running.targets import cost_in, count_in

Message = dict[str, Any]


class _Message(msgspec.Struct):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    tool_calls: list[Any] | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: Any = None
    completion_tokens: Any = None
    cost: Any = None  # OpenRouter's, in dollars.


class _Completion(msgspec.Struct):
    choices: list[_Choice]
    usage: _Usage | None = None


@dataclass(frozen=True)
class ChatAnswer:
    """What a model said. Where it declined, ``text`` holds its words for that."""

    text: str
    is_refusal: bool
    tool_calls: list[Any]
    cost_usd: float | None
    input_tokens: int | None
    output_tokens: int | None


class ChatClient:
    """One model at one endpoint. Threads may share one. Each ``ask`` is one try, since the run's pacer retries."""

    def __init__(self, endpoint: Endpoint, timeout: float, redact: Callable[[str], str]) -> None:
        import openai

        self._endpoint, self._timeout = endpoint, timeout
        self._service = Service(endpoint.name, endpoint.host, endpoint.key_variable, redact)
        self._unsupported: set[str] = set()
        # The SDK adds these from OpenAI's variables, wherever the request goes.
        custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
        ambient = (
            [] if endpoint.key_variable == "OPENAI_API_KEY" else ["OpenAI-Organization", "OpenAI-Project", *custom]
        )
        self._headers: dict[str, Any] = dict.fromkeys(filter(None, ambient), openai.omit)
        self._headers["Authorization"] = f"{endpoint.scheme} {endpoint.key}" if endpoint.key else openai.omit
        self._client = openai.OpenAI(
            base_url=endpoint.url,
            api_key="unused",
            timeout=timeout,
            max_retries=0,
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def close(self) -> None:
        self._client.close()

    def ask(
        self, messages: Sequence[Message], settings: Mapping[str, Any], wishes: Mapping[str, Any] | None = None
    ) -> ChatAnswer:
        """Sends one request. ``wishes`` are settings that are dropped for good if the server rejects them by name."""
        import openai

        wished = {key: value for key, value in (wishes or {}).items() if key not in self._unsupported}
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self._endpoint.model,
                messages=[],
                extra_body={**wished, **settings, "messages": messages},
                extra_headers=self._headers,
            )
        except openai.APIStatusError as error:
            body = error.response.text
            if error.status_code in (400, 422) and (rejected := [key for key in wished if key in body]):
                self._unsupported.update(rejected)
                return self.ask(messages, settings, wishes)
            raise self._service.refusal(error.status_code, error.response.headers, body) from None
        except openai.APIConnectionError as error:
            cause = error.__cause__ or error
            was_connected = not type(cause).__name__.startswith(("Connect", "Proxy"))
            if was_connected and isinstance(error, openai.APITimeoutError):
                raise CallError(f"no answer within {self._timeout:g} s") from None
            raise self._service.disconnection(cause, was_connected=was_connected) from None
        return self._answer(response.content)

    def _answer(self, body: bytes) -> ChatAnswer:
        try:
            completion: _Completion = jsontext.decode(body, "The reply", _Completion)
            choice, usage = completion.choices[0], completion.usage or _Usage()
        except (SourceError, IndexError):
            found = self._service.quoted(body.decode(errors="replace"))
            raise CallError(f"The reply of {self._endpoint.host} is no chat completion: {found}.") from None
        self._service.has_answered = True
        message = choice.message
        text = message.content
        if isinstance(text, list):
            text = "".join(str(part.get("text", "")) for part in text if part.get("type") == "text")
        if not (text or message.refusal or message.tool_calls) and (text is None or choice.finish_reason != "stop"):
            raise FinalError(f"{self._endpoint.name} gave no text; it stopped for the reason '{choice.finish_reason}'.")
        return ChatAnswer(
            text or message.refusal or "",
            bool(message.refusal) or choice.finish_reason == "content_filter",
            message.tool_calls or [],
            cost_in(usage.cost),
            count_in(usage.prompt_tokens),
            count_in(usage.completion_tokens),
        )
