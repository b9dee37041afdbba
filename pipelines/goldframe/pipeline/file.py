"""Reads a pipeline file, and checks its steps."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, NoReturn

import msgspec
import yaml

from goldframe.errors import SourceError, UsageError, nearest, suggest
from goldframe.io import files, jsontext, yamltext
from goldframe.pipeline.commands import FUNCTIONS
from goldframe.pipeline.folder import RECORD_SUFFIX, BaseFolder
from goldframe.pipeline.steps import options_of

_VARIABLE = re.compile(r"\$(\$?)\{(\w[\w-]*)\}")


@dataclass(frozen=True)
class Step:
    """One step of a pipeline.

    ``options`` are as the file spells them, with the variables filled in. In ``recorded_options``, those that
    ``--set`` changed are hashes, because the record is committed and such a value may be a secret.
    """

    index: int
    name: str
    command: str
    options: dict[str, Any]
    recorded_options: dict[str, Any]


class Pipeline:
    """A pipeline file, read and checked as far as that needs no import."""

    def __init__(self, path: str, settings: Mapping[str, Any]) -> None:
        self.path = path
        self.folder = BaseFolder.of(path)
        self.record_path = os.fspath(self.folder.locate(PurePath(path).stem + RECORD_SUFFIX))
        self._text = files.as_text(files.read_bytes(path), path)
        document = yamltext.load(self._text, path)
        if not isinstance(document, dict):
            self._fail((), "a pipeline is a mapping with 'steps' and, if need be, 'vars'.")
        self._refuse_unknown(document, ("vars", "steps"), (), "key")
        declared = document.get("vars") or {}
        if not isinstance(declared, dict):
            self._fail(("vars",), "'vars' must be a mapping of names to values.")
        for name in settings.keys() - declared.keys():
            raise UsageError(f"--set {name}: {path} has no such variable. {suggest(name, declared)}")
        self._variables: dict[str, Any] = {}
        self._defaults: dict[str, Any] = {}
        for name, value in declared.items():
            self._defaults[name] = self._filled(value, ("vars", name), self._defaults)
            self._variables[name] = settings.get(name, self._filled(value, ("vars", name), self._variables))
        entries = document.get("steps")
        if not isinstance(entries, list) or not entries:
            self._fail(("steps",), "'steps' must be a list of at least one step.")
        self._names: Counter[str] = Counter()
        self.steps = [self._step(index, entry) for index, entry in enumerate(entries)]

    def arguments(self, step: Step) -> dict[str, Any]:
        """The keyword arguments of a step's function. This imports the function, and raises on any fault."""
        place, options = ("steps", step.index, step.command), options_of(step.command)
        self._refuse_unknown(step.options, options, place, f"option of '{step.command}'")
        for name, option in options.items():
            if option.is_required and name not in step.options:
                self._fail(place, f"'{step.command}' needs the option '{name}'.")
        arguments = {}
        for name, value in step.options.items():
            try:
                arguments[options[name].keyword] = _converted(value, options[name].type)
            except msgspec.ValidationError as error:
                self._fail((*place, name), f"the option '{name}' does not fit: {str(error).replace('`', '')}.")
        if step.command == "dataset from-bench" and not arguments.keys() & {"output", "update"}:
            self._fail(place, f"'{step.command}' needs the option 'output' or 'update'.")
        if step.command == "dataset create":
            arguments.setdefault("output", f"{arguments['name']}.json")
        for option in options.values():
            if option.keyword == "project":
                arguments.setdefault(option.keyword, os.curdir)
            if option.role and (value := arguments.get(option.keyword)):
                locate = self.folder.locate
                arguments[option.keyword] = list(map(locate, value)) if isinstance(value, list) else locate(value)
        return arguments

    def declared(self, step: Step, role: str) -> list[str]:
        """The paths that a step's options name as its ``input`` or its ``output``."""
        arguments = self.arguments(step)
        values = (arguments.get(option.keyword) for option in options_of(step.command).values() if option.role == role)
        paths = (path for value in values if value for path in (value if isinstance(value, list) else [value]))
        return list(map(self.folder.name_of, paths))

    def _step(self, index: int, entry: Any) -> Step:
        place = ("steps", index)
        if not isinstance(entry, dict):
            self._fail(
                place, "a step is a command and its options, as in `- dataset validate: {sources: golden.json}`."
            )
        self._refuse_unknown(entry, ("name", *FUNCTIONS), place, "step")
        commands = [key for key in entry if key != "name"]
        if len(commands) != 1:
            self._fail(place, f"a step has one command, and this has {len(commands)}. Start each with '-'.")
        options = entry[commands[0]] or {}
        if not isinstance(options, dict):
            self._fail((*place, commands[0]), f"the options of '{commands[0]}' must be a mapping.")
        name = str(entry.get("name", commands[0]))
        self._names[name] += 1
        if self._names[name] > 1:
            name = f"{name} #{self._names[name]}"
        filled, as_written = (
            self._filled(options, (*place, commands[0]), each) for each in (self._variables, self._defaults)
        )
        recorded = {key: value if value == as_written[key] else _digest(value) for key, value in filled.items()}
        return Step(index, name, commands[0], filled, recorded)

    def _filled(self, value: Any, place: tuple[str | int, ...], variables: Mapping[str, Any]) -> Any:
        """The value with each ``${name}`` replaced."""

        def variable(found: re.Match[str]) -> Any:
            if found[1]:
                return found[0][1:]
            if found[2] not in variables:
                fault = "is not defined above this one" if place[0] == "vars" else "is not in 'vars'"
                self._fail(place, f"the variable '{found[2]}' {fault}. {suggest(found[2], variables)}")
            return variables[found[2]]

        if isinstance(value, dict):
            return {key: self._filled(member, (*place, key), variables) for key, member in value.items()}
        if isinstance(value, list):
            return [self._filled(member, (*place, index), variables) for index, member in enumerate(value)]
        if not isinstance(value, str):
            return value
        whole = _VARIABLE.fullmatch(value)
        return variable(whole) if whole else _VARIABLE.sub(lambda found: str(variable(found)), value)

    def _refuse_unknown(
        self, given: Iterable[str], known: Iterable[str], place: tuple[str | int, ...], noun: str
    ) -> None:
        known = list(known)
        for key in given:
            if key not in known:
                by_last_word = {name.split()[-1]: name for name in known}
                meant = nearest(key, known, cutoff=0.8) or by_last_word.get(nearest(key, by_last_word) or "")
                hint = f"Did you mean '{meant}'?" if meant else f"Available: {', '.join(known)}."
                self._fail((*place, key), f"'{key}' is not a known {noun}. {hint}")

    def _fail(self, place: tuple[str | int, ...], message: str) -> NoReturn:
        node = yaml.compose(self._text, yaml.CBaseLoader)
        line = node.start_mark.line if node else 0
        for key in place:
            if isinstance(node, yaml.SequenceNode) and isinstance(key, int):
                node = node.value[key]
                line = node.start_mark.line
            elif isinstance(node, yaml.MappingNode):
                for name, value in node.value:
                    if name.value == key:
                        line, node = name.start_mark.line, value
                        break
        raise SourceError(f"{self.path}, line {line + 1}: {message}")


def commands_in(path: str) -> list[str]:
    """The commands that the steps of a pipeline file name."""
    return [step.command for step in Pipeline(path, {}).steps]


def _digest(value: Any) -> str:
    return "sha256:" + hashlib.sha256(jsontext.encode(value)).hexdigest()


def _converted(value: Any, wanted: Any) -> Any:
    """As on the command line, text may stand for a number, digits for a name, and one value for a repeatable option."""
    spellings = [value, str(value)] if type(value) is int else [value]
    for spelling in (*spellings, *([each] for each in spellings)):
        with suppress(msgspec.ValidationError):
            return msgspec.convert(spelling, wanted, strict=False)
    return msgspec.convert(value, wanted)
