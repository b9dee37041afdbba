"""Settings that come from the surroundings of a run."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from goldframe.errors import SourceError, UsageError
from goldframe.io import files
from goldframe.io.paths import StrPath
from goldframe.model.options import listed


def environment(folder: StrPath = ".") -> dict[str, str]:
    """The process's variables, over those of ``.env`` or of the file that OUTPUT_CLI_ENV names."""
    import dotenv

    named = os.environ.get("OUTPUT_CLI_ENV")
    path = named or str(Path(folder, ".env"))
    # Were a named file passed over, requests meant for its server would go to the default one.
    text = files.as_text(files.read_bytes(path), path) if named or Path(path).is_file() else ""
    stored = dotenv.dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value for name, value in stored.items() if value is not None} | dict(os.environ)


@dataclass(frozen=True)
class BenchSettings:
    """``root`` is the folder in which the target is imported or run."""

    target: str | None
    command: str | None
    evaluators: list[Path]
    root: str


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    target: str | None = None
    command: str | None = None
    evaluators: str | list[str] = []


def bench_settings(target: str | None, command: str | None, evaluators: Sequence[str]) -> BenchSettings:
    """What the flags give, and the rest from the nearest ``pyproject.toml``."""
    has_target = target is not None or command is not None
    folder, table = (Path(), _Table()) if has_target and evaluators else _project_table()
    paths = list(map(Path, evaluators)) or [folder / name for name in listed(table.evaluators)]
    settings = BenchSettings(target, command, paths, ".")
    if not has_target:
        settings = BenchSettings(table.target, table.command, paths, str(folder))
    lacking = {}
    if settings.target is None and settings.command is None:
        lacking["--target or --command"] = 'target = "my_module:generate"  # or: command = "node generate.js"'
    if not paths:
        lacking["--evaluators"] = 'evaluators = "evaluators.py"'
    if lacking:
        lines = "\n".join(["[tool.goldframe.bench]", *lacking.values()])
        raise UsageError(f"bench needs {', and '.join(lacking)}. Pass that, or add to pyproject.toml:\n\n{lines}")
    return settings


def _project_table() -> tuple[Path, _Table]:
    import tomllib

    candidates = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
    if not (found := next(filter(Path.is_file, candidates), None)):
        return Path(), _Table()
    path = Path(os.path.relpath(found))
    try:
        table = tomllib.loads(files.as_text(files.read_bytes(path), str(path)))
        for key in ("tool", "goldframe", "bench"):
            table = msgspec.convert(table.get(key, {}), dict)
        return path.parent, msgspec.convert(table, _Table)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SourceError(f"{path}: invalid TOML: {error}.") from None
    except msgspec.ValidationError as error:
        raise SourceError(
            f"{path}, [tool.goldframe.bench]: {error}. It takes target, command and evaluators."
        ) from None
