"""The options of each kind of step, derived from its function."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from operator import or_
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec

import goldframe
from goldframe.model.arguments import keyword_hints
from goldframe.model.outcome import Outcome
from goldframe.pipeline.commands import FUNCTIONS


@dataclass(frozen=True)
class Option:
    """An option of a step. ``role`` is ``input`` or ``output`` for a path that the record hashes, else ``path``."""

    keyword: str
    type: Any
    is_required: bool
    role: str | None


def function_of(command: str) -> Callable[..., Outcome]:
    function: Callable[..., Outcome] = getattr(goldframe, FUNCTIONS[command])
    return function


@cache
def options_of(command: str) -> dict[str, Option]:
    """The options of a command, by their names on the command line."""
    function = function_of(command)
    required = [name for name, each in inspect.signature(function).parameters.items() if each.default is each.empty]
    return {
        keyword.rstrip("_").replace("_", "-"): Option(keyword, plain, keyword in required, _role(hint))
        for keyword, hint in keyword_hints(function).items()
        if (plain := _plain(hint)) not in (None, type(None))
    }


def json_schema() -> dict[str, Any]:
    """The schema of a pipeline file, for editors."""
    variable = {"type": "string", "pattern": r"^\$\{\w[\w-]*\}$"}
    commands = {}
    for command in FUNCTIONS:
        options = options_of(command)
        commands[command] = {
            "description": (inspect.getdoc(function_of(command)) or "").partition("\n")[0],
            "type": ["object", "null"],
            "properties": {
                name: {"anyOf": [msgspec.json.schema(each.type), variable]} for name, each in options.items()
            },
            "required": [name for name, option in options.items() if option.is_required],
            "additionalProperties": False,
        }
    step = {
        "type": "object",
        "properties": {"name": {"type": "string"}, **commands},
        "oneOf": [{"required": [command]} for command in commands],
        "additionalProperties": False,
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "goldframe pipeline",
        "type": "object",
        "properties": {"vars": {"type": "object"}, "steps": {"type": "array", "minItems": 1, "items": step}},
        "required": ["steps"],
        "additionalProperties": False,
    }


def _plain(hint: Any) -> Any:
    """The part of a type that YAML can hold, or None where that is nothing, as for a callback."""
    origin, members = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return None if members[1] == "python" else _plain(members[0])
    if origin in (Union, UnionType):
        kept = [plain for plain in map(_plain, members) if plain is not None]
        return reduce(or_, kept) if kept else None
    if origin is os.PathLike:
        return str
    if origin is Sequence:
        return list[_plain(members[0])]  # type: ignore[misc]
    if origin is Mapping:
        return dict[str, _plain(members[1])]  # type: ignore[misc]
    return None if origin is Callable or hint is Callable else hint


def _role(hint: Any) -> str | None:
    if get_origin(hint) is Annotated:
        return get_args(hint)[1] if get_args(hint)[1] in ("input", "output") else None
    if get_origin(hint) is os.PathLike:
        return "path"
    return min(filter(None, map(_role, get_args(hint))), default=None)
