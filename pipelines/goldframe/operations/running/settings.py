"""Settings that come from a project: its variables, and ``[tool.goldframe.bench]`` in its ``pyproject.toml``."""

import io
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from goldframe.errors import SourceError
from goldframe.io import files
from goldframe.io.paths import StrPath
from goldframe.model.options import InputFile

RUBRIC_PREFIX = "rubric:"

Function = Callable[..., Any]
Evaluators = InputFile | Function | Sequence[InputFile | Function]


def environment(folder: StrPath = ".") -> dict[str, str]:
    """The process's variables, over those of the folder's ``.env`` or of the file that OUTPUT_CLI_ENV names."""
    import dotenv

    named = os.environ.get("OUTPUT_CLI_ENV")
    path = named or str(Path(folder, ".env"))
    # Were a named file passed over, requests meant for its server would go to the default one.
    text = files.as_text(files.read_bytes(path), path) if named or Path(path).is_file() else ""
    stored = dotenv.dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value for name, value in stored.items() if value is not None} | dict(os.environ)


@dataclass(frozen=True)
class TargetSettings:
    """What makes the outputs: a function, a command, or else built-in models. ``root`` is where code is run."""

    root: Path
    function: str | Function | None
    command: str | None
    models: list[str]
    model_url: str | None
    prompt_template: Path | None
    model_param: Mapping[str, Any]
    price: list[str]

    @property
    def is_builtin(self) -> bool:
        return self.function is None and self.command is None


@dataclass(frozen=True)
class ScoringSettings:
    """What scores the outputs: the user's files and functions, and the built-in scorers that ``names`` lists."""

    evaluators: list[Path | Function]
    names: list[str]
    judge: str | None
    judge_url: str | None


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    target: str | None = None
    command: str | None = None
    model: str | list[str] = []
    model_url: str | None = None
    prompt_template: str | None = None
    model_param: dict[str, Any] = {}
    price: str | list[str] = []
    evaluators: str | list[str] = []
    score: str | list[str] = []
    dimensions: str | list[str] = []
    judge: str | None = None
    judge_url: str | None = None
    retries: int | None = None
    rpm: float | None = None
    concurrency: int | None = None
    timeout: float | None = None


class ProjectSettings:
    """The nearest ``pyproject.toml`` at or above a folder. Its methods let the given options win over that file."""

    def __init__(self, project: StrPath | None) -> None:
        self.folder = Path(project or ".")
        if not self.folder.is_dir():
            raise SourceError(f"The project's folder was not found: {self.folder}")
        self._table_folder, self.table = _nearest_table(self.folder)

    def variables(self) -> dict[str, str]:
        """The environment, with the ``.env`` of the folder, or else the one beside the ``pyproject.toml``."""
        return environment(self.folder if (self.folder / ".env").is_file() else self._table_folder)

    def code_folder(self, is_given: bool) -> Path:
        """Where code is imported from: the project's folder if an option named it, and else the file's."""
        return self.folder if is_given else self._table_folder

    def target(
        self,
        *,
        target: str | Function | None,
        command: str | None,
        model: str | Sequence[str],
        model_url: str | None,
        prompt_template: StrPath | None,
        model_param: Mapping[str, Any] | None,
        price: str | Sequence[str],
    ) -> TargetSettings:
        table, root = self.table, self.folder
        if target is None and command is None:
            target, command = table.target, table.command
            root = root if target is None and command is None else self._table_folder
        elif table.target is None and table.command is None:
            table = _Table()  # Its settings are for built-in models.
        models, usual_models = as_list(model), as_list(table.model)
        # The file's address and price were written for its own models. Another's key must not go there.
        is_usual = not usual_models or set(models) <= set(usual_models)
        template = prompt_template or (table.prompt_template and self._table_folder / table.prompt_template)
        return TargetSettings(
            root,
            target,
            command,
            list(dict.fromkeys(models or usual_models)),
            model_url if model_url is not None or not is_usual else table.model_url,
            Path(template) if template else None,
            {**table.model_param, **(model_param or {})},
            as_list(price) or (as_list(table.price) if is_usual else []),
        )

    def scoring(
        self,
        *,
        evaluators: Evaluators,
        score: str | Sequence[str],
        dimensions: str | Sequence[str],
        judge: str | None,
        judge_url: str | None,
    ) -> ScoringSettings:
        table = self.table
        given = [each if callable(each) else Path(each) for each in as_list(evaluators)]
        names = _scorers(score, dimensions, self.folder) or _scorers(table.score, table.dimensions, self._table_folder)
        is_usual = judge is None or table.judge in (None, judge)
        return ScoringSettings(
            given or [self._table_folder / name for name in as_list(table.evaluators)],
            names,
            judge or table.judge,
            judge_url if judge_url is not None or not is_usual else table.judge_url,
        )


def as_list(given: Any) -> list[Any]:
    """The values of an option that takes one or several."""
    return [given] if isinstance(given, str | os.PathLike) or callable(given) else list(given or ())


def _scorers(score: str | Sequence[str], dimensions: str | Sequence[str], folder: Path) -> list[str]:
    """The names, which commas may join, with each rubric's path made to start from ``folder``."""
    names = []
    for entry in (*as_list(score), *as_list(dimensions)):
        plain, prefix, path = entry.partition(RUBRIC_PREFIX)
        names += [name.strip() for name in plain.split(",") if name.strip()]
        names += [f"{prefix}{folder / path}"] if prefix else []
    return list(dict.fromkeys(names))


def _nearest_table(start: Path) -> tuple[Path, _Table]:
    import tomllib

    real = start.resolve()
    steps = next((n for n, folder in enumerate((real, *real.parents)) if (folder / "pyproject.toml").is_file()), None)
    if steps is None:
        return start, _Table()
    path = start.joinpath(*[".."] * steps, "pyproject.toml")
    try:
        table = tomllib.loads(files.as_text(files.read_bytes(path), str(path)))
        for key in ("tool", "goldframe", "bench"):
            table = msgspec.convert(table.get(key, {}), dict)
        return path.parent, msgspec.convert({key.replace("-", "_"): value for key, value in table.items()}, _Table)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SourceError(f"{path}: invalid TOML: {error}.") from None
    except msgspec.ValidationError as error:
        keys = ", ".join(_Table.__struct_fields__).replace("_", "-")
        raise SourceError(f"{path}, [tool.goldframe.bench]: {error}. It takes {keys}.") from None
