"""Applies all of a workflow's evaluators: those in Python and SQL here, and those in TypeScript on its server."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from goldframe.errors import SourceError
from goldframe.formats.output.case_file import WorkflowCase
from goldframe.io import dependencies
from goldframe.io.redaction import Secrets
from goldframe.operations.running import evaluators
from goldframe.operations.running.evaluators import Evaluator
from goldframe.operations.running.runner import Trial, judge_trials
from goldframe.operations.running.user_code import ProjectCode
from goldframe.operations.workflows.eval_workflow import EvalWorkflow, ServerVerdict, open_eval_workflow
from goldframe.operations.workflows.project import Workflow, definition_in

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Judges:
    """A workflow's ``local`` evaluators, and its ``remote`` eval workflow if it has one."""

    local: Sequence[Evaluator]
    remote: EvalWorkflow | None
    timeout: float

    def judge(
        self, cases: Sequence[WorkflowCase], trials: Sequence[Trial], secrets: Secrets, concurrency: int
    ) -> Mapping[str, ServerVerdict]:
        """Fills in the trials' judgements, and gives the eval workflow's own verdict on each case."""
        judge_trials(trials, self.local, secrets, concurrency, self.timeout)
        if not self.remote:
            return {}
        verdicts = self.remote.judge(cases, trials, secrets)
        if names := {name for trial in trials for name, each in trial.judgements.items() if not each.raised}:
            _report_unmatched(trials, sorted(names))
        return verdicts


@contextmanager
def open_judges(
    workflow: Workflow, trials: Sequence[Trial], code: ProjectCode, timeout: float, *, is_run_elsewhere: bool
) -> Iterator[Judges]:
    """Readies the evaluators, so that a fault in them shows before any case runs."""
    dependencies.depends_on(workflow.evals)
    paths, has_remote = evaluators.files_in(workflow.evals), definition_in(workflow.evals) is not None
    if trials and not (paths or has_remote):
        raise SourceError(
            f"{workflow.name} has no evaluators. Write evaluators.py or evaluators.yml in {workflow.evals}."
        )
    local = evaluators.load_evaluators(paths, code) if trials and paths else []
    with ExitStack() as stack:
        remote = None
        if trials and has_remote:
            remote = stack.enter_context(open_eval_workflow(workflow, timeout, may_see_secrets=not is_run_elsewhere))
        else:
            _report_unmatched(trials, [each.name for each in local])
        yield Judges(local, remote, timeout)


def _report_unmatched(trials: Sequence[Trial], names: Sequence[str]) -> None:
    for remark in evaluators.unmatched_ground_truth((trial.case for trial in trials), names):
        log.warning("%s", remark)
