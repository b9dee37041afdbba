"""Evaluators: Python functions under the ``evaluator`` decorator, and SQL expressions in YAML."""

import functools
import inspect
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, overload

import msgspec

from goldframe.errors import SourceError, UsageError, suggest
from goldframe.io import dependencies, files
from goldframe.io.paths import StrPath
from goldframe.model.case import Case
from goldframe.operations.running import calls, evaluator_version
from goldframe.operations.running.judgement import Criticality, Judgement, Rules, Scale
from goldframe.operations.running.user_code import PRIVATE_PREFIX, ProjectCode
from goldframe.operations.running.verdict import Verdict

Function = TypeVar("Function", bound=Callable[..., Any])
AnyRules = TypeVar("AnyRules", bound=Rules)

FILE_NAMES = ("evaluators.py", "evaluators.yml", "evaluators.yaml")
_ARGUMENTS = ("input", "output", "context", "ground_truth")
_Details = tuple[str | None, float | None, list[dict[str, Any]]]


@dataclass(frozen=True)
class Context:
    """What an evaluator knows beside the input and output. ``extra`` holds the case's other fields."""

    ground_truth: Any
    metadata: dict[str, Any]
    extra: dict[str, Any]


class SqlEvaluator(Rules):
    """A DuckDB expression, which is run over all outputs at once."""

    sql: str


class PythonEvaluator(Rules):
    """A function, with the names of the arguments that it takes.

    A built-in one is trusted to end soon and to leave its arguments alone, so it gets no time limit and no copies.
    """

    function: Any
    arguments: list[str]
    is_builtin: bool = False

    def evaluate(self, case: Case, output: Any, timeout: float) -> Judgement:
        """Calls the function. Whatever goes wrong in it becomes a judgement with no score."""
        given = [case.input, output, ground_truth_for(case, self.name), case.metadata or {}, case.extra or {}]
        input, output, *known = given if self.is_builtin else calls.copied(given)
        offered = {"input": input, "output": output, "context": Context(*known), "ground_truth": known[0]}
        bound = functools.partial(self.function, **{key: offered[key] for key in self.arguments})
        try:
            result = bound() if self.is_builtin else calls.call(bound, timeout)
            verdict = result if isinstance(result, Verdict) else Verdict(result)
            stated = verdict.confidence if verdict.states_confidence else None
            value, *details = calls.as_json([verdict.value, verdict.reasoning, stated, verdict.feedback])
            reasoning, confidence, feedback = msgspec.convert(details, _Details)
        except calls.CallError as error:
            return self.unusable(str(error), raised=True)
        except msgspec.ValidationError:
            shapes = "A Verdict's reasoning is text, its confidence a number, and its feedback a list of objects."
            return self.unusable(shapes, raised=True)
        if value is None and verdict.value is not None:
            return self.unusable(f"It gave {verdict.value}, which is no score.")
        judgement = self.judge(value, reasoning, confidence)
        judgement.feedback = feedback or None
        if not verdict.states_confidence:
            judgement.implied_confidence = float(verdict.confidence)
        return judgement


Evaluator = SqlEvaluator | PythonEvaluator

# The variable in which a module lists the evaluators that it defines.
_DECLARED = "__goldframe_evaluators__"


@overload
def evaluator(function: Function, /) -> Function: ...
@overload
def evaluator(
    *,
    name: str | None = None,
    criticality: Criticality = "required",
    interpret: Mapping[str, Any] | None = None,
    scale: Scale | None = None,
    lower_is_better: bool = False,
    version: str | None = None,
) -> Callable[[Function], Function]: ...
def evaluator(function: Any = None, /, **settings: Any) -> Any:
    """Marks a function, sync or async, as an evaluator, and leaves it callable as it was.

    The function takes any of ``input``, ``output``, ``context`` and ``ground_truth``, by name. It returns a
    ``Verdict``, a bare boolean, number or label, or None where it does not apply.

    Args:
        function: The function, when the decorator is used without arguments.
        **settings: ``name`` is the dimension in reports, by default the function's name. ``criticality`` is
            "required", or "informational" for scores that decide nothing. ``interpret`` turns a number or a label
            into a verdict, as in ``{"type": "number", "pass": 4, "partial": 3}``. ``scale`` is the lowest and highest
            number that it gives. ``lower_is_better`` turns its direction around. ``version`` replaces the hash of
            its code by which ``check`` notices that an evaluator has changed.

    Returns:
        The marked function.

    Raises:
        UsageError: A setting is wrong, or the function needs another argument.
    """
    if function is None:
        return functools.partial(evaluator, **settings)
    if not callable(function):
        raise UsageError(f"Write @evaluator, or @evaluator(name={function!r}).")
    # A wrapper carries the mark, so that one function can serve under several names.
    marked = functools.update_wrapper(functools.partial(function), function)
    vars(marked)["_evaluator"] = mark = _from_function(function, settings)
    if (home := str(getattr(function, "__module__", ""))).startswith(PRIVATE_PREFIX) and home in sys.modules:
        vars(sys.modules[home]).setdefault(_DECLARED, []).append(mark)
    return marked


def _from_function(function: Callable[..., Any], settings: Mapping[str, Any]) -> PythonEvaluator:
    named = function.func if isinstance(function, functools.partial) else function
    name = settings.get("name") or getattr(named, "__name__", type(named).__name__).strip("<>")
    fields = {**settings, "name": name, "function": function, "arguments": _arguments(function, name)}
    return _parse_rules(fields, PythonEvaluator, f"The evaluator '{name}'")


def _mark_of(value: Any) -> PythonEvaluator | None:
    """The evaluator that ``value`` was marked as."""
    mark = inspect.getattr_static(value, "_evaluator", None)
    return mark if isinstance(mark, PythonEvaluator) else None


def _arguments(function: Callable[..., Any], name: str) -> list[str]:
    try:
        signature = inspect.signature(function)
    except ValueError:
        raise UsageError(f"The evaluator '{name}' has no signature. Call it from a function of your own.") from None
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values())
    arguments = [key for key in _ARGUMENTS if takes_all or key in signature.parameters]
    try:
        signature.bind(**dict.fromkeys(arguments))
    except TypeError as error:
        raise UsageError(f"The evaluator '{name}' may take {', '.join(_ARGUMENTS)}, by name: {error}.") from None
    return arguments


def _parse_rules(fields: dict[str, Any], kind: type[AnyRules], place: str) -> AnyRules:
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
    """The files of evaluators in a workflow's ``tests/evals``."""
    return [folder / name for name in FILE_NAMES if (folder / name).is_file()]


def load_evaluators(given: Sequence[StrPath | Callable[..., Any] | Evaluator], code: ProjectCode) -> list[Evaluator]:
    """The evaluators of these files and functions, in order, checked as far as can be without an output."""
    found: dict[str, Evaluator] = {}
    for source in given:
        for each in _evaluators_of(source, code):
            if found.setdefault(each.name, each) is not each:
                place = f"{source}: there" if isinstance(source, str | os.PathLike) else "There"
                raise SourceError(f"{place} are two evaluators named '{each.name}'. Rename one.")
    if not found:
        raise SourceError(
            f"No evaluator is defined in {', '.join(map(str, given))}. "
            "Put @goldframe.evaluator above a function, or write `name: SQL expression` in a YAML file."
        )
    return list(map(_versioned, found.values()))


def _evaluators_of(source: StrPath | Callable[..., Any] | Evaluator, code: ProjectCode) -> Sequence[Evaluator]:
    if isinstance(source, SqlEvaluator | PythonEvaluator):
        return [source]
    if isinstance(source, str | os.PathLike):
        dependencies.depends_on(path := Path(source))
        return _from_python(path, code) if path.suffix == ".py" else _from_yaml(path)
    if not callable(source):
        raise UsageError(f"--evaluators takes files and functions, and was given {type(source).__name__}.")
    dependencies.unrepeatable()
    return [_mark_of(source) or _from_function(source, {})]


def _versioned(each: Evaluator) -> Evaluator:
    if each.version is not None:
        return each
    if isinstance(each, SqlEvaluator):
        source = evaluator_version.tokens_of(each.sql)
    elif not (source := evaluator_version.code_of(each.function)):
        return each
    version = evaluator_version.digest(source, msgspec.to_builtins([each.interpret, each.scale]))
    return msgspec.structs.replace(each, version=version)


def _from_python(path: Path, code: ProjectCode) -> list[Evaluator]:
    """The evaluators that a file imports, and all that it defines: a loop may give several the same variable."""
    module = code.load_file(path)
    own = vars(module).get(_DECLARED, [])
    marks = filter(None, map(_mark_of, list(vars(module).values())))
    return [*(mark for mark in marks if mark not in own), *own]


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
            found.append(each := _parse_rules({**fields, "name": name}, SqlEvaluator, place))
            sample.check(each.sql, place)
    return found
