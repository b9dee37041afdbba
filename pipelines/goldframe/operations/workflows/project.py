"""Where a project keeps its workflows, and each workflow its scenarios, cases and evaluators."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from goldframe.errors import SourceError, UsageError, suggest
from goldframe.formats.output.case_file import Shape
from goldframe.io import dependencies, files, jsontext
from goldframe.io.paths import StrPath
from goldframe.operations.running.settings import environment

_ROOTS = ("src/workflows", "workflows")
_INSIDE_A_WORKFLOW = {"tests", "scenarios", "prompts", "workflow.ts", "workflow.js"}


@dataclass(frozen=True)
class Workflow:
    name: str
    folder: Path
    project: Path

    @property
    def datasets(self) -> Path:
        return self.folder / "tests" / "datasets"

    @property
    def evals(self) -> Path:
        return self.folder / "tests" / "evals"

    @property
    def scenarios(self) -> Path:
        return self.folder / "scenarios"


def find_workflow(
    name: str,
    *,
    project: StrPath | None = None,
    ask_api: bool = False,
    catalog: str | None = None,
    create: bool = False,
) -> Workflow:
    """``ask_api`` lets the catalog say where a workflow lives. With ``create`` its folder need not exist yet."""
    if not name.strip() or Path(name).is_absolute() or {".", ".."} & set(name.replace("\\", "/").split("/")):
        raise UsageError(f"'{name}' is no workflow's name. Give the name of a folder in src/workflows.")
    base = project_folder(project)
    roots = [base / root for root in _ROOTS]
    if folder := _first_folder(roots, [name]):
        return Workflow(name, folder, base)
    known = known_workflows(base)
    nested = [folder for path, folder in known.items() if name in (path.replace("/", "_"), folder.name)]
    if len(nested) == 1:
        return Workflow(name, nested[0], base)
    if ask_api and (folder := _first_folder(roots, _catalog_paths(name, catalog))):
        return Workflow(name, folder, base)
    if create and not nested:
        return Workflow(name, next(filter(os.path.isdir, roots), roots[0]) / name, base)
    advice = suggest(name, known) if known else "Run this in the project's folder, or name it with --project."
    found = f"{len(nested)} workflows are" if nested else "No workflow is"
    raise SourceError(f"{found} named '{name}' in {roots[0]} or {roots[1]}. {advice}")


def project_folder(project: StrPath | None) -> Path:
    folder = Path(project or environment().get("OUTPUT_WORKFLOWS_DIR") or ".")
    if not os.path.isdir(folder):  # noqa: PTH112
        raise SourceError(f"There is no folder {folder}. Check {'--project' if project else 'OUTPUT_WORKFLOWS_DIR'}.")
    return folder


def known_workflows(base: Path) -> dict[str, Path]:
    """Each workflow's folder, by its path under the root. Workflows may be grouped in folders."""
    found: dict[str, Path] = {}
    for root in (base / root for root in _ROOTS):
        for folder, subfolders, names in os.walk(root):
            subfolders[:] = sorted(name for name in subfolders if name[0] not in "._" and name != "node_modules")
            if Path(folder) != root and (not subfolders or _INSIDE_A_WORKFLOW & {*subfolders, *names}):
                found.setdefault(Path(folder).relative_to(root).as_posix(), Path(folder))
                subfolders[:] = [name for name in subfolders if name not in _INSIDE_A_WORKFLOW]
    return found


def default_shape(workflow: Workflow) -> Shape:
    """Keyed in a project that depends on the Output framework, whose releases from 0.2 read nothing else."""
    for folder in workflow.folder.absolute().parents:
        dependencies.depends_on(path := folder / "package.json")
        if path.is_file():
            package = jsontext.decode(files.as_utf8(files.read_bytes(path), str(path)), str(path), dict)
            groups = [group for key, group in package.items() if key.lower().endswith("dependencies")]
            if any(name.startswith("@outputai/") for group in groups if isinstance(group, dict) for name in group):
                return "keyed"
    return "single"


def _first_folder(roots: list[Path], paths: list[str]) -> Path | None:
    return next((root / path for path in paths for root in roots if os.path.isdir(root / path)), None)  # noqa: PTH112


def _catalog_paths(name: str, catalog: str | None) -> list[str]:
    """The ends of the folder's path on the server, longest first."""
    from goldframe.operations.running.output_api import OutputApi

    with OutputApi.from_environment(catalog) as api:
        path = next((entry.path for entry in api.catalog() if name in (entry.name, *entry.aliases)), None)
    parts = PurePosixPath((path or "").replace("\\", "/").lstrip("/")).parent.parts
    return ["/".join(parts[start:]) for start in range(len(parts)) if ".." not in parts[start:]]
