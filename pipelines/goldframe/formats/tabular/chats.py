"""Reads a chat in any usual form as a list of ``role`` and ``content``, and takes its answer off."""

from dataclasses import dataclass
from itertools import chain, cycle
from typing import Any

import polars as pl

from goldframe.formats.records import Row
from goldframe.formats.tabular import cells
from goldframe.formats.tabular.columns import Column, json_series, patched, spread
from goldframe.formats.tabular.layout import CHAT_NAMES, normal
from goldframe.formats.values import only

_ROLES = {
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "bot", "bing", "bard", "model", "ai", "assistant"), "assistant"),
}


@dataclass(frozen=True)
class Chats:
    """A column's inputs, and the last assistant turns that were taken off those that are chats."""

    inputs: Column
    answers: Column


def split(column: Column, name: str) -> Chats:
    """Finds the chats in the input column ``name``. A column that is named for chats may spell them in text."""
    is_named = normal(name) in CHAT_NAMES
    is_list = column.starts_with("[") | (is_named and column.texts.str.starts_with("[").fill_null(False))
    if not is_list.any():
        return Chats(column, Column.empty(len(is_list)))
    inputs, answers = [], []
    for value in column.filter(is_list).decoded():
        messages = as_messages(cells.printed_list(value), normal(name)) or []
        has_answer = len(messages) > 1 and _is_answer(messages)
        inputs.append(messages[:-1] if has_answer else messages or value)
        answers.append(_content(messages[-1]) if has_answer else None)
    whole = Column(patched(column.json, is_list, json_series(inputs)), is_json=True)
    return Chats(whole, Column(spread(Column.of(answers).json, is_list), is_json=True))


def as_messages(value: Any, name: str) -> list[Row] | None:
    """A chat as a list of messages, or None if the value is no chat. ``name`` is that of its column."""
    if type(value) is not list or not value:
        return None
    # Some benchmarks put the messages of each turn in a list of their own.
    messages = list(chain.from_iterable(value)) if only(value, list) else value
    if messages and only(messages, dict) and all("role" in turn for turn in messages):
        return messages
    if only(value, dict) and all("from" in turn and "value" in turn for turn in value):
        return list(map(_from_sharegpt, value))
    if name not in CHAT_NAMES:
        return None
    if only(value, dict) and all(turn.keys() == {"content"} for turn in value):
        value = [turn["content"] for turn in value]
    # MT-Bench's `turns` are all the user's. Under the other names, the two sides alternate.
    roles = ("user",) if name == "turns" else ("user", "assistant")
    if only(value, list) and set(map(len, value)) == {2}:
        value, roles = list(chain.from_iterable(value)), ("user", "assistant")
    return [{"role": role, "content": text} for role, text in zip(cycle(roles), value)] if only(value, str) else None


def would_change(inputs: Column) -> bool:
    """Whether some input would be read as another from a column named ``input``."""
    changed: pl.Series = split(inputs, "input").inputs.json != inputs.json
    return changed.any()


def _from_sharegpt(turn: Row) -> Row:
    others = {key: value for key, value in turn.items() if key not in ("from", "value") and value is not None}
    return {"role": _ROLES.get(str(turn["from"]).lower(), turn["from"]), "content": turn["value"], **others}


def _is_answer(messages: list[Row]) -> bool:
    *before, last = (_ROLES.get(str(message["role"]).lower()) for message in messages)
    return last == "assistant" and "user" in before


def _content(message: Row) -> Any:
    """What a turn says. A turn that calls tools is kept whole."""
    if "content" in message and not (message.get("tool_calls") or message.get("function_call")):
        return message["content"]
    return {key: value for key, value in message.items() if key != "role" and value is not None}
