"""Lists the faults of datasets."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from goldframe.errors import nearest
from goldframe.formats.evaly.kinds import DIMENSIONS
from goldframe.io.text import counted
from goldframe.loading.sources import read_leniently
from goldframe.model.findings import Finding
from goldframe.model.options import InputFile, Reading, Sources
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.projection import Projection
from goldframe.model.tables import Tables
from goldframe.operations.workflows import input_schema as schemas
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside

_sql = sql_beside(__file__)

_PROJECTION = Projection(frozenset({"cases.case_id", "cases.text", "expected"}), checks=True)
# How many of a dataset's commonest dimensions a rare one is compared with.
_COMMON = 100


@dataclass(frozen=True)
class Validation(Outcome):
    """The findings in some datasets of ``items`` cases. It passes with no error; if ``strict``, no warning either."""

    items: int
    findings: Sequence[Finding]
    strict: bool = False
    read_as: Sequence[str] = ()

    @property
    def passed(self) -> bool:
        return not any(self.strict or finding.severity == "error" for finding in self.findings)

    def to_json(self) -> Any:
        keys = ("severity", "rule", "location", "message")
        findings = [{key: getattr(finding, key) for key in keys} for finding in self.findings]
        return {"valid": self.passed, "items": self.items, "findings": findings, "read_as": self.read_as}

    def describe(self) -> Iterator[Block]:
        yield from (Line(line, "dim") for line in self.read_as)
        for finding in self.findings:
            yield Line(
                f"{finding.severity}: {finding} [{finding.rule}]", "bad" if finding.severity == "error" else "warning"
            )
        errors = sum(finding.severity == "error" for finding in self.findings)
        counts = ((errors, "error"), (len(self.findings) - errors, "warning"))
        found = ", ".join(counted(count, noun) for count, noun in counts if count) or "no issues found"
        verdict = "Valid" if self.passed else "Invalid"
        yield Line(f"{verdict} -- {counted(self.items, 'item')}, {found}.", "good" if self.passed else "bad")


def validate(
    sources: Sources,
    *,
    strict: bool = False,
    input_schema: InputFile | None = None,
    catalog_schema: bool = False,
    catalog: str | None = None,
    **reading: Unpack[Reading],
) -> Validation:
    """Lists every fault in some datasets.

    Args:
        sources: Files, folders, globs or snapshots, or data in memory, as for ``load``.
        strict: Fail on warnings as well as on errors.
        input_schema: A JSON Schema file that every input must meet.
        catalog_schema: Check a workflow's inputs against its schema in the Output API's catalog.
        catalog: The same, in the catalog of this name.
        **reading: How the sources are read, as for ``load``.

    Returns:
        The findings, in the order of the files. A record that cannot be read is a finding, and is not raised.

    Raises:
        SourceError: A file is missing, or cannot be parsed at all.
    """
    tables = read_leniently(sources, _PROJECTION, reading)
    asked = catalog or catalog_schema or None
    findings = [*findings_of(tables), *schemas.findings(tables, input_schema, asked)]
    return Validation(tables.count(), sorted(findings, key=_by_place), strict, tables.read_as)


def findings_of(tables: Tables) -> list[Finding]:
    """The readers' findings, and those of the rules that hold for every format."""
    findings = list(tables.findings)
    at_fault = {finding.location for finding in findings if finding.severity == "error"}
    # The names in a report are right for that report, however another tool spells them.
    is_from_reports = all(isinstance(each.extra, dict) and "source_model" in each.extra for each in tables.headers)
    with Database(tables.parts) as database:
        counts = dict(database.run(_sql("case_counts")).fetchall())
        dimensions = dict(database.run(_sql("dimension_counts")).fetchall())
        misspelt = _misspelt(dimensions, () if is_from_reports else DIMENSIONS)
        blank = [name for name in dimensions if not name.strip()]
        faults = database.run(
            _sql("faults"), misspelt=list(misspelt), meant=list(misspelt.values()), blank=blank
        ).fetchall()
    for header in tables.headers:
        if header.holds != "cases":
            message = f"this is a report ({header.format}), not a dataset. `dataset from-bench` makes a dataset of it."
            findings.append(Finding("error", "not-a-dataset", header.source, message))
        elif header.source not in counts and header.source not in at_fault:
            findings.append(Finding("warning", "empty", header.source, "the dataset has no items."))
    for severity, rule, message, source, position, name, file in faults:
        location = f"{file}, case {name}" if file else f"{source}, item {position}"
        # A reader names the field that a missing input should be in, and two missing inputs are no duplicates.
        if not (rule in ("required", "duplicate-input") and location in at_fault):
            findings.append(Finding(severity, rule, location, message))
    return findings


def _misspelt(counts: dict[str, int], known: Sequence[str]) -> dict[str, str]:
    """Dimensions that are close to a known one, or to one that the dataset uses far more often."""
    found = {}
    common = list(counts)[:_COMMON]
    for name in counts.keys() - set(DIMENSIONS):
        stem = re.sub(r"\d", "", name)
        # Names such as rouge1 and rouge2 differ on purpose.
        rivals = [*known, *(other for other in common if counts[other] >= 3 * counts[name])]
        if meant := nearest(name, (rival for rival in rivals if re.sub(r"\d", "", rival) != stem), cutoff=0.84):
            found[name] = meant
    return found


def _by_place(finding: Finding) -> list[Any]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d{1,18})", finding.location))]
