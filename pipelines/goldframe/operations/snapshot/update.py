"""One run of ``snapshot``: compare the files with the inventory, write the batches, settle the sources, commit."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from goldframe import __version__
from goldframe.errors import GoldframeError, OutputError, SourceError, UsageError
from goldframe.formats.rows import dtypes
from goldframe.io import progress, redaction, storage
from goldframe.io.text import counted
from goldframe.io.workers import Workers
from goldframe.loading import discovery
from goldframe.loading.batches import pool_name
from goldframe.loading.snapshot import manifest as manifests
from goldframe.loading.snapshot.manifest import INVENTORY, STAGING, TABLES, File, Manifest, Source, digest, redaction_of
from goldframe.loading.snapshot.read import checked, finished
from goldframe.loading.sources import refuse_repeated_names, set_aside
from goldframe.model.findings import Finding
from goldframe.model.options import Reading
from goldframe.schemas import MODELS
from goldframe.sql.database import Database
from goldframe.writing.snapshot import commit
from goldframe.writing.snapshot.inventory import Inventory
from goldframe.writing.snapshot.parts import Batch, Receipt, write_batch
from goldframe.writing.snapshot.settle import Draft, Settler
from goldframe.writing.snapshot.staging import Staging

# The files of each source; None for one that is itself a snapshot.
Listings = Mapping[str, Iterable[discovery.File] | None]


def update(
    folder: str, listings: Listings, workers: Workers, reading: Reading, *, prune: bool, force: bool
) -> dict[str, Any]:
    """Gives the counts of the outcome."""
    with commit.claimed(folder) as claim, Database() as database:
        with _explained(claim):
            run = _Run(claim, commit.previous(folder, force), list(listings), workers, reading, database)
        try:
            with _explained(claim):
                return run.complete(listings, prune)
        except GoldframeError:
            run.tidy()
            raise


@contextmanager
def _explained(claim: commit.Claim) -> Iterator[None]:
    """A writer that was overtaken finds files missing, which is no damage."""
    try:
        yield
    except (GoldframeError, OSError, duckdb.Error) as error:
        if claim.is_overtaken():
            raise commit.OvertakenError(claim.folder) from None
        if isinstance(error, duckdb.IOException | duckdb.OutOfMemoryException):
            raise OutputError(f"Cannot write {claim.folder}: {error}") from None
        raise


class _Run:
    def __init__(
        self,
        claim: commit.Claim,
        old: Manifest | None,
        names: list[str],
        workers: Workers,
        reading: Reading,
        database: Database,
    ) -> None:
        self.claim, self.folder, self.old = claim, claim.folder, old
        self.names, self.workers, self.reading = names, workers, reading
        self.redaction = redaction_of(reading)
        given = (reading.get(name) or None for name in ("from_", "encoding", "map", "no_header", "reshape"))
        options = digest(*given, self.redaction, __version__, redaction.RULES_VERSION)
        self.inventory = Inventory(database, options)
        # A finished batch is of use only to a run with the same start, sources and options.
        key = digest(old, claim.version, names, options)
        self.staging = Staging(f"{self.folder}/{STAGING}/{key}", key if claim.version else "")
        self.stored = set(old.listed()) if old else set()
        self.batches = 0

    def complete(self, listings: Listings, prune: bool) -> dict[str, Any]:
        if self.old:
            self.inventory.recall(self.folder, self.old)
        for number, found in enumerate(listings.values()):
            self.inventory.add(number, found or ())
        self.inventory.compare(prune)
        resumed = self.inventory.resume(self.staging)
        receipts = self._write_batches(resumed)
        counts = self.inventory.update(prune)
        self._refuse_empty_sources(receipts)
        copied = [name for name, found in listings.items() if found is None]
        sources = [*self._settled(receipts), *self._copies(copied, prune)]
        kept = self.inventory.kept()
        self._refuse_other_redaction(kept + counts["stale"])
        refuse_repeated_names(source.header["source"] for source in sources)
        self._report(receipts, sources)
        for source in sources:  # A record that could not be read was not redacted either.
            source.findings = [(file, replace(finding, record=None)) for file, finding in source.findings]
        manifest, marks = self._manifest(sources)
        is_same = not (counts["read"] or counts["replaced"]) and self.old and sources == self.old.sources
        if self.staging.salt and self.old and is_same and not commit.strays(self.folder, self.old):
            manifest = self.old  # The new one differs only by its salt.
        commit.commit(self.claim, self.staging, self.old, manifest, marks)
        return {
            "rows": manifest.row_counts,
            "sources": len(sources),
            "new": counts["read"] - counts["changed"],
            "changed": counts["changed"],
            "unchanged": counts["files"] - counts["read"] - counts["broken"],
            "kept": kept,
            "pruned": counts["pruned"],
            "rejected": counts["broken"],
            "resumed": len(resumed),
        }

    def tidy(self) -> None:
        """After a failure, leaves the staged parts only where they are worth going on from."""
        with suppress(GoldframeError, OSError):
            if self.batches <= 1:
                storage.remove_folder(self.staging.folder)
                is_bare = [name for name, _, _ in storage.entries(self.folder)] == [STAGING]
                if (self.old or is_bare) and not storage.is_remote(self.folder):
                    Path(self.folder, STAGING).rmdir()
                    Path(self.folder).rmdir()

    def _write_batches(self, resumed: Sequence[Receipt]) -> list[Receipt]:
        self.batches = len(resumed)
        earlier = [*(self.old.sources if self.old else ()), *(s for receipt in resumed for s in receipt.sources)]
        taken: Counter[str] = Counter()
        for source in earlier:
            taken[source.origin] += sum(part.cases for part in source.parts)

        def batches() -> Iterator[Batch]:
            for number, pending in self.inventory.batches():
                name = self.names[number]
                self.batches += 1
                yield Batch(name, pending, taken[name] + 1, self.reading, self.staging, os.getcwd())  # noqa: PTH109
                taken[name] += sum(known is None for _, _, known in pending)

        with progress.track("Reading", self.inventory.pending_files) as advance:
            written = self.workers.map(write_batch, batches(), lambda batch: advance(len(batch.files)))
        self.inventory.record(self.staging, written)
        return sorted([*resumed, *written], key=lambda receipt: (self.names.index(receipt.source), receipt.first_path))

    def _refuse_empty_sources(self, receipts: list[Receipt]) -> None:
        for number in self.inventory.barren_sources():
            name = self.names[number]
            broken = [finding for receipt in receipts if receipt.source == name for finding in receipt.broken]
            raise SourceError(str(broken[0])) if broken else discovery.nothing_in(name)

    def _refuse_other_redaction(self, kept: int) -> None:
        if kept and self.old and self.old.redaction != self.redaction:
            raise UsageError(
                f"{self.folder} keeps the rows of {counted(kept, 'file')} that cannot be read again, and were "
                "redacted otherwise. Give the same --redact and --no-redact as before, or --prune to drop them."
            )

    def _settled(self, receipts: list[Receipt]) -> list[Source]:
        """The sources that files make: in the order of a load, unless the files of one are gone."""
        drafts, origins = self._drafts(receipts), self.inventory.origins()
        keys = [key for key in drafts if key in origins]
        if all(origin.named_by is not None for origin in origins.values()):
            keys.sort(key=lambda key: (origins[key].named_by, drafts[key].source.kind == "file", key))
        pools = Counter(origin for origin, _ in keys)
        settler = Settler(self.inventory, self.workers, self.staging, self._locate)
        sources = [settler.settle(drafts[key], pool_name(*key, pools[key[0]])) for key in keys]
        origins = self.inventory.origins()  # Settling forgets the files whose traces were all read again.
        sources = [source for source in sources if _key(source) in origins]
        for source in sources:
            source.hash = origins[_key(source)].hash
        return sources

    def _drafts(self, receipts: list[Receipt]) -> dict[tuple[str, str], Draft]:
        losing = self.inventory.losing_rows()
        drafts = {}
        for source in deepcopy(self.old.sources if self.old else []):
            if loses_rows := _key(source) in losing:
                replaced = self.inventory.replaced(file for file, _ in source.findings)
                source.findings = [(file, finding) for file, finding in source.findings if file not in replaced]
            if source.kind != "snapshot":
                drafts[_key(source)] = Draft(source, len(source.parts), loses_rows)
        for receipt in receipts:
            for source in receipt.sources:
                if source.kind == "pool" and _key(source) in drafts:
                    drafts[_key(source)].extend(source)
                else:
                    drafts[_key(source)] = Draft(source, are_attempts=source.origin in receipt.attempts)
        return drafts

    def _locate(self, table: str, file: File) -> str:
        return f"{self.folder}/{table}/{file.name}" if (table, file) in self.stored else self.staging.path(file)

    def _copies(self, names: list[str], prune: bool) -> Iterator[Source]:
        """The sources that come from other snapshots, whose parts are taken as they are."""
        for source in self.old.sources if self.old and not prune else ():
            if source.kind == "snapshot" and source.origin not in names:
                yield source
        for name in names:
            manifest = finished(name, self.reading)
            checked(name, list(manifest.listed()))
            for source in manifest.sources:
                source.origin, source.kind = name, "snapshot"
                for table, file in {item for part in source.parts for item in part.files.items()} - self.stored:
                    if self.staging.add_bytes(storage.read(f"{name}/{table}/{file.name}"), file.rows) != file:
                        raise manifests.DamagedError(name, f"the content of {table}/{file.name} has changed.")
                yield source

    def _report(self, receipts: list[Receipt], sources: list[Source]) -> None:
        """A record that an earlier run set aside is listed again, but stops nothing."""

        def unreadable(sources: list[Source]) -> list[Finding]:
            return [finding for source in sources for _, finding in source.findings if finding.unreadable]

        found = unreadable([source for source in sources if source.kind != "snapshot"])
        if self.old and not self.reading.get("rejects"):
            earlier = set(unreadable(self.old.sources))
            found = [finding for finding in found if finding not in earlier]
        set_aside([*(finding for receipt in receipts for finding in receipt.broken), *found], self.names, self.reading)
        for name in self.names:
            redaction.announce(name, sum(receipt.redacted for receipt in receipts if receipt.source == name))

    def _manifest(self, sources: list[Source]) -> tuple[Manifest, File | None]:
        manifest = Manifest(redaction=self.redaction, sources=sources)
        headers = pl.DataFrame([source.header for source in sources], schema=dtypes("sources"))
        manifest.files["sources"] = self.staging.add(MODELS["sources"].validate(headers))
        rows: Counter[str] = Counter()
        for table, file in manifest.listed():
            rows[table] += file.rows
        manifest.row_counts = {table: rows[table] for table in TABLES}
        for table in TABLES:
            if not rows[table]:
                manifest.files[table] = self.staging.add(pl.DataFrame(schema=dtypes(table)))
        manifest.files[INVENTORY], marks = self.inventory.stage(self.staging)
        return manifest, marks


def _key(source: Source) -> tuple[str, str]:
    return source.origin, source.header["format"]
