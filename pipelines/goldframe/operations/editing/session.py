"""Opens a dataset under its lock, chooses cases in it, and carries out a plan once the result has been read back."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from goldframe.errors import OutputError, SourceError, UsageError, suggest
from goldframe.formats import registry
from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.values import shown
from goldframe.io import compression, files
from goldframe.io.paths import StrPath
from goldframe.io.redaction import is_redacted
from goldframe.model.case import Case
from goldframe.model.options import Reading
from goldframe.model.tables import Tables
from goldframe.operations.datasets.validate import findings_of
from goldframe.operations.editing.changes import ID, INPUT, MARK, REFERENCE, TAGS, Field, Plan, Values, is_alike
from goldframe.operations.editing.editable import Editable
from goldframe.operations.editing.outcome import Edited

_COMPARED = ("name", "input_hash", "ground_truth", "metadata", "tags", "extra")


@contextmanager
def locked_dataset(path: StrPath, reading: Reading) -> Iterator[str]:
    """Holds the lock on a dataset's file, or on its folder of workflow cases, and yields the path to open."""
    name = os.fspath(path)
    if not os.path.lexists(name):
        raise SourceError(f"File not found: {name}. `goldframe dataset create` makes one.")
    if unfit := next((option for option in ("rejects", "reshape") if reading.get(option)), None):
        raise UsageError(f"--{unfit} does not go with an edit in place, which must read every record as it stands.")
    if compression.is_compressed(name):
        raise SourceError(f"{name} is compressed, and cannot be edited in place. Unpack it first.")
    with files.locked(Path(name, "*") if Path(name).is_dir() else name):
        yield name


def recognised(path: str, reading: Reading) -> tuple[Document, Format]:
    """A dataset's file and its format. Reports and traces are refused."""
    document = Document(path, encoding=reading.get("encoding"))
    document.reading = reading
    format = registry.choose(document, reading)
    if format.holds != "cases":
        raise SourceError(f"{path} is a report ({format.name}), not a dataset. `dataset from-bench` makes one of it.")
    return document, format


def open_dataset(path: str, reading: Reading) -> Editable:
    """Reads a dataset of any format that can be edited."""
    document, format = (None, None) if Path(path).is_dir() else recognised(path, reading)
    if not (document and format) or format.name == "output":
        from goldframe.operations.editing.workflow_cases import WorkflowCases

        return WorkflowCases(path)
    if format.name == "evaly":
        from goldframe.operations.editing.evaly_file import EvalyFile

        return EvalyFile(document, format.name)
    from goldframe.operations.editing.table_file import TableFile

    dataset = TableFile(document, format.name)
    if dataset.tables.header.holds != "cases":
        raise SourceError(f"{path} holds results, and is not a dataset. `dataset from-bench` makes one of it.")
    return dataset


def cases_by_id(tables: Tables, ids: Iterable[str]) -> dict[str, Case]:
    """The case that each id names, by its own id or else by the hash of its input. Unknown ids are left out."""
    wanted = pl.Series(list(ids), dtype=pl.String).implode()
    mask = tables.cases["case_id"].is_in(wanted) | tables.cases["input_hash"].is_in(wanted)
    cases, hashes = tables.filter(mask).whole_cases(), tables.cases["input_hash"].filter(mask).to_list()
    named, counts = {case.case_id: case for case in cases}, Counter(hashes)
    for each in set(wanted[0]) - named.keys():
        if counts[each] > 1:
            raise UsageError(f"{counts[each]} cases have the input '{each}'. Name the one that is meant by its id.")
    return dict(zip(hashes, cases, strict=True)) | named


def chosen_cases(dataset: Editable, ids: str | Sequence[str], where: str | None) -> list[Case]:
    """The cases that ``ids`` name, or that meet ``where``."""
    ids = [ids] if isinstance(ids, str) else ids
    if bool(ids) == bool(where and where.strip()):
        raise UsageError("Name the cases by their ids or with --where, and not both. `dataset show` lists the ids.")
    if not ids:
        return dataset.tables.where(where).whole_cases()
    found = cases_by_id(dataset.tables, ids)
    if unknown := [each for each in ids if each not in found]:
        advice = suggest(unknown[0], dataset.tables.cases["case_id"].head(10_000))
        raise UsageError(f"Nothing was changed: {dataset.path} has no case '{unknown[0]}'. {advice}")
    return list({found[each].position: found[each] for each in ids}.values())


def carry_out(dataset: Editable, plan: Plan, *, dry_run: bool) -> Edited:
    """Edits the dataset, unless it would then be read as anything other than what the plan asks for."""
    from goldframe.operations.curation.diff import Diff, differences

    plan = replace(plan, changed=[(case, values) for case, values in plan.changed if values])
    if not (plan.changed or plan.removed or plan.added):
        return Edited(dataset.path, Diff([], [], [], dataset.tables.count()), dry_run)
    changed = [(case, dataset.with_values(dataset.record_of(case), values)) for case, values in plan.changed]
    added = [dataset.with_values(dict(plan.bases.get(at, {})), values) for at, values in enumerate(plan.added)]
    try:
        draft = dataset.draft(changed, plan.removed, added)
    except SourceError as error:
        raise OutputError(f"Nothing was changed, since the result could not be read: {error.message}") from None
    if fault := _new_fault(dataset.tables, draft.tables, plan) or _misreading(dataset, draft.tables, plan):
        raise OutputError(f"Nothing was changed in {dataset.path}: {fault}")
    diff = differences(dataset.tables, draft.tables)
    if not dry_run:
        dataset.write(draft.contents)
    diff = replace(diff, unchanged=diff.unchanged + len(diff.undecided), undecided=())
    return Edited(dataset.path, diff, dry_run, sum(values.get(MARK) is True for _, values in plan.changed), added)


def _new_fault(before: Tables, after: Tables, plan: Plan) -> str | None:
    """An error that ``validate`` would find only after the edit."""
    if not (plan.changed or plan.added):
        return None
    new = [each for each in findings_of(after) if each.severity == "error"]
    old = [each for each in findings_of(before) if each.severity == "error"] if new else []
    grown = Counter(each.rule for each in new) - Counter(each.rule for each in old)
    return next((str(each) for each in reversed(new) if each.rule in grown), None)


def _misreading(dataset: Editable, after: Tables, plan: Plan) -> str | None:
    """What would not be read back as it was meant. A new column, for one, can change what the others mean."""
    before = dataset.tables.cases
    kept = before.filter(~pl.col("position").is_in([case.position for case in plan.removed]))
    if after.count() != kept.height + len(plan.added):
        return f"it would be read as {after.count()} cases, and not {kept.height + len(plan.added)}."
    is_changed = kept["position"].is_in([case.position for case, _ in plan.changed])
    now = after.cases.head(kept.height)
    for column in _COMPARED:
        if (differs := kept[column].ne_missing(now[column]) & ~is_changed).any():
            return f"the {column} of case '{kept['case_id'].filter(differs)[0]}' would be read differently."
    intended = [*sorted(plan.changed, key=lambda pair: pair[0].position), *((Case(), each) for each in plan.added)]
    is_touched = pl.concat([is_changed, pl.repeat(True, len(plan.added), eager=True)])
    for (old, values), new in zip(intended, after.filter(is_touched).whole_cases(), strict=True):
        for field, value in _wanted(dataset, old, values).items():
            if not (is_alike(field.of(new), value) or (field.name == "output" and is_redacted(new.output))):
                return f"{field} of case '{new.case_id}' would be read as {shown(field.of(new))}, not {shown(value)}."
    fresh = after.cases.with_columns(is_duplicate=~pl.col("input_hash").is_first_distinct()).tail(len(plan.added))
    if (duplicates := fresh.filter("is_duplicate", pl.col("name").is_null())).height:
        return f"another case has the same input as {shown(duplicates['text'][0])}. To repeat one, give it an id."
    return None


def _wanted(dataset: Editable, old: Case, values: Values) -> Values:
    """The values that a case should have after the edit: the new ones, and its old ones in the other fields."""
    keeps_input = not any(field.name in ("text", "input") for field in values)
    scores = [Field("expected", dimension) for dimension in old.expected or ()]
    kept = [ID, REFERENCE, TAGS, *scores, *([INPUT] if keeps_input else ())] if old.position else []
    new = {field: dataset.as_read(field, value, old) for field, value in values.items()}
    return {field: field.of(old) for field in kept} | new
