"""An evaluator's version: a hash that changes when its code does, and is the same on every version of Python.

It covers the function's syntax tree, the statements of its own file that define the names it uses, and the settings
that it was built with: enclosed variables, default values, ``functools.partial`` arguments and an object's attributes.
It leaves out comments, layout, function docstrings and annotations, and the code of other files.
"""

import ast
import dataclasses
import functools
import hashlib
import inspect
import json
import linecache
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_IGNORED_FIELDS = {"ctx", "kind", "type_comment", "returns"}
_MUTATORS = {"append", "add", "extend", "insert", "update", "setdefault", "pop", "popleft", "remove", "clear"}
_MAX_DEPTH = 20
# A comment, or else a token: quoted text, a word or a sign.
_SQL_TOKEN = re.compile(r"""--[^\n]*|/\*.*?\*/|('[^']*'|"[^"]*"|\$\w*\$.*\$|\w+|\S)""", re.DOTALL)


def digest(*parts: Any) -> str:
    """A short hash of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def tokens_of(sql: str) -> list[str]:
    """A SQL expression without its comments and spacing."""
    return list(filter(None, _SQL_TOKEN.findall(sql)))


def code_of(function: Callable[..., Any]) -> Any:
    """What decides a callable's results, as a JSON value for ``digest``. None where its source cannot be found."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        code = code_of(function.func)
        return code and [code, _value([function.args, function.keywords])]
    if inspect.isfunction(function):
        return _function(function, 0)
    owner, method = (function.__self__, function.__func__) if inspect.ismethod(function) else (function, None)
    method = inspect.unwrap(method or type(owner).__call__)
    source = _source_of(method) if inspect.isfunction(method) else None
    if source is None:
        return None
    kinds = {kind.__name__ for kind in (owner if isinstance(owner, type) else type(owner)).__mro__}
    classes = [node for node in ast.walk(source.tree) if isinstance(node, ast.ClassDef) and node.name in kinds]
    state = {target for node in classes for member in node.body for target in _changed_after_init(member)}
    own = {} if isinstance(owner, type) else getattr(owner, "__dict__", {})
    settings = {name: value for name, value in own.items() if f"self.{name}" not in state}
    return [_function(method, 0), source.describe(classes, method, 0), _value(settings)]


class _SourceFile:
    """A parsed file, with the top-level statements that define or change each name."""

    def __init__(self, text: str) -> None:
        self.tree = ast.parse(text)
        self._statements: defaultdict[str, list[ast.stmt]] = defaultdict(list)
        for statement in _top_level(self.tree.body):
            for name in _defined_by(statement):
                self._statements[name].append(statement)

    def find(self, code: CodeType) -> _Function | None:
        """The definition that was compiled to this code. Several lambdas may share a line."""
        spots = [(line, column) for line, _, column, end in code.co_positions() if line and column is not None and end]
        found = []
        for node in ast.walk(self.tree):
            if isinstance(node, _Function) and getattr(node, "name", "<lambda>") == code.co_name:
                first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
                start, end = (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)
                if first == code.co_firstlineno:
                    found.append((sum(start <= spot < end for spot in spots), node))
        return max(found, key=lambda pair: pair[0])[1] if found else None

    def describe(self, nodes: list[Any], function: FunctionType, depth: int) -> Any:
        """The nodes, and the definition of every name that they use, directly or through another."""
        used: dict[str, Any] = {}
        waiting = [name for node in nodes for name in _names_in(node) if name not in function.__code__.co_freevars]
        while waiting:
            if (name := waiting.pop()) in used:
                continue
            statements, value = self._statements.get(name, []), function.__globals__.get(name)
            used[name] = [_tree(statement) for statement in statements]
            waiting += [each for statement in statements for each in _names_in(statement)]
            # A notebook defines names in other cells, and a rubric may be read from a file.
            is_in_another_cell = not statements and not name.startswith("__") and _is_own(value, function)
            if is_in_another_cell or (isinstance(value, str) and any(map(_reads_a_file, statements))):
                used[name].append(_value(value, depth + 1))
        return [[_tree(node) for node in nodes], {name: parts for name, parts in used.items() if parts}]


_parsed = functools.lru_cache(maxsize=16)(_SourceFile)


def _source_of(function: FunctionType) -> _SourceFile | None:
    linecache.checkcache(file := function.__code__.co_filename)
    with suppress(SyntaxError, ValueError):
        return _parsed("".join(linecache.getlines(file, function.__globals__)))
    return None


def _function(function: FunctionType, depth: int) -> Any:
    source = _source_of(function)
    if not source or not (node := source.find(function.__code__)):
        return None
    state, enclosed = set(_changed_by(node)), {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            if name not in state and cell.cell_contents is not function:
                enclosed[name] = cell.cell_contents
    parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    settings = {name: value for name, value in (defaults | enclosed).items() if name not in state}
    described = [source.describe([node], function, depth), _value(settings, depth + 1)]
    return [*described, function.__doc__] if "__doc__" in json.dumps(described) else described


def _value(value: Any, depth: int = 0) -> Any:
    """Describes data and records by content, a function by its code, and another object by its type."""
    if depth > _MAX_DEPTH:
        return None
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [_value(item, depth + 1) for item in value]
    if isinstance(value, dict | set | frozenset):
        members = value.items() if isinstance(value, dict) else value
        return sorted(json.dumps(_value(member, depth + 1), sort_keys=True) for member in members)
    if isinstance(value, re.Pattern):
        return [repr(value.pattern), value.flags]
    if dataclasses.is_dataclass(value) or hasattr(type(value), "model_fields"):
        return _value(
            {name: each for name, each in getattr(value, "__dict__", {}).items() if name[0] != "_"}, depth + 1
        )
    if inspect.isfunction(value):
        # Functions count for more, so that those which refer to each other end soon.
        return _function(inspect.unwrap(value), depth + _MAX_DEPTH // 4)
    return getattr(value, "__name__", None) if inspect.isroutine(value) else type(value).__name__


def _is_own(value: Any, function: FunctionType) -> bool:
    return value is not None and getattr(value, "__globals__", function.__globals__) is function.__globals__


def _fields(node: ast.AST) -> Iterator[tuple[str, Any]]:
    """The parts of a node that bear on what it does. Empty ones are left out, as newer Pythons add fields."""
    for field, value in ast.iter_fields(node):
        if field == "decorator_list":
            value = [each for each in value if not _marks_an_evaluator(each)]
        elif field == "body" and isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            value = value[ast.get_docstring(node) is not None :]
        elif isinstance(node, ast.JoinedStr):
            value = [each for each in value if getattr(each, "value", None) != ""]
        is_annotation = field == "annotation" and isinstance(node, ast.arg)
        if field not in _IGNORED_FIELDS and not is_annotation and value is not None and value != []:
            yield field, value


def _tree(node: Any) -> Any:
    if isinstance(node, ast.AST):
        return [type(node).__name__, {field: _tree(value) for field, value in _fields(node)}]
    return [_tree(each) for each in node] if isinstance(node, list) else ascii(node)


def _marks_an_evaluator(decorator: ast.expr) -> bool:
    name = ast.unparse(decorator.func if isinstance(decorator, ast.Call) else decorator)
    return name.rpartition(".")[2] == "evaluator"


def _names_in(node: Any) -> set[str]:
    """The names that a node takes from outside itself."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    if not isinstance(node, ast.AST | list):
        return set()
    if not isinstance(node, _Function):
        children = node if isinstance(node, list) else [value for _, value in _fields(node)]
        names = set().union(*map(_names_in, children))
        loops = [each.target for each in getattr(node, "generators", ())]
        return names - {each.id for loop in loops for each in ast.walk(loop) if isinstance(each, ast.Name)}
    parts = dict(_fields(node))
    body = parts.pop("body", [])
    own = {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
    own |= {each.id for each in _in_scope(body) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    shared = {name for each in _in_scope(body) if isinstance(each, ast.Global) for name in each.names}
    return _names_in(list(parts.values())) | (_names_in(body) - own) | shared


def _in_scope(nodes: Any) -> Iterator[ast.AST]:
    """The nodes and their descendants, short of those in a nested function, class or comprehension."""
    for node in nodes if isinstance(nodes, list) else [nodes]:
        yield node
        if not isinstance(node, _Function | ast.ClassDef | ast.comprehension):
            yield from _in_scope(list(ast.iter_child_nodes(node)))


def _top_level(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """A file's statements, with one import for each imported name, and without the block that runs it as a script."""
    for statement in statements:
        if isinstance(statement, ast.Import):
            yield from (ast.Import([name]) for name in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            yield from (ast.ImportFrom(statement.module, [name], statement.level) for name in statement.names)
        elif not (isinstance(statement, ast.If) and "__name__" in _names_in(statement.test)):
            yield statement


def _defined_by(statement: ast.stmt) -> set[str]:
    found = set()
    for node in _in_scope(statement):
        if isinstance(node, _Definition):
            found.add(node.name)
        elif isinstance(node, ast.alias):
            found.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found.add(node.id)
        elif target := _changed_target(node):
            found.add(re.split(r"\W", target)[0])
    return found


def _changed_target(node: ast.AST) -> str | None:
    """The variable or attribute that this node changes in place, as in ``seen.add(x)`` or ``self.calls += 1``."""
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        return ast.unparse(node).partition("[")[0]
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _MUTATORS:
        return ast.unparse(node.func.value).partition("[")[0]
    return None


def _changed_by(function: ast.AST) -> Iterator[str]:
    """What a function keeps state in, such as a cache or a counter. That is no setting of it."""
    for node in ast.walk(function):
        yield from node.names if isinstance(node, ast.Nonlocal) else filter(None, [_changed_target(node)])


def _changed_after_init(member: ast.stmt) -> Iterator[str]:
    if getattr(member, "name", "") not in ("__init__", "__post_init__"):
        yield from _changed_by(member)


def _reads_a_file(statement: ast.stmt) -> bool:
    return any(isinstance(node, ast.Attribute) and node.attr in ("read", "read_text") for node in ast.walk(statement))
