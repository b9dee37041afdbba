"""Checks the arguments of the public functions, and words their errors for a caller in Python."""

import functools
import inspect
import numbers
import os
import re
import shlex
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from goldframe.errors import GoldframeError, UsageError, suggest
from goldframe.io import messages
from goldframe.io.text import shortened

Function = TypeVar("Function", bound=Callable[..., Any])

# A whole command line in a message stays as it is. A flag takes with it what is plainly its value.
_FLAG = re.compile(
    r"`goldframe [^`]*`|(?<![\w'\"/-])--(?P<name>[a-z][a-z-]*[a-z])(?![\w-])"
    r"(?: (?P<value>[A-Z]{3,}\b(?:=[A-Z]+\b)?|'(?:'\"'\"'|[^'])*'|\"[^\"\\]*\"|[\w.-]*[\d=][\w.=%:-]*(?<![.:])))?"
)
_ACCEPTED: dict[object, Any] = {float: numbers.Real, int: numbers.Integral, str: (str, os.PathLike)}
_NOUNS: dict[object, str] = {
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
    os.PathLike: "a path",
    Sequence: "a list",
    Mapping: "a dict",
    Callable: "a function",
}


def with_checked_arguments(function: Function) -> Function:
    """Wraps a function so that a wrong argument raises UsageError, and its errors name keywords and hold no secret."""
    signature, hints = inspect.signature(function), keyword_hints(function)
    is_closed = all(
        get_args(each.annotation) for each in signature.parameters.values() if each.kind is each.VAR_KEYWORD
    )

    @functools.wraps(function)
    def checked(*positional: Any, **keywords: Any) -> Any:
        for name in sorted(keywords.keys() - hints.keys()) if is_closed else ():
            raise UsageError(f"{function.__name__}() has no keyword '{name}'. {suggest(name, hints)}")
        try:
            given = signature.bind(*positional, **keywords).arguments | keywords
        except TypeError as error:
            raise UsageError(f"{function.__name__}(): {error}.") from None
        for name in given.keys() & hints.keys():
            if name in keywords and _is_lone_text(given[name], hints[name]):
                keywords[name] = [given[name]]
            elif not _fits(given[name], hints[name]):
                found = shortened(messages.redacted(repr(given[name])), 60)
                raise UsageError(f"{function.__name__}(): {name} must be {_noun(hints[name])}, and is {found}.")
        with messages.redacting(keywords):
            try:
                return function(*positional, **keywords)
            except GoldframeError as error:
                error.message = messages.redacted(error.message)
                error.args = (_with_keywords(error.message, hints),)
                raise

    if "." not in function.__qualname__:
        checked.__module__ = "goldframe"  # Where pickle will find it.
    return checked  # type: ignore[return-value]


def keyword_hints(function: Callable[..., Any]) -> dict[str, Any]:
    """The type of each argument that can be given by name, including those of ``**options: Unpack[SomeDict]``."""
    hints: dict[str, Any] = {}
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            for options in get_args(parameter.annotation):
                hints |= options.__annotations__
        elif parameter.kind is not parameter.VAR_POSITIONAL and parameter.name != "self":
            hints[parameter.name] = Any if parameter.annotation is parameter.empty else parameter.annotation
    return hints


def _choices(hint: Any) -> Iterator[Any]:
    """The members of a union, or the type itself."""
    if get_origin(hint) is Annotated:
        yield from _choices(get_args(hint)[0])
    elif get_origin(hint) in (Union, UnionType):
        for member in get_args(hint):
            yield from _choices(member)
    else:
        yield hint


def _is_lone_text(value: object, hint: Any) -> bool:
    """Whether one text was given where a list of texts is meant."""
    return isinstance(value, str) and not _fits(value, hint) and _fits([value], hint)


def _fits(value: object, hint: Any) -> bool:
    return any(_fits_one(value, choice) for choice in _choices(hint))


def _fits_one(value: Any, hint: Any) -> bool:
    kind, members = get_origin(hint) or hint, get_args(hint)
    if kind is Literal:
        return isinstance(value, str | int) and value in members
    if kind is bool:
        numpy = sys.modules.get("numpy")
        return value is None or isinstance(value, (bool, numpy.bool_) if numpy else bool)
    if kind in (Sequence, list):
        is_list = isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)
        # The first few members show a wrong kind of list; whoever reads a long one checks the rest.
        return is_list and all(_fits(each, members[0]) for each, _ in zip(value, range(20), strict=False) if members)
    if kind is Any or not isinstance(kind, type) or getattr(kind, "_is_protocol", False):
        return True  # Only the function can tell.
    if kind in (int, float) and isinstance(value, bool):
        return False
    return isinstance(value, _ACCEPTED.get(kind, kind))


def _noun(hint: Any) -> str:
    nouns: list[str] = []
    for choice in _choices(hint):
        kind = get_origin(choice) or choice
        if kind is Literal:
            nouns += map(repr, get_args(choice))
        elif kind is not type(None):
            nouns.append(_NOUNS.get(kind, getattr(kind, "__name__", str(kind))))
    return " or ".join(dict.fromkeys(nouns))


def _with_keywords(message: str, hints: Mapping[str, Any]) -> str:
    keywords = {name.rstrip("_").replace("_", "-"): name for name in hints}

    def reworded(flag: re.Match[str]) -> str:
        keyword = keywords.get(flag["name"])
        if keyword is None:
            return flag[0]
        if hints[keyword] is bool:
            return f"{keyword}=True {flag['value'] or ''}".rstrip()
        return f"{keyword}={_literal(flag['value'], hints[keyword])}" if flag["value"] else f"`{keyword}`"

    return _FLAG.sub(reworded, message)


def _literal(word: str, hint: Any) -> str:
    """A flag's value as Python spells it. A placeholder such as FILE stays as it is."""
    if word.isalpha() and word.isupper():
        return word
    text = "".join(shlex.split(word))
    if _is_lone_text(text, hint):
        return repr([text])
    return repr(text) if _fits(text, hint) else word
