"""Finds a span's input and output in its attributes, by the conventions of each tracing library."""

import re
from collections import defaultdict
from typing import Any

from goldframe.formats.runs.fields import embedded, present

Attributes = dict[str, Any]

# What a decorator records of the function that it wraps: Langfuse's, then OpenLLMetry's.
_CALL_KEYS = {
    side: (f"langfuse.trace.{side}", f"langfuse.observation.{side}", f"traceloop.entity.{side}")
    for side in ("input", "output")
}
_INDEXED = re.compile(r"(\d{1,9})\.(.+)", re.DOTALL)


def input_of(attributes: Attributes) -> Any:
    if (arguments := first_of(attributes, _CALL_KEYS["input"])) is not None:
        return call_arguments(embedded(arguments))
    messages = _messages(attributes, "gen_ai.input.messages", "llm.input_messages.", "gen_ai.prompt.")
    if messages := messages or _agent_prompt(attributes):
        return _with_system(embedded(attributes.get("gen_ai.system_instructions")), messages)
    if (value := _value(attributes, "input", "gen_ai.prompt")) is not None:
        return value
    return _vercel_prompt(embedded(first_of(attributes, ("ai.prompt", "ai.prompt.messages"))))


def output_of(attributes: Attributes) -> Any:
    output = embedded(first_of(attributes, (*_CALL_KEYS["output"], "final_result")))
    if output is None:
        output = _messages(attributes, "gen_ai.output.messages", "llm.output_messages.", "gen_ai.completion.") or None
    match output:
        case [{"role": _, "content": str(text)} as message] | ({"role": "assistant", "content": str(text)} as message):
            return output if message.get("tool_calls") else text
        case None:
            output = _value(attributes, "output", "gen_ai.completion")
    if output is None:
        output = attributes.get("ai.response.text") or None
    if output is None:
        output = embedded(first_of(attributes, ("ai.response.object", "ai.response.toolCalls")))
    return output


def first_of(attributes: Attributes, keys: tuple[str, ...]) -> Any:
    """The value of the first of these attributes that is not empty."""
    for key in keys:
        if key in attributes and attributes[key] not in (None, ""):
            return attributes[key]
    return None


def indexed(attributes: Attributes, prefix: str) -> list[Attributes]:
    """Gathers the attributes named ``PREFIX.N.KEY`` into a list of objects, in the order of N."""
    if prefix not in " ".join(attributes):  # Most have none, and one search is quicker than asking each key.
        return []
    entries: dict[int, Attributes] = defaultdict(dict)
    for key, value in attributes.items():
        if key.startswith(prefix) and (found := _INDEXED.fullmatch(key, len(prefix))):
            entries[int(found[1])][found[2]] = value
    return [entries[index] for index in sorted(entries)]


def call_arguments(call: Any) -> Any:
    """A function's only argument, or its keyword arguments, without the wrapper that holds both kinds."""
    match call:
        case {"args": list(args), "kwargs": dict(kwargs)} if len(call) == 2:
            if len(args) == 1 and not kwargs:
                return args[0]
            return call if args else kwargs or None
    return call


def _agent_prompt(attributes: Attributes) -> list[Any]:
    """The messages of a pydantic-ai run up to the model's first reply, with any history that the run was given."""
    messages = _messages(attributes, "pydantic_ai.all_messages")
    start = attributes.get("pydantic_ai.new_message_index")
    replies = [n for n, message in enumerate(messages) if type(message) is dict and message.get("role") == "assistant"]
    return messages[: next((n for n in replies if type(start) is not int or n >= start), None)]


def _vercel_prompt(prompt: Any) -> Any:
    if not isinstance(prompt, dict):
        return prompt
    asked, system = prompt.get("messages") or prompt.get("prompt"), prompt.get("system")
    if asked is None:
        return prompt
    if not system:
        return asked
    return _with_system(system, asked if isinstance(asked, list) else [{"role": "user", "content": asked}])


def _with_system(system: Any, messages: list[Any]) -> list[Any]:
    return [{"role": "system", "content": _content(system)}, *messages] if system else messages


def _value(attributes: Attributes, side: str, older_key: str) -> Any:
    value = attributes.get(f"{side}.value")
    if value is None:
        return embedded(attributes.get(older_key))
    return embedded(value) if attributes.get(f"{side}.mime_type") == "application/json" else value


def _messages(attributes: Attributes, key: str, *prefixes: str) -> list[Any]:
    """Messages as ``role`` and ``content``: from the one attribute that holds them all, or from numbered ones."""
    if whole := embedded(attributes.get(key)):
        return list(map(_from_parts, whole if isinstance(whole, list) else [whole]))
    for prefix in prefixes:
        if entries := indexed(attributes, prefix):
            return list(map(_from_fields, entries))
    return []


def _from_parts(message: Any) -> Any:
    if not isinstance(message, dict) or "parts" not in message:
        return message
    return {"role": message.get("role"), "content": _content(message["parts"])}


def _content(parts: Any) -> Any:
    """The text, where every part is text or the model's reasoning towards it."""
    if not isinstance(parts, list) or not all(isinstance(part, dict) for part in parts):
        return parts
    said = [part for part in parts if part.get("type") != "reasoning"]
    texts = [part.get("content", part.get("text")) for part in said if part.get("type", "text") == "text"]
    return "\n".join(texts) if len(texts) == len(said) and all(isinstance(text, str) for text in texts) else parts


def _from_fields(entry: Attributes) -> dict[str, Any]:
    fields = _without(entry, "message.")
    parts = [_without(part, "message_content.") for part in indexed(fields, "contents.")]
    calls = [_without(call, "tool_call.") for call in indexed(fields, "tool_calls.")]
    message = {"role": fields.get("role"), "content": _content(parts) if parts else fields.get("content")}
    return message | (present(tool_calls=calls, tool_call_id=fields.get("tool_call_id")) or {})


def _without(attributes: Attributes, prefix: str) -> Attributes:
    return {key.removeprefix(prefix): value for key, value in attributes.items()}
