"""Makes workflow cases of scenarios, inputs, trace files and recent runs."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

from goldframe.errors import UsageError
from goldframe.formats.output.case_file import Shape
from goldframe.io import dependencies
from goldframe.io.paths import RelativePath, StrPath
from goldframe.model.options import Reading, Sources
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.operations.running.calls import TIMEOUT, check_limits
from goldframe.operations.workflows import scenarios, store
from goldframe.operations.workflows.candidate import Candidate, Placement
from goldframe.operations.workflows.placing import Placer
from goldframe.operations.workflows.project import Project, Workflow, find_workflow
from goldframe.operations.workflows.target import TargetOptions

_DOWNLOADS = 5
_SERVER_DEFAULT = 100
_SHOWN = 20
_SAVED = ("created", "updated", "unchanged")
_SCENARIO_OPTIONS = {"--name", "--target", "--command", "--no-run"}
_OPTIONS_OF = {
    "a scenario": _SCENARIO_OPTIONS,
    "--input": _SCENARIO_OPTIONS,
    "--trace": {"--name", "--where", "--order-by", "--limit"},
    "--download": {"--limit"},
}


@dataclass(frozen=True)
class Generation(Outcome):
    """What became of each scenario, trace or run. ``why_none`` is what to say where there was none."""

    workflow: str
    cases: Sequence[Placement]
    why_none: str

    @property
    def passed(self) -> bool:
        statuses = {entry.status for entry in self.cases}
        return "failed" not in statuses and not statuses.isdisjoint(_SAVED)

    def to_json(self) -> Any:
        return {"passed": self.passed, "workflow": self.workflow, "cases": self.cases}

    def describe(self) -> Iterator[Block]:
        counts: Counter[str] = Counter()
        for entry in self.cases:
            counts[entry.status] += 1
            if entry.status == "failed":
                yield Line(f"Could not save {entry.name}: {entry.reason}", "bad")
            elif counts[entry.status] <= _SHOWN:
                line = f"{entry.status.capitalize()} {entry.name}: {entry.reason or entry.path}"
                yield Line(line, "warning" if entry.reason else "plain")
        tally = ", ".join(f"{count} {status}" for status, count in counts.items()) or self.why_none
        more = " --json lists them all." if max(counts.values(), default=0) > _SHOWN else ""
        opening = "Nothing was saved" if counts.keys().isdisjoint(_SAVED) else f"Cases of {self.workflow}"
        yield Line(f"{opening}: {tally}.{more}", "good" if self.passed else "bad")


def generate_cases(
    workflow: str,
    scenario: str | None = None,
    *,
    project: StrPath | None = None,
    input: str | None = None,
    name: str | None = None,
    target: str | Callable[..., Any] | None = None,
    command: str | None = None,
    no_run: bool = False,
    trace: Sources | None = None,
    where: str | None = None,
    order_by: str | None = None,
    download: bool = False,
    limit: int | None = None,
    catalog: str | None = None,
    include_failed: bool = False,
    shape: Shape | None = None,
    force: bool = False,
    concurrency: int = 32,
    timeout: float = TIMEOUT,
    **reading: Unpack[Reading],
) -> Generation:
    """Makes cases of a scenario or an input, of trace files, or of a workflow's recent runs.

    Give one of ``scenario``, ``input``, ``trace`` and ``download``.

    Args:
        workflow: The workflow's name, an alias or its folder's name.
        scenario: The name of a JSON file in the workflow's ``scenarios`` folder.
        project: The folder that holds ``src/workflows`` and ``.env``. By default, the working directory.
        input: An input as JSON text, or the path of a JSON file.
        name: The case's name, where one case is made.
        target: A Python function, or its name as ``module:function``, to run in place of the Output API.
        command: A shell command to run it through instead.
        no_run: Saves the input without running it.
        trace: Trace files, folders or globs, or tables that hold traces.
        where: A SQL condition that chooses among the traces.
        order_by: The SQL order in which traces are taken.
        download: Fetches recent runs from the Output API.
        limit: How many traces or runs to take. By default, every trace or five runs.
        catalog: The Output catalog.
        include_failed: Keeps the input of a run that gave no result.
        shape: The shape of new files. By default, the one that most of the folder has.
        force: Replaces a case's other input, and takes a trace file of another workflow.
        concurrency: How many runs are fetched at once.
        timeout: How many seconds a run may take.
        **reading: How files are read and which secrets are redacted, as for ``load``.

    Returns:
        What became of each of the ``cases``. It has not ``passed`` if none was saved, or one failed.

    Raises:
        UsageError: The arguments do not go together.
        SourceError: The workflow, a scenario or a trace cannot be found or read.
        TargetError: The target cannot be loaded or reached.
    """
    trace = None if isinstance(trace, list | tuple) and not trace else trace
    is_traced = trace is not None
    origins = {"a scenario": scenario, "--input": input, "--trace": trace, "--download": download or None}
    options = {"--name": name, "--target": target, "--command": command, "--no-run": no_run or None}
    _check_usage(origins, options | {"--where": where, "--order-by": order_by, "--limit": limit})
    check_limits(concurrency, timeout)
    if not (is_traced or no_run):
        dependencies.unrepeatable()
    uses_api = not (is_traced or no_run or target or command)
    home = Project.at(project, catalog)
    # The API and Output's traces both refuse a mistyped name, so no folder is made for one.
    may_create = uses_api or is_traced or not home.folders
    place = find_workflow(workflow, home, ask_api=uses_api, create=may_create)

    items: Sequence[Candidate | Placement]
    if download:
        from goldframe.operations.workflows.download import from_api

        count = _DOWNLOADS if limit is None else limit or _SERVER_DEFAULT
        items = from_api(place, count, concurrency, include_failed, reading)
    elif trace is not None:
        from goldframe.operations.workflows.recorded import from_traces, is_one_file

        # A folder of logs holds every workflow's runs, and --force may be given for another reason.
        traced = _of_workflow(from_traces(trace, where, order_by, reading), place, force and is_one_file(trace))
        items = _renamed(list(_first(traced, limit, include_failed)), name, include_failed)
    else:
        candidate = _written(place, scenario, _located(input, project), name, reading.get("encoding"))
        # A run may cost money, so what would stop its saving is looked for first.
        if not (no_run or Placer(place, shape, force).obstacle(candidate)):
            candidate = scenarios.run(candidate, place, TargetOptions(target, command, timeout), reading)
        items = [candidate]
    why_none = f"the server lists no runs of {workflow}" if download else "no trace meets the condition"
    return Generation(workflow, _saved(items, place, shape, force, include_failed), why_none)


def _check_usage(origins: Mapping[str, object], options: Mapping[str, Any]) -> None:
    chosen = [origin for origin, value in origins.items() if value is not None]
    if len(chosen) != 1:
        found = f", not {' and '.join(chosen)}" if chosen else ""
        raise UsageError(f"Give one of a scenario, --input, --trace and --download{found}.")
    given = [option for option, value in options.items() if value is not None]
    if unused := [option for option in given if option not in _OPTIONS_OF[chosen[0]]]:
        raise UsageError(f"{unused[0]} does not go with {chosen[0]}. Leave it out.")
    if len({"--target", "--command", "--no-run"}.intersection(given)) > 1:
        raise UsageError("Give only one of --target, --command and --no-run.")
    if options["--name"] is not None and not (options["--name"].strip() and options["--name"].isprintable()):
        raise UsageError("--name is blank or holds a control character. Give the case a name.")
    if (options["--limit"] or 0) < 0:
        raise UsageError(f"--limit is {options['--limit']}. Give a number of cases.")


def _located(input: str | None, project: StrPath | None) -> str | None:
    """Returns ``--input``. In a pipeline, a path in it is made to start from the pipeline's folder."""
    is_path = input is not None and not scenarios.is_json(input)
    return (
        os.fspath(replace(project, given=input)) if input and is_path and isinstance(project, RelativePath) else input
    )


def _written(
    place: Workflow, scenario: str | None, input: str | None, name: str | None, encoding: str | None
) -> Candidate:
    if scenario is None:
        candidate = scenarios.from_input(input or "", encoding)
    else:
        candidate = scenarios.from_scenario(place, scenario, encoding)
    return replace(candidate, name=name, former_name=None) if name else candidate


def _of_workflow(
    traced: Iterable[tuple[Candidate | Placement, str | None]], place: Workflow, force: bool
) -> Iterator[Candidate | Placement]:
    is_sure = place.folder.is_dir() or not place.project.folders
    names = {place.name, place.folder.name, *place.server_names(ask_api=False)}
    for candidate, origin in traced:
        if origin in names or (is_sure and (origin is None or force)):
            yield candidate
        elif origin is None or force:
            find_workflow(place.name, place.project)  # Raises, with the near names.
        else:
            reason = f"it is a run of {origin}, not of {place.name}. To take it, name its file with --force."
            yield Placement(candidate.name, "skipped", reason=reason)


def _can_be_saved(item: Candidate | Placement, include_failed: bool) -> bool:
    return isinstance(item, Candidate) and not item.objection(include_failed)


def _first(
    items: Iterable[Candidate | Placement], limit: int | None, include_failed: bool
) -> Iterator[Candidate | Placement]:
    """Yields items up to the limit, towards which only those that can become cases count."""
    count = 0
    for item in items:
        yield item
        count += _can_be_saved(item, include_failed)
        if limit and count == limit:
            return


def _renamed(items: list[Candidate | Placement], name: str | None, include_failed: bool) -> list[Candidate | Placement]:
    if name is None:
        return items
    usable = [index for index, item in enumerate(items) if _can_be_saved(item, include_failed)]
    if len(usable) > 1:
        raise UsageError(f"--name names one case, and {len(usable)} traces were chosen. Add --limit 1.")
    return [
        replace(item, name=name, former_name=None) if index in usable and isinstance(item, Candidate) else item
        for index, item in enumerate(items)
    ]


def _saved(
    items: Iterable[Candidate | Placement], place: Workflow, shape: Shape | None, force: bool, include_failed: bool
) -> list[Placement]:
    usable, left_out = [], []
    for item in items:
        if isinstance(item, Placement):
            left_out.append(item)
        elif reason := item.objection(include_failed):
            left_out.append(Placement(item.name, "skipped", reason=reason))
        else:
            usable.append(item)
    if not usable:
        return left_out
    with store.locked(place.datasets):
        return [*Placer(place, shape, force).place(usable), *left_out]
