"""Imports a project's Python code, and keeps it apart from that of other projects in the same process."""

import builtins
import importlib
import os
import re
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.machinery import EXTENSION_SUFFIXES, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from goldframe.errors import TargetError
from goldframe.io import dependencies, files
from goldframe.io.paths import StrPath
from goldframe.operations.running.calls import described, is_library

PRIVATE_PREFIX = "_goldframe_"

# The process has one `sys.modules`, so projects take turns.
_turn = threading.RLock()


class ProjectCode:
    """The Python code of one project, for the length of a ``with`` block.

    The block must cover the calls as well as the loading, since a function may import more when it is called. Inside
    it, the project's modules hide others of the same name. Afterwards the import path, the loaded modules and the
    environment variables are as they were. Installed libraries stay loaded, as do modules that the caller imported.
    """

    def __init__(self, root: StrPath = ".", *more_folders: Path) -> None:
        self.root = Path(root)
        self._more_folders = more_folders
        self._folders: list[str] = []
        self._entry_files: dict[str, ModuleType] = {}
        self._offered: set[str] = set()
        self._loaded_before: set[str] = set()
        self._hidden: dict[str, ModuleType] = {}
        self._providers: defaultdict[str, list[str]] = defaultdict(list)
        self._import = builtins.__import__
        self._undo = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._undo.close()

    def load(self, name: str) -> ModuleType:
        """Imports a dotted name, or a ``.py`` file whose path starts from the project's root."""
        if name.endswith(".py"):
            return self.load_file(self.root / name)
        with self._importing(name):
            self._offered.add(name.partition(".")[0])
            return importlib.import_module(name)

    def load_file(self, path: Path) -> ModuleType:
        """Runs a Python file once. It may import from its own folder and from the project's root."""
        file = os.path.realpath(path)
        if file not in self._entry_files:
            source = bytes(files.read_bytes(path))
            module = ModuleType(_private_name(file))
            module.__file__ = file
            with self._importing(str(path), path.parent):
                sys.modules[module.__name__] = module
                exec(compile(source, file, "exec"), vars(module))
            self._entry_files[file] = module
        return self._entry_files[file]

    def files(self) -> list[Path]:
        """The users' own Python files that are loaded by now: the project's, and any others that it imported."""
        if not self._folders:
            return []
        known = self._loaded_before - self._offered
        found = (file for top, family in _families().items() if top not in known for file in _files_of(family))
        return sorted({Path(file) for file in found if not is_library(file)})

    @contextmanager
    def _importing(self, name: str, *folders: Path) -> Iterator[None]:
        dependencies.unrepeatable()
        if not self._folders:
            self._begin()
        importlib.invalidate_caches()
        for folder in map(os.path.realpath, (self.root, *self._more_folders, *folders)):
            if folder not in self._folders:
                self._add(folder)
        try:
            yield
        except (Exception, SystemExit) as error:
            # The message is redacted on its way out. A chained cause would be printed with any key that it quotes.
            raise TargetError(f"Cannot import {name}: {described(error)}") from None

    def _begin(self) -> None:
        self._undo.enter_context(_turn)
        self._loaded_before, self._import = set(_families()), builtins.__import__
        self._undo.callback(self._end, list(sys.path), dict(os.environ))

    def _add(self, folder: str) -> None:
        sys.path.insert(len(self._folders), folder)
        self._folders.append(folder)
        families = _families()
        for name, is_namespace in _modules_in(folder):
            self._offered.add(name)
            if not is_namespace:
                self._providers[name].append(folder)
            if len(self._providers[name]) > 1:
                builtins.__import__ = self._import_nearest  # type: ignore[assignment]
            elif name in self._loaded_before and _is_foreign(families.get(name, {}), folder, is_namespace):
                self._hidden |= {each: sys.modules.pop(each) for each in families[name]}
                self._loaded_before.remove(name)

    def _import_nearest(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        """``import``, where two of the project's folders hold a module of one name: each gets its own."""
        top = name.partition(".")[0]
        if not level and len(providers := self._providers.get(top, [])) > 1:
            importer = Path((globals or {}).get("__file__") or "")
            around = [each for each in providers if importer.is_relative_to(each)]
            folder = max((each for each in around if importer != Path(each, f"{top}.py")), key=len, default=None)
            if folder and folder != providers[0]:
                package = _private_name(folder)
                sys.modules.setdefault(package, ModuleType(package)).__path__ = [folder]
                module = self._import(f"{package}.{name}", globals, locals, fromlist, 0)
                return module if fromlist else sys.modules[f"{package}.{top}"]
        return self._import(name, globals, locals, fromlist, level)

    def _end(self, path: list[str], environment: dict[str, str]) -> None:
        builtins.__import__ = self._import
        for top, family in _families().items():
            if top not in self._loaded_before and _is_reloadable(family):
                for name, module in family.items():
                    _drop_doubtful_bytecode(module)
                    sys.modules.pop(name, None)
        sys.modules.update(self._hidden)
        sys.path[:] = path + [entry for entry in sys.path if entry not in path and is_library(str(entry))]
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update({name: value for name, value in environment.items() if os.environ.get(name) != value})


def _private_name(path: str) -> str:
    """A module name that no other path has. Every workflow's file is called evaluators.py."""
    return PRIVATE_PREFIX + re.sub(r"\W", "_", files.content_hash(os.fsencode(path)))


def _modules_in(folder: str) -> Iterator[tuple[str, bool]]:
    """Each name that can be imported from a folder, and whether it is a package with no ``__init__.py``."""
    with suppress(OSError):
        names = {entry.name.removesuffix(".py") for entry in os.scandir(folder)}
        for name in filter(str.isidentifier, names - sys.stdlib_module_names - {"goldframe", "__main__", "__init__"}):
            if spec := PathFinder.find_spec(name, [folder]):
                yield name, spec.origin is None


def _families() -> dict[str, dict[str, ModuleType]]:
    """The loaded modules, grouped by top-level name."""
    found: defaultdict[str, dict[str, ModuleType]] = defaultdict(dict)
    for name, module in sys.modules.copy().items():
        found[name.partition(".")[0]][name] = module
    return found


def _attribute(module: object, name: str) -> Any:
    """Reads a module's attribute without making a lazy module load."""
    return object.__getattribute__(module, "__dict__").get(name) if issubclass(type(module), ModuleType) else None


def _files_of(family: Mapping[str, ModuleType]) -> list[str]:
    return [file for module in family.values() if isinstance(file := _attribute(module, "__file__"), str)]


def _is_foreign(family: Mapping[str, ModuleType], folder: str, is_namespace: bool) -> bool:
    """Whether loaded modules stand in the way of a folder's own. A bare folder never hides a library."""
    found = _files_of(family)
    if is_namespace and any(map(is_library, found)):
        return False
    return any(not Path(os.path.realpath(Path(file).parent)).is_relative_to(folder) for file in found)


def _is_reloadable(family: Mapping[str, ModuleType]) -> bool:
    """Whether these are users' modules, or empty namespaces. Compiled code cannot be imported a second time."""
    if found := _files_of(family):
        return not any(is_library(file) or file.endswith(tuple(EXTENSION_SUFFIXES)) for file in found)
    return all(_attribute(module, "__path__") is not None for module in family.values())


def _drop_doubtful_bytecode(module: ModuleType) -> None:
    """Python dates a source to the second, so it would miss another edit within the second of the last one."""
    with suppress(OSError, TypeError):
        source, cached = Path(_attribute(module, "__file__")), Path(_attribute(module, "__cached__"))
        if source != cached and cached.stat().st_mtime - source.stat().st_mtime < 1:
            cached.unlink()
