"""Evaluators: Python functions under the ``evaluator`` decorator, and SQL expressions in YAML."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, overload

import msgspec

from goldframe.errors import SourceError, UsageError, suggest
from goldframe.io import dependencies, files
from goldframe.model.case import Case
from goldframe.operations.running import calls
from goldframe.operations.running.judgement import Criticality, Judgement, Rules, Scale
from goldframe.operations.running.verdict import Verdict

Function = TypeVar("Function", bound=Callable[..., Any])
AnyRules = TypeVar("AnyRules", bound=Rules)

FILE_NAMES = ("evaluators.py", "evaluators.yml", "evaluators.yaml")
_ARGUMENTS = ("input", "output", "context", "ground_truth")


@dataclass(frozen=True)
class Context:
    """What an evaluator knows beside the input and output. ``extra`` holds the case's other fields."""

    ground_truth: Any
    metadata: dict[str, Any]
    extra: dict[str, Any]


class SqlEvaluator(Rules):
    sql: str


class PythonEvaluator(Rules):
    function: Any
    arguments: list[str]

    def evaluate(self, case: Case, output: Any, timeout: float) -> Judgement:
        given = [case.input, output, ground_truth_for(case, self.name), case.metadata or {}, case.extra or {}]
        input, output, *known = calls.copied(given)
        offered = {"input": input, "output": output, "context": Context(*known), "ground_truth": known[0]}
        try:
            result = calls.call(
                functools.partial(self.function, **{key: offered[key] for key in self.arguments}), timeout
            )
            verdict = result if isinstance(result, Verdict) else Verdict(result)
            value, *details = calls.as_json([verdict.value, verdict.reasoning, verdict.confidence, verdict.feedback])
            reasoning, confidence, feedback = msgspec.convert(details, tuple[str | None, float, list[dict[str, Any]]])
        except calls.CallError as error:
            return self.unusable(str(error), raised=True)
        except msgspec.ValidationError:
            shapes = "A Verdict's reasoning is text, its confidence a number, and its feedback a list of objects."
            return self.unusable(shapes, raised=True)
        return msgspec.structs.replace(self.judge(value, reasoning, confidence), feedback=feedback or None)


Evaluator = SqlEvaluator | PythonEvaluator

_declared: ContextVar[list[PythonEvaluator]] = ContextVar("declared")


@overload
def evaluator(function: Function, /) -> Function: ...
@overload
def evaluator(
    *,
    name: str | None = None,
    criticality: Criticality = "required",
    interpret: Mapping[str, Any] | None = None,
    scale: Scale | None = None,
) -> Callable[[Function], Function]: ...
def evaluator(function: Callable[..., Any] | None = None, /, **settings: Any) -> Any:
    """Marks a function, sync or async, as an evaluator, and leaves it callable as it was.

    It takes any of ``input``, ``output``, ``context`` and ``ground_truth``, and returns a ``Verdict`` or a bare value.
    ``interpret`` turns a number or a label into a verdict: ``{"type": "number", "pass": 4, "partial": 3}``.
    ``scale`` is the lowest and highest number that it gives.
    """
    if function is None:
        return functools.partial(evaluator, **settings)
    if not callable(function):
        raise UsageError(f"Write @evaluator, or @evaluator(name={function!r}).")
    name = settings.get("name") or getattr(function, "__name__", "")
    fields = {**settings, "name": name, "function": function, "arguments": _arguments(function, name)}
    # A wrapper carries the mark, so that one function can serve under several names.
    marked = functools.update_wrapper(functools.partial(function), function)
    vars(marked)["_evaluator"] = mark = _checked(fields, PythonEvaluator, f"The evaluator '{name}'")
    _declared.get([]).append(mark)
    return marked


def _arguments(function: Callable[..., Any], name: str) -> list[str]:
    signature = inspect.signature(function)
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values())
    arguments = [key for key in _ARGUMENTS if takes_all or key in signature.parameters]
    try:
        signature.bind(**dict.fromkeys(arguments))
    except TypeError as error:
        raise UsageError(f"The evaluator '{name}' may take {', '.join(_ARGUMENTS)}, by name: {error}.") from None
    return arguments


def _checked(fields: dict[str, Any], kind: type[AnyRules], place: str) -> AnyRules:
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise UsageError(f"{place}: {str(error).replace('`$.', '`')}.") from None


def ground_truth_for(case: Case, name: str) -> Any:
    """The case's global values, overlaid one level deep by those under ``evals.<name>``."""
    truth = case.ground_truth
    if type(truth) is not dict or type(truth.get("evals")) is not dict:
        return {} if truth is None else truth
    own = truth["evals"].get(name)
    shared = {key: value for key, value in truth.items() if key != "evals"}
    return shared | own if type(own) is dict else shared


def unmatched_ground_truth(cases: Iterable[Case], names: Sequence[str]) -> list[str]:
    """A sentence for each key under ``evals`` that no evaluator will read."""
    first_use: dict[str, str] = {}
    for case in cases:
        if type(case.ground_truth) is dict and type(evals := case.ground_truth.get("evals")) is dict:
            for key in evals:
                first_use.setdefault(key, case.case_id)
    return [
        f"ground_truth.evals.{key} in case '{case_id}' matches no evaluator. {suggest(key, names)}"
        for key, case_id in first_use.items()
        if key not in names
    ]


def files_in(folder: Path) -> list[Path]:
    return [folder / name for name in FILE_NAMES if (folder / name).is_file()]


def load_evaluators(paths: Sequence[Path], root: str = ".") -> list[Evaluator]:
    """The evaluators of these files in the order of their definition, checked as far as can be without an output."""
    found: dict[str, Evaluator] = {}
    for path in paths:
        dependencies.depends_on(path)
        for each in _from_python(path, root) if path.suffix == ".py" else _from_yaml(path):
            if found.setdefault(each.name, each) is not each:
                raise SourceError(f"{path}: there are two evaluators named '{each.name}'. Rename one.")
    if not found:
        raise SourceError(
            f"No evaluator is defined in {', '.join(map(str, paths))}. "
            "Put @goldframe.evaluator above a function, or write `name: SQL expression` in a YAML file."
        )
    return list(found.values())


def _from_python(path: Path, root: str) -> list[Evaluator]:
    """Those that the file imports, and all that it defines: a loop may give several the same variable."""
    declared: list[PythonEvaluator] = []
    token = _declared.set(declared)
    try:
        module = calls.load_file(path, root)
    finally:
        _declared.reset(token)
    own = [mark for mark in declared if getattr(mark.function, "__module__", None) == module.__name__]
    marks = [inspect.getattr_static(value, "_evaluator", None) for value in vars(module).values()]
    return [*(mark for mark in marks if isinstance(mark, PythonEvaluator) and mark not in own), *own]


def _from_yaml(path: Path) -> list[Evaluator]:
    from goldframe.io import yamltext
    from goldframe.operations.running import expressions

    if path.suffix.lower() not in (".yml", ".yaml"):
        raise UsageError(f"{path}: evaluators are kept in a .py or a .yml file.")
    document = yamltext.load(files.as_text(files.read_bytes(path), str(path)), str(path))
    if not isinstance(document, dict | None):
        raise SourceError(f"{path}: expected one line for each evaluator, as in `has_title: output->>'title' <> ''`.")
    found: list[Evaluator] = []
    with expressions.outputs([(None, None, None)]) as sample:
        for name, entry in (document or {}).items():
            place, fields = f"{path}, evaluator '{name}'", entry if isinstance(entry, dict) else {"sql": entry}
            found.append(each := _checked({**fields, "name": name}, SqlEvaluator, place))
            sample.check(each.sql, place)
    return found
