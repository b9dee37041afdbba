"""The commands that a step may name, and the options of each, derived from its function."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from operator import or_
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import msgspec

import goldframe
from goldframe.model.options import Reading
from goldframe.model.outcome import Outcome

FUNCTIONS = {
    "dataset create": "create_dataset",
    "dataset show": "show_dataset",
    "dataset add": "add_item",
    "dataset set": "set_cases",
    "dataset remove": "remove_cases",
    "dataset apply": "apply_sheet",
    "dataset from-bench": "from_bench",
    "dataset validate": "validate",
    "dataset stats": "stats",
    "dataset diff": "diff",
    "dataset dedupe": "dedupe",
    "dataset overlap": "overlap",
    "dataset split": "split",
    "dataset sample": "sample",
    "workflow dataset list": "list_cases",
    "workflow dataset generate": "generate_cases",
    "workflow dataset migrate": "migrate_cases",
    "workflow test": "evaluate_workflow",
    "bench": "bench",
    "score": "score",
    "check": "check",
    "compare": "compare",
    "gate": "gate",
    "history": "history",
    "agreement": "agreement",
    "review": "review",
    "sql": "query",
    "snapshot": "snapshot",
    "convert": "convert",
    "formats": "list_formats",
    "assert": "assert_no_rows",
}


@dataclass(frozen=True)
class Option:
    """``role`` is ``input`` or ``output`` where the option names a path."""

    keyword: str
    type: Any
    is_required: bool
    role: str | None


def function_of(command: str) -> Callable[..., Outcome]:
    function: Callable[..., Outcome] = getattr(goldframe, FUNCTIONS[command])
    return function


@cache
def options_of(command: str) -> dict[str, Option]:
    """By the names of the command line's options."""
    found = []
    for parameter in inspect.signature(function_of(command)).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            found += [(name, hint, False) for name, hint in get_type_hints(Reading, include_extras=True).items()]
        else:
            found.append((parameter.name, parameter.annotation, parameter.default is parameter.empty))
    return {
        keyword.rstrip("_").replace("_", "-"): Option(keyword, plain, is_required, _role(hint))
        for keyword, hint, is_required in found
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
        return str(get_args(hint)[1])
    return next(filter(None, map(_role, get_args(hint))), None)
