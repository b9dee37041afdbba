"""Keeps text as text in promptfoo, which renders values as Nunjucks templates and loads those that name a file."""

import re
from collections.abc import Mapping
from typing import Any

_SCHEMES = ("file://", "package:")
# Each is written as a template that prints it. A raw block would not do: promptfoo fills `{{name}}` even there.
_SPECIAL = re.compile(r"\{(?=[{%#])|#(?=\})|\Afile(?=://)|\Apackage(?=:)")
_ESCAPED = re.compile(r'\{\{ "(\{|#|file|package)" \}\}')
_VARIABLE = re.compile(r"\{\{\s*([A-Za-z_]\w*)\s*\}\}")
_TAG = re.compile(r"\{[{%#]")
_ENVIRONMENT = re.compile(r"\{\{[^}]*\benv[.\[]")


def escape(text: str) -> str:
    """The template that promptfoo renders as exactly this text."""
    return _SPECIAL.sub(r'{{ "\g<0>" }}', text)


def rendered(template: str, variables: Mapping[str, Any] | None = None) -> str | None:
    """The text of a template that only prints escapes and plain variables. None if it takes promptfoo to tell."""
    if template.startswith(_SCHEMES):
        return None
    if "{" not in template:
        return template
    pieces = _ESCAPED.split(template)
    for index in range(0, len(pieces), 2):
        parts: list[Any] = _VARIABLE.split(pieces[index])
        if any(map(_TAG.search, parts[::2])):
            return None
        parts[1::2] = [_printed((variables or {}).get(name)) for name in parts[1::2]]
        if None in parts:
            return None
        pieces[index] = "".join(parts)
    return "".join(pieces)


def _printed(value: Any) -> str | None:
    """An assertion sees a variable as it was written, less a last line end."""
    if type(value) is int:
        return str(value)
    is_plain = type(value) is str and not value.startswith(_SCHEMES) and not _TAG.search(value)
    return value.removesuffix("\n") if is_plain else None


def literal_variables(variables: dict[str, Any]) -> dict[str, Any]:
    """The variables with their escapes undone. One that names a file, or is a real template, stays as written."""
    return {name: (rendered(value) or value) if type(value) is str else value for name, value in variables.items()}


def dynamic_variables(variables: Mapping[str, Any]) -> list[str]:
    """The variables that promptfoo would load from a file or fill in."""
    return [name for name, value in variables.items() if type(value) is str and rendered(value) is None]


def is_inert(value: Any) -> bool:
    """Whether promptfoo leaves a value alone where it cannot be escaped, as in metadata or within a list."""
    if type(value) is dict:
        return "$ref" not in value and all(map(is_inert, value.values()))
    if type(value) is list:
        return all(map(is_inert, value))
    return type(value) is not str or not (value.startswith("file://") or _ENVIRONMENT.search(value))
