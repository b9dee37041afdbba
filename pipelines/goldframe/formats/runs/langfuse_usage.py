"""Adds up Langfuse's usage and cost details, which its exports and its SDK's spans both hold."""

from typing import Any, Literal

from goldframe.formats.runs.fields import as_amount, as_count, total

_OPENAI_KEYS = {"input": "prompt_tokens", "output": "completion_tokens"}


def tokens_of(details: Any, side: Literal["input", "output"]) -> int | None:
    """Counts every kind of token whose name holds ``side``, such as ``input_cached_tokens``, as Langfuse does."""
    if not isinstance(details, dict):
        return None
    if _OPENAI_KEYS[side] in details:
        return as_count(details[_OPENAI_KEYS[side]])
    return as_count(total(as_count(count) for kind, count in details.items() if side in kind))


def cost_of(details: Any) -> float | None:
    if not isinstance(details, dict):
        return None
    return as_amount(details["total"]) if "total" in details else total(map(as_amount, details.values()))
