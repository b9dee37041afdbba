"""``dataset from-bench --update``: accepts a run's scores into an existing golden set."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from goldframe.errors import SourceError, UsageError
from goldframe.formats.document import Document
from goldframe.formats.evaly.items import scores_key
from goldframe.formats.evaly.kinds import Kind, container_of
from goldframe.io import files, jsontext
from goldframe.io.paths import StrPath, as_given
from goldframe.io.text import counted
from goldframe.model.options import Reading, Sources
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.projection import EVERYTHING
from goldframe.model.tables import Tables
from goldframe.operations.curation.diff import Diff, differences
from goldframe.operations.editing.changes import OUT_OF_DATE
from goldframe.operations.editing.evaly_file import REMOVED_INPUTS, read_editable, rewrite
from goldframe.operations.golden import header
from goldframe.operations.golden.criteria import Criteria, read_runs
from goldframe.operations.golden.items import corrected_references, items_of
from goldframe.operations.golden.selection import Existing, LeftOut, Selection, select_golden
from goldframe.operations.verdicts.baseline import Baseline, baseline_of, side_of_golden
from goldframe.operations.verdicts.changes import changed_evaluators, changed_references
from goldframe.operations.verdicts.doubt import some
from goldframe.operations.verdicts.facts import HeaderFacts
from goldframe.operations.verdicts.side import Side

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Updated(Outcome):
    """What ``--update`` changed. ``tables`` is the golden set as it now stands."""

    path: str
    model: str
    left_out: LeftOut
    diff: Diff
    tables: Tables = field(repr=False)

    def to_json(self) -> Any:
        return {"path": self.path, "model": self.model, "left_out": self.left_out, **self.diff.to_json()}

    def describe(self) -> Iterator[Block]:
        yield from self.diff.describe()
        yield Line(f"Updated {self.path} with the scores of {self.model}.", "good")
        if str(self.left_out):
            yield Line(f"Left out: {self.left_out}", "warning")


def update_golden(target: StrPath, reports: Sources, criteria: Criteria, reading: Reading) -> Updated:
    path, name = os.fspath(target), as_given(target)
    with files.locked(path):
        before = read_editable(path, EVERYTHING)
        recorded, baseline = before.header.extra_keys, baseline_of(before.header)
        criteria = replace(
            criteria,
            model=criteria.model or recorded.get("source_model"),
            min_score=recorded.get("min_score") if criteria.min_score is None else criteria.min_score,
            human_scores=criteria.human_scores or recorded.get("human_scores") is True,
        )
        golden = side_of_golden(before, baseline)
        # SQL in a data file is never run, so the set takes in new cases only when --where is given again.
        takes_new_cases = bool(criteria.where) or not recorded.get("where")
        if not takes_new_cases:
            log.info("%s was made with --where, so no new case joins it. Give the condition again to add them.", name)
        existing = Existing(before, _removed(recorded, baseline, golden), takes_new_cases)
        selection = select_golden(read_runs(reports, criteria, reading), criteria, existing)
        _refuse_mixture(golden, selection)
        document = Document(path)
        rewrite(document, _accepting(document.value, selection, golden, baseline))
        after = read_editable(path, EVERYTHING)
    if recorded.get("calibration") and not selection.has_repeats:
        log.warning("%s is no longer calibrated: one run does not show the noise. Update it from several.", name)
    if criteria.sheet and (
        dropped := selection.standings.filter(pl.col("position") <= selection.settled, cause="removed").height
    ):
        log.warning(
            "%s still holds %s that the sheet drops. `dataset apply` removes them.", name, counted(dropped, "case")
        )
    return Updated(name, selection.model, selection.left_out, differences(before, after), after)


def _removed(recorded: dict[str, Any], baseline: Baseline | None, golden: Side) -> list[str]:
    """The inputs that ``dataset remove`` noted, and those that were measured once and have gone from the file."""
    noted = recorded.get(REMOVED_INPUTS)
    measured = set(baseline.lines()["input_hash"]) if baseline else set()
    return sorted(
        {*map(str, noted if isinstance(noted, list) else ()), *measured.difference(golden.cases["input_hash"])}
    )


def _refuse_mixture(golden: Side, selection: Selection) -> None:
    """Refuses to leave old scores beside those of another model or evaluator."""
    left = golden.means.join(selection.expected, ["position", "dimension"], how="anti")
    usual = golden.headers[0].extra_keys.get("source_model")
    untouched = left.join(selection.kept, "position", how="anti")
    if usual not in (None, selection.model) and untouched.height:
        old, new, stale = f"of {usual}", f"of {selection.model}", untouched
    elif changed := changed_evaluators(golden, selection.side):
        old, new = f"of an earlier evaluator of {some(changed)}", "of the new one"
        stale = untouched.filter(pl.col("dimension").is_in(changed), ~pl.col("is_typed"))
    else:
        return
    if count := stale["position"].n_unique():
        raise UsageError(
            f"{golden.name} holds the scores {old}, and {counted(count, 'case')} would keep those beside the scores "
            f"{new}. Update from a run of every case, or make a new set with --output."
        )


def _new_references(golden: Side, selection: Selection) -> pl.DataFrame:
    """Returns ``position, ground_truth`` where the run's scores stand on another reference than the golden set's."""
    theirs = selection.references.unique("position", keep="first").join(selection.kept, "position", how="semi")
    corrected = corrected_references(selection).select("position", ground_truth="corrected")
    pairs = golden.cases.join(theirs, "position", suffix="_after", maintain_order="left").join(
        corrected, "position", how="anti"
    )
    differing = pairs.filter(changed_references(pairs) | pairs["ground_truth"].is_null())
    if edited := differing.filter("is_reference_edited")["case_id"].to_list():
        raise SourceError(
            f"{selection.side.name} was scored against other reference answers than those that were since written "
            f"into {golden.name} ({some(edited)}). Nothing was changed. Run the golden set again, and update from that."
        )
    return pl.concat([differing.select("position", ground_truth="ground_truth_after"), corrected])


def _accepting(old: Any, selection: Selection, golden: Side, earlier: Baseline | None) -> Any:
    references = _new_references(golden, selection)
    if isinstance(old, list):
        if directions := selection.side.facts.lower_is_better:
            raise SourceError(
                f"{golden.name} is a bare list, and has no header to say that lower is better for {some(directions)}. "
                'Write it as {"items": [...]}, or make a new set with --output.'
            )
        return _items(old, selection, references)
    container = container_of(old)
    baseline, known = header.measurements(selection, references)
    if earlier:
        # The lines of cases that this run lacks stay, and with them the memory of those that were removed.
        renewed = set(selection.kept["input_hash"])
        baseline.cases = sorted(
            [*baseline.cases, *(line for line in earlier.cases if line.partition(",")[0] not in renewed)]
        )
    stale = dict.fromkeys(key for key in ("calibration", "target", "labels") if key in old)
    new = old | stale | header.provenance(selection) | _merged_facts(golden.facts, selection, old)
    return new | {container: _items(old.get(container, []), selection, references)} | header.as_keys(baseline, known)


def _merged_facts(old: HeaderFacts, selection: Selection, keys: dict[str, Any]) -> dict[str, Any]:
    """The run speaks for the dimensions that it scored, and the golden set for the rest."""
    new, scored = selection.side.facts, selection.dimensions

    def direction(word: str, theirs: list[str] | None, ours: list[str] | None) -> list[str]:
        kept = [name for name in ours or () if name not in scored or new.direction(name) in (word, None)]
        return list(dict.fromkeys([*kept, *(theirs or ())]))

    shown = [name for name in old.informational if name not in new.evaluators]
    merged = {
        "evaluators": {name: version for name, version in old.evaluators.items() if name not in scored}
        | new.evaluators,
        "lower_is_better": direction("lower", new.lower_is_better, old.lower_is_better),
        "higher_is_better": direction("higher", new.higher_is_better, old.higher_is_better),
        "informational": list(dict.fromkeys([*shown, *new.informational])),
    }
    return {key: value for key, value in merged.items() if value or isinstance(keys.get(key), type(value))}


def _items(old: list[Any], selection: Selection, references: pl.DataFrame) -> list[Any]:
    items, renewed = list(old), dict(references.iter_rows())
    for position, text in items_of(selection).iter_rows():
        new = jsontext.decode(text, "An item")
        if position > len(old):
            items.append(new)
        else:
            items[position - 1] = _updated(old[position - 1], new, selection.kind, renewed.get(position))
    return items


def _updated(old: Any, new: dict[str, Any], kind: Kind, reference: str | None) -> dict[str, Any]:
    """Takes the new scores and the reference that they stand on, and keeps all else."""
    item = dict(old) if isinstance(old, dict) else {kind.text: old}
    key = scores_key(item, kind)
    scores = (item.get(key) or {}) | new[kind.scores_key]
    if reference is not None:
        item[kind.truth] = jsontext.decode(reference, "A reference")
        key = kind.scores_key if key == kind.truth else key
    item[key] = scores
    if new.get(OUT_OF_DATE):
        item[OUT_OF_DATE] = True
    else:
        item.pop(OUT_OF_DATE, None)
    return item
