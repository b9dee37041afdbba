"""Turns a case's input into what a built-in model is sent, through the user's template if there is one."""

import re
from pathlib import Path
from typing import Any

from goldframe.errors import SourceError
from goldframe.io import files, jsontext
from goldframe.model.identity import LONE_TEXT_KEYS, lone_text
from goldframe.operations.running.builtin.chat import Message
from goldframe.operations.running.pacing import FinalError

_FORMAT_FIELD = re.compile(r"\{(\w+)\}")
_SHAREGPT_ROLES = {"human": "user", "gpt": "assistant"}
_CHAT_KEYS = ("messages", "conversations", "conversation", "turns")
_IMAGE_KEYS = ("image_url", "image")


class PromptTemplate:
    """A Jinja template over the fields of an input. One that uses none of them is a system prompt."""

    def __init__(self, path: Path) -> None:
        from jinja2 import StrictUndefined, TemplateSyntaxError, meta
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        self._path = path
        self.source = files.as_text(files.read_bytes(path), str(path)).replace("\r\n", "\n")
        jinja = ImmutableSandboxedEnvironment(undefined=StrictUndefined, finalize=as_text)
        try:
            self._template = jinja.from_string(self.source)
            self.is_system_prompt = not meta.find_undeclared_variables(jinja.parse(self.source))
        except TemplateSyntaxError as error:
            raise SourceError(f"{path}, line {error.lineno}: {error.message}. The template is Jinja.") from None

    def render(self, input: Any) -> str:
        text = lone_text(input)
        fields = input if isinstance(input, dict) else {}
        offered = {"input": input, **fields} if text is None else dict.fromkeys(LONE_TEXT_KEYS, text)
        for name in _FORMAT_FIELD.findall(self.source) if self.is_system_prompt else ():
            if name in offered:
                raise FinalError(f"{self._path} holds {{{name}}}, which is not filled in. Write it as {{{{ {name} }}}}")
        try:
            return self._template.render(offered)
        except Exception as error:
            raise FinalError(f"{self._path} cannot be filled in: {error}. The input has {', '.join(offered)}") from None


def chat_messages(input: Any, template: PromptTemplate | None) -> list[Message]:
    """A chat is sent as it is, a lone text as the user's message, and other inputs with a line for each field."""
    if template and not template.is_system_prompt:
        return [_user_message(template.render(input), input)]
    system = [{"role": "system", "content": template.render(input)}] if template else []
    if (chat := _as_chat(input)) is not None:
        return system + chat
    fields = dict(input) if isinstance(input, dict) else None
    for key in _CHAT_KEYS:
        if fields and (chat := _as_chat(fields.get(key))) is not None:
            del fields[key]
            return system + ([{"role": "system", "content": described(fields)}] if fields else []) + chat
    if fields and (image := _image_key(fields)):
        del fields[image]
    return [*system, _user_message(described(input if fields is None else fields), input)]


def image_prompt(input: Any, template: PromptTemplate | None) -> str:
    """The text for an image model, which has no system prompt: such a template comes before the text."""
    if template and not template.is_system_prompt:
        return template.render(input)
    fields = (
        {key: value for key, value in input.items() if key not in _IMAGE_KEYS} if isinstance(input, dict) else input
    )
    return "\n\n".join([*([template.render(input)] if template else []), described(fields)])


def input_image(input: Any) -> str | None:
    """The address or path of the image that belongs to an input."""
    key = _image_key(input) if isinstance(input, dict) else None
    return str(input[key]) if key else None


def described(input: Any) -> str:
    """The whole of an input as text."""
    if not isinstance(input, dict):
        return as_text(input)
    if len(input) == 1:
        return as_text(*input.values())
    return "\n".join(f"{key}: {as_text(value)}" for key, value in input.items() if value is not None)


def as_text(value: Any) -> str:
    """Text as it is, and any other value as JSON."""
    from jinja2 import Undefined

    return str(value) if isinstance(value, str | Undefined) else jsontext.text(value)


def _image_key(fields: dict[str, Any]) -> str | None:
    return next((key for key in _IMAGE_KEYS if isinstance(fields.get(key), str) and fields[key]), None)


def _user_message(text: str, input: Any) -> Message:
    if (image := input_image(input)) is None:
        return {"role": "user", "content": text}
    return {"role": "user", "content": [{"type": "text", "text": text}, image_part(image)]}


def image_part(url: str) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": url}}


def _as_chat(value: Any) -> list[Message] | None:
    if not (isinstance(value, list) and value and all(isinstance(turn, dict) for turn in value)):
        return None
    if all("role" in turn for turn in value):
        return value
    if all(turn.keys() >= {"from", "value"} for turn in value):
        return [
            {"role": _SHAREGPT_ROLES.get(str(turn["from"]), turn["from"]), "content": turn["value"]} for turn in value
        ]
    return None
