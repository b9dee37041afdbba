"""Opens what a workflow's cases run through: a Python function, a command, or the workflow on its server."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from goldframe.operations.running.calls import CallError
from goldframe.operations.running.targets import Target, open_target
from goldframe.operations.running.user_code import ProjectCode
from goldframe.operations.workflows.project import Workflow, is_name_hidden

# Statuses that say something about one run. Any other would meet every run.
_OF_ONE_RUN = {None, 400, 408, 413, 500, 502, 504}


@dataclass(frozen=True)
class TargetOptions:
    """The options ``--target``, ``--command`` and ``--timeout``."""

    target: str | Callable[..., Any] | None
    command: str | None
    timeout: float

    @property
    def uses_api(self) -> bool:
        return self.target is None and self.command is None


def code_of(workflow: Workflow) -> ProjectCode:
    """The scope in which a workflow's Python target and evaluators are loaded and called."""
    return ProjectCode(workflow.project.home, workflow.project.base)


@contextmanager
def open_workflow_target(
    workflow: Workflow, options: TargetOptions, code: ProjectCode, redact: Callable[[Any], Any]
) -> Iterator[Target]:
    """The function, else the command, else the workflow on the Output API."""
    if not options.uses_api:
        with open_target(
            target=options.target, command=options.command, redact=redact, timeout=options.timeout, code=code
        ) as target:
            yield target
        return
    from goldframe.operations.running.output_api import ApiError, ApiUnreachableError

    names = workflow.server_names(ask_api=is_name_hidden(workflow.folder))
    name = workflow.name if workflow.name in names else names[0]

    def invoke(input: Any, _model: str | None) -> Any:
        try:
            result = api.run(name, input, options.timeout)
        except ApiError as error:
            if isinstance(error, ApiUnreachableError) or error.status not in _OF_ONE_RUN:
                raise
            raise CallError(error.message) from None
        if result.failure:
            raise CallError(result.failure)
        return result.output

    with workflow.project.api() as api:
        yield Target(invoke, redact)
