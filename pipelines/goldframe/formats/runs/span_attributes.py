"""What a span's attributes say of a model call, by OpenInference's conventions and both generations of GenAI's."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from goldframe.formats.runs.fields import as_count, as_number, embedded, present
from goldframe.formats.runs.result import Score
from goldframe.formats.values import as_name, as_score, as_tags

Attributes = dict[str, Any]

_KEYS = {
    "kind": ("openinference.span.kind", "gen_ai.operation.name", "llm.request.type"),
    "model": ("llm.model_name", "gen_ai.response.model", "gen_ai.request.model"),
    "input_tokens": ("llm.token_count.prompt", "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"),
    "output_tokens": ("llm.token_count.completion", "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
    "cost": ("llm.cost.total", "gen_ai.usage.cost"),
    "session": ("session.id", "gen_ai.conversation.id"),
}
_ASIDES = frozenset(
    (
        *("tool", "retriever", "embedding", "reranker", "guardrail", "evaluator"),
        *("execute_tool", "embeddings", "retrieval", "create_agent"),
    )
)
_INDEXED = re.compile(r"(\d{1,9})\.(.+)", re.DOTALL)


def meaning(attributes: Attributes) -> dict[str, Any]:
    """The fields of a ``Span``."""
    found = {field: _first(attributes, keys) for field, keys in _KEYS.items()}
    own = embedded(attributes.get("metadata"))
    labels = present(session_id=found["session"], user_id=attributes.get("user.id")) or {}
    return {
        "input": _input(attributes),
        "output": _output(attributes),
        "model": as_name(found["model"]),
        "is_aside": str(found["kind"]).lower() in _ASIDES,
        "input_tokens": as_count(found["input_tokens"]),
        "output_tokens": as_count(found["output_tokens"]),
        "cost_usd": as_score(found["cost"]),
        "metadata": labels | own if isinstance(own, dict) else labels,
        "tags": as_tags(embedded(attributes.get("tag.tags"))),
    }


def scores(attributes: Attributes) -> Iterator[tuple[str, Score]]:
    for entry in _indexed(attributes, "evaluations."):
        if name := as_name(entry.get("evaluation.name")):
            reason = entry.get("evaluation.explanation") or entry.get("evaluation.label")
            yield name, Score(as_number(entry.get("evaluation.score")), None, as_name(reason))
    if name := as_name(attributes.get("gen_ai.evaluation.name")):
        reason = attributes.get("gen_ai.evaluation.explanation") or attributes.get("gen_ai.evaluation.score.label")
        yield name, Score(as_number(attributes.get("gen_ai.evaluation.score.value")), None, as_name(reason))


def _first(attributes: Attributes, keys: tuple[str, ...]) -> Any:
    for key in keys:
        if attributes.get(key) not in (None, ""):
            return attributes[key]
    return None


def _input(attributes: Attributes) -> Any:
    messages = _messages(attributes, "gen_ai.input.messages", "llm.input_messages.", "gen_ai.prompt.")
    if not messages:
        return _value(attributes, "input", "gen_ai.prompt")
    if system := embedded(attributes.get("gen_ai.system_instructions")):
        return [{"role": "system", "content": _content(system)}, *messages]
    return messages


def _output(attributes: Attributes) -> Any:
    messages = _messages(attributes, "gen_ai.output.messages", "llm.output_messages.", "gen_ai.completion.")
    match messages:
        case [{"content": str(text)} as only] if "tool_calls" not in only:
            return text
    return messages or _value(attributes, "output", "gen_ai.completion")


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
        if entries := _indexed(attributes, prefix):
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
    parts = [_without(part, "message_content.") for part in _indexed(fields, "contents.")]
    calls = [_without(call, "tool_call.") for call in _indexed(fields, "tool_calls.")]
    message = {"role": fields.get("role"), "content": _content(parts) if parts else fields.get("content")}
    return message | (present(tool_calls=calls, tool_call_id=fields.get("tool_call_id")) or {})


def _indexed(attributes: Attributes, prefix: str) -> list[Attributes]:
    """``PREFIX.N.KEY`` as a list of objects, in the order of N."""
    entries: dict[int, Attributes] = defaultdict(dict)
    for key, value in attributes.items():
        if key.startswith(prefix) and (found := _INDEXED.fullmatch(key, len(prefix))):
            entries[int(found[1])][found[2]] = value
    return [entries[index] for index in sorted(entries)]


def _without(attributes: Attributes, prefix: str) -> Attributes:
    return {key.removeprefix(prefix): value for key, value in attributes.items()}
