"""Finds a project's workflows, and each workflow's scenarios, cases and evaluators."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Self

from goldframe.errors import SourceError, TargetError, UsageError, suggest
from goldframe.formats.output.case_file import Shape
from goldframe.io import dependencies, files, jsontext
from goldframe.io.paths import StrPath
from goldframe.operations.running.settings import environment

if TYPE_CHECKING:
    from goldframe.operations.running.output_api import CatalogEntry, OutputApi

log = logging.getLogger(__name__)

_ROOTS = ("src/workflows", "workflows")
_DEFINITIONS = ("workflow.ts", "workflow.js")
_INSIDE_A_WORKFLOW = {"tests", "scenarios", "prompts", *_DEFINITIONS}

_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|`(?:[^`\\]|\\.)*`"""
_TOKEN = re.compile(rf"//[^\n]*|/\*.*?\*/|({_QUOTED}|[\w$]+|\S)", re.DOTALL)


@dataclass(frozen=True)
class Project:
    """A project's folder, which holds its ``.env`` and in which targets run, and the catalog that its server uses."""

    home: Path
    catalog: str | None = None

    @classmethod
    def at(cls, folder: StrPath | None, catalog: str | None = None) -> Self:
        if folder and not os.path.isdir(folder):  # noqa: PTH112
            raise SourceError(f"There is no folder {folder}. Check --project.")
        return cls(Path(folder or "."), catalog)

    @cached_property
    def settings(self) -> Mapping[str, str]:
        """The process's variables, over those of ``.env`` or of the file that OUTPUT_CLI_ENV names."""
        return environment(self.home)

    @cached_property
    def base(self) -> Path:
        """The folder that holds ``src/workflows``."""
        is_named = self.home != Path() and any((self.home / root).is_dir() for root in _ROOTS)
        base = self.home if is_named else self.home / self.settings.get("OUTPUT_WORKFLOWS_DIR", "")
        if not os.path.isdir(base):  # noqa: PTH112
            raise SourceError(f"There is no folder {base}. Check OUTPUT_WORKFLOWS_DIR.")
        return base

    @cached_property
    def folders(self) -> dict[str, Path]:
        """Each workflow's folder, by its path under the root. Workflows may be grouped in folders."""
        found: dict[str, Path] = {}
        for root in (self.base / root for root in _ROOTS):
            for folder, subfolders, names in os.walk(root):
                subfolders[:] = sorted(name for name in subfolders if name[0] not in "._" and name != "node_modules")
                if Path(folder) != root and (not subfolders or _INSIDE_A_WORKFLOW & {*subfolders, *names}):
                    found.setdefault(Path(folder).relative_to(root).as_posix(), Path(folder))
                    subfolders[:] = [name for name in subfolders if name not in _INSIDE_A_WORKFLOW]
        return found

    @cached_property
    def catalog_entries(self) -> "Sequence[CatalogEntry]":
        with self.api() as api:
            return api.catalog()

    def api(self) -> "OutputApi":
        """A new client of the project's server."""
        from goldframe.operations.running.output_api import OutputApi

        return OutputApi.from_settings(self._api_settings, self.catalog)

    @cached_property
    def _api_settings(self) -> Mapping[str, str]:
        from goldframe.operations.running.output_api import REFERENCE_PREFIX, UNRESOLVED_TOKEN

        if self.settings.get("OUTPUT_API_AUTH_TOKEN", "").strip().startswith(REFERENCE_PREFIX):
            log.warning("%s", UNRESOLVED_TOKEN)
        return self.settings

    def folder_of(self, entry: "CatalogEntry") -> Path | None:
        """The folder here of a workflow on the server: the longest end of its path that exists."""
        parts = PurePosixPath((entry.path or "").replace("\\", "/").lstrip("/")).parent.parts
        return self.first_folder(["/".join(parts[start:]) for start in range(len(parts)) if ".." not in parts[start:]])

    def first_folder(self, paths: Sequence[str]) -> Path | None:
        return next(filter(os.path.isdir, (self.base / root / path for path in paths for root in _ROOTS)), None)


@dataclass(frozen=True)
class Workflow:
    """A workflow's folder in a project. ``name`` is the one that the user gave, which may be the folder's."""

    name: str
    folder: Path
    project: Project = field(repr=False)

    @property
    def datasets(self) -> Path:
        return self.folder / "tests" / "datasets"

    @property
    def evals(self) -> Path:
        return self.folder / "tests" / "evals"

    @property
    def scenarios(self) -> Path:
        return self.folder / "scenarios"

    def server_names(self, *, ask_api: bool) -> list[str]:
        """The name under which the server runs it, and then its aliases."""
        with suppress(TargetError):  # Whatever is asked of the server next reports its fault.
            entries = self.project.catalog_entries if ask_api else ()
            named = [entry for entry in entries if self.name in entry.names]
            for entry in named or [entry for entry in entries if self.project.folder_of(entry) == self.folder]:
                return entry.names
        return declared_names(self.folder) or [self.name]


def find_workflow(name: str, project: Project, *, ask_api: bool = False, create: bool = False) -> Workflow:
    """Finds a workflow by its own name, an alias or its folder's name.

    ``ask_api`` lets the catalog say where it lives. With ``create`` its folder need not exist yet.
    """
    if not name.strip() or Path(name).is_absolute() or {".", ".."} & set(name.replace("\\", "/").split("/")):
        raise UsageError(f"'{name}' is no workflow's name. Give the name of a folder in src/workflows.")
    exact = project.first_folder([name])
    if exact and definition_in(exact):
        return Workflow(name, exact, project)
    declared = {folder: declared_names(folder) for folder in project.folders.values() if definition_in(folder)}
    matches = [folder for folder, names in declared.items() if name in names]
    if exact and matches:
        log.warning("'%s' is defined in %s, so the cases in %s are not used. Move them there.", name, matches[0], exact)
    by_path = [folder for path, folder in project.folders.items() if name in (path.replace("/", "_"), folder.name)]
    matches = matches or ([exact] if exact else by_path)
    if len(matches) == 1:
        return Workflow(name, matches[0], project)
    may_be_hidden = any(map(is_name_hidden, declared)) and "OUTPUT_API_URL" in project.settings
    if (ask_api or may_be_hidden) and (folder := _in_catalog(name, project, is_needed=ask_api)):
        return Workflow(name, folder, project)
    roots = [project.base / root for root in _ROOTS]
    if create and not matches:
        return Workflow(name, next(filter(os.path.isdir, roots), roots[0]) / name, project)
    known = dict.fromkeys([*project.folders, *(each for names in declared.values() for each in names)])
    advice = suggest(name, known) if known else "Run this in the project's folder, or name it with --project."
    found = f"{len(matches)} workflows are" if matches else "No workflow is"
    raise SourceError(f"{found} named '{name}' in {roots[0]} or {roots[1]}. {advice}")


def _in_catalog(name: str, project: Project, *, is_needed: bool) -> Path | None:
    with suppress(*(() if is_needed else (TargetError,))):
        return next((project.folder_of(entry) for entry in project.catalog_entries if name in entry.names), None)
    return None


def definition_in(folder: Path) -> Path | None:
    """The TypeScript or JavaScript file that defines a folder's workflow."""
    return next((folder / name for name in _DEFINITIONS if (folder / name).is_file()), None)


def declared_names(folder: Path) -> list[str]:
    """The name and aliases that stand as plain text in a folder's ``workflow({name: ..., aliases: [...]})``."""
    if not (path := definition_in(folder)):
        return []
    tokens = list(filter(None, _TOKEN.findall(str(files.read_bytes(path), "utf-8", "replace"))))
    openings = (["workflow", "(", "{"], ["evalWorkflow", "(", "{"])
    start = next((at + 3 for at in range(len(tokens)) if tokens[at : at + 3] in openings), len(tokens))
    members: list[list[str]] = [[]]
    depth = 0
    for token in tokens[start:]:
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if depth < 0:
            break
        if token == "," and not depth:
            members.append([])
        else:
            members[-1].append(token)
    values = {member[0].strip("'\""): member[2:] for member in members if member}
    name = values.get("name", [])
    texts = [token[1:-1] for token in (*name, *values.get("aliases", ())) if _is_plain_text(token)]
    return texts if len(name) == 1 and _is_plain_text(name[0]) else []


def is_name_hidden(folder: Path) -> bool:
    """Whether a folder defines a workflow whose name is computed in code, so that only its server knows it."""
    return definition_in(folder) is not None and not declared_names(folder)


def _is_plain_text(token: str) -> bool:
    return len(token) > 2 and token[0] in "'\"`" and "${" not in token


def default_shape(datasets: Path) -> Shape:
    """Keyed in a project that depends on the Output framework, whose releases from 0.2 read nothing else."""
    for folder in datasets.absolute().parents:
        dependencies.depends_on(path := folder / "package.json")
        if path.is_file():
            package = jsontext.decode(files.as_utf8(files.read_bytes(path), str(path)), str(path), dict)
            groups = [group for key, group in package.items() if key.lower().endswith("dependencies")]
            if any(name.startswith("@outputai/") for group in groups if isinstance(group, dict) for name in group):
                return "keyed"
    return "single"
