"""Reads the runs of a verdict, and chooses their model."""

from collections.abc import Sequence

from goldframe.errors import SourceError, UsageError, suggest
from goldframe.loading import sources
from goldframe.model.options import Reading, Sources
from goldframe.model.projection import Projection
from goldframe.model.tables import Tables
from goldframe.operations.verdicts.policy import COSTS, Policy

CASES = ("cases.case_id", "cases.text", "cases.tags", "cases.metadata", "cases.ground_truth")
RESULTS = ("results.overall", *(f"results.{name}" for name in COSTS), "scores.is_metric", "scores.verdict")
SCORES = (*CASES, *RESULTS, "results.error")
# What the reports show of a case.
DETAILS = ("results.output", "scores.reason")


def parts_for(policy: Policy, *, is_detailed: bool) -> list[str]:
    """The tables and columns that a policy and the reports need, beyond the usual ones."""
    if policy.must_pass:
        return ["cases", "expected", "results", "scores"]
    return list(DETAILS if is_detailed else ())


def read_results(source: Sources, parts: Sequence[str], models: Sequence[str | None], reading: Reading) -> Tables:
    """Reads only ``models``, unless one of them is unnamed or turns out not to be there."""

    def read(named: tuple[str, ...] | None) -> Tables:
        tables = sources.read_leniently(source, Projection.of(*parts, models=named), reading)
        return tables.holding("results", "traces")

    named = tuple(dict.fromkeys(filter(None, models)))
    if all(models):
        tables = read(named)
        if all(set(named) <= set(header.models) for header in tables.headers):
            return tables
    return read(None)


def set_aside(sides: Sequence[Tables], inputs: Sources, reading: Reading) -> None:
    """Deals with the unreadable records of both sides at once, since they share one ``rejects`` file."""
    sources.set_aside([finding for side in sides for finding in side.findings if finding.unreadable], inputs, reading)


def source_names(tables: Tables) -> str:
    """What a message calls the sources of one side."""
    first, *others = (header.source for header in tables.headers)
    return f"{first} and {len(others)} more" if len(others) > 2 else ", ".join([first, *others])


def models_of(tables: Tables) -> list[str]:
    return list(dict.fromkeys(model for header in tables.headers for model in header.models))


def choose_model(tables: Tables, model: str | None, usual: str | None, flag: str) -> str:
    """Returns ``model``, else the ``usual`` one if it is there, else the only model."""
    source, models = source_names(tables), models_of(tables)
    if not models:
        raise SourceError(f"{source} holds no results. Name a report, or another file with a run's scores.")
    if model is not None and model not in models:
        raise UsageError(f"{source} has no model '{model}'. {suggest(model, models)}")
    if (wanted := model or usual) in models:
        return str(wanted)
    if len(models) > 1:
        lacks = f", and not '{usual}'" if usual else ""
        raise UsageError(f"{source} has {len(models)} models{lacks}. Choose one with {flag}: {', '.join(models)}.")
    return models[0]
