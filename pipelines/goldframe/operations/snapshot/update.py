"""One run of ``snapshot``: compare the files with the inventory, write the batches, settle the sources, commit."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import duckdb
import polars as pl

from goldframe import __version__
from goldframe.errors import GoldframeError, OutputError, SourceError, UsageError
from goldframe.formats.assemble import join_and_validate
from goldframe.formats.rows import dtypes
from goldframe.io import progress, redaction, storage
from goldframe.io.paths import as_given
from goldframe.io.text import counted
from goldframe.loading import discovery
from goldframe.loading.batches import pool_name
from goldframe.loading.snapshot.manifest import (
    INVENTORY,
    STAGING,
    TABLES,
    File,
    Manifest,
    StoredSource,
    digest,
    redaction_of,
)
from goldframe.loading.sources import refuse_repeated_names, set_aside
from goldframe.model.findings import Finding
from goldframe.operations.snapshot.request import Request, Snapshot
from goldframe.sql.database import Database
from goldframe.writing.snapshot import commit, taken
from goldframe.writing.snapshot.inventory import Inventory
from goldframe.writing.snapshot.parts import FileBatch, Receipt, write_batch
from goldframe.writing.snapshot.settle import Settler, SourceDraft
from goldframe.writing.snapshot.staging import Staging

_OPTIONS_THAT_CHANGE_ROWS = ("from_", "encoding", "map", "no_header", "reshape")


def update(request: Request) -> Snapshot:
    """Makes the snapshot, or brings it up to date."""
    with commit.claimed(request.folder) as claim, Database() as database:
        with _explained(claim):
            run = _Update(request, claim, commit.previous(request.folder, request.force), database)
        try:
            with _explained(claim):
                return run.complete()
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


class _Update:
    def __init__(self, request: Request, claim: commit.Claim, old: Manifest | None, database: Database) -> None:
        self.request, self.claim, self.old = request, claim, old
        self.folder, self.reading, self.paths = request.folder, request.reading, list(request.listings)
        self.names = list(map(as_given, self.paths))
        self.redaction = redaction_of(self.reading)
        given = (self.reading.get(name) or None for name in _OPTIONS_THAT_CHANGE_ROWS)
        options = digest(*given, self.redaction, __version__, redaction.RULES_VERSION)
        self.inventory = Inventory(database, options)
        # A finished batch is of use only to a run with the same start, sources and options.
        key = digest(old, claim.version, self.names, options)
        self.staging = Staging(f"{self.folder}/{STAGING}/{key}", key if claim.version else "")
        self.settler = Settler(self.inventory, request.workers, self.reading, self.staging, self._locate)
        self.stored = set(old.listed()) if old else set()
        self.batches = 0

    def complete(self) -> Snapshot:
        request = self.request
        if self.old:
            self.inventory.recall(self.folder, self.old)
        for number, (path, found) in enumerate(request.listings.items()):
            self.inventory.add(number, request.place_of(path), found)
        self.inventory.compare()
        resumed = self.inventory.resume(self.staging)
        receipts = self._write_batches(resumed)
        self._refuse_namesakes()
        counts = self.inventory.update(request.prune, request.locate)
        self._refuse_empty_sources(receipts)
        sources = [*self._settled(receipts), *self._taken()]
        kept = self.inventory.kept() if self.old else 0
        self._refuse_other_redaction(kept + counts.stale)
        if self.old and self.old.redaction_rules < redaction.RULES_VERSION:
            for source in sources:
                taken.redact_again(source, list(map(self.settler.located, source.parts)), self.reading, self.staging)
        refuse_repeated_names(source.header["source"] for source in sources)
        self._report(receipts, sources)
        for source in sources:  # The manifest is no place for the text of a record.
            source.findings = [(file, replace(finding, record=None)) for file, finding in source.findings]
        manifest, marks = self._manifest(sources)
        is_same = self.old and sources == self.old.sources and not (counts.read or counts.replaced)
        if self.staging.salt and self.old and is_same and not commit.strays(self.folder, self.old):
            manifest = self.old  # The new one differs only by its salt.
        commit.commit(self.claim, self.staging, self.old, manifest, marks)
        return Snapshot(
            request.output,
            rows=manifest.row_counts,
            sources=len(sources),
            new=counts.read - counts.changed,
            changed=counts.changed,
            unchanged=counts.files - counts.read - counts.broken,
            kept=kept,
            pruned=counts.pruned,
            rejected=counts.broken,
            resumed=len(resumed),
        )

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
        cases: Counter[str] = Counter()
        for source in earlier:
            cases[source.origin] += sum(part.cases for part in source.parts)

        def batches() -> Iterator[FileBatch]:
            for number, pending in self.inventory.batches():
                name = self.names[number]
                self.batches += 1
                yield FileBatch(self.paths[number], pending, cases[name] + 1, self.reading, self.staging)
                cases[name] += sum(known is None for _, _, known in pending)

        with progress.track("Reading", self.inventory.pending_files) as advance:
            written = self.request.workers.map(write_batch, batches(), lambda batch: advance(len(batch.files)))
        self.inventory.record(self.staging, written)
        return sorted([*resumed, *written], key=lambda receipt: (self.names.index(receipt.source), receipt.first_path))

    def _refuse_namesakes(self) -> None:
        if not (self.request.force or self.request.prune) and (path := self.inventory.misplaced()):
            raise OutputError(
                f"{self.request.output} holds another {path}, which was read from another folder. To keep both, "
                "name this one by a longer path. If it is the same file, pass --force to replace its rows."
            )

    def _refuse_empty_sources(self, receipts: list[Receipt]) -> None:
        fruitful = {receipt.source for receipt in receipts if receipt.sources}
        for number in self.inventory.barren_sources() if set(self.names) - fruitful else ():
            name = self.names[number]
            if any(origin == name for origin, _ in self.inventory.origins()):
                continue  # Its logs have just been emptied.
            broken = [finding for receipt in receipts if receipt.source == name for finding in receipt.broken]
            raise SourceError(str(broken[0])) if broken else discovery.nothing_in(name)

    def _refuse_other_redaction(self, kept: int) -> None:
        if kept and self.old and self.old.redaction != self.redaction:
            raise UsageError(
                f"{self.folder} keeps the rows of {counted(kept, 'file')} that cannot be read again, and were "
                "redacted otherwise. Give the same --redact and --no-redact as before, or --prune to drop them."
            )

    def _settled(self, receipts: list[Receipt]) -> list[StoredSource]:
        """The sources that files make: in the order of a load, unless the files of one are gone."""
        drafts, origins = self._drafts(receipts), self.inventory.origins()
        keys = [key for key in drafts if key in origins]
        if all(origin.named_by is not None for origin in origins.values()):
            keys.sort(key=lambda key: (origins[key].named_by, drafts[key].source.kind == "file", key))
        pools = Counter(origin for origin, _ in keys)
        sources = [self.settler.settle(drafts[key], pool_name(*key, pools[key[0]])) for key in keys]
        if self.old:
            origins = self.inventory.origins()  # Settling forgets the files whose traces were all read again.
        sources = [source for source in sources if _key(source) in origins]
        for source in sources:
            source.hash = origins[_key(source)].hash
        return sources

    def _drafts(self, receipts: list[Receipt]) -> dict[tuple[str, str], SourceDraft]:
        losing = self.inventory.losing_rows()
        drafts = {}
        for source in deepcopy(self.old.sources if self.old else []):
            if loses_rows := _key(source) in losing:
                replaced = self.inventory.replaced(file for file, _ in source.findings)
                source.findings = [(file, finding) for file, finding in source.findings if file not in replaced]
            if source.kind != "snapshot":
                drafts[_key(source)] = SourceDraft(source, len(source.parts), len(source.spans), loses_rows)
        for receipt in receipts:
            for source in receipt.sources:
                if source.kind == "pool" and _key(source) in drafts:
                    drafts[_key(source)].extend(source)
                else:
                    drafts[_key(source)] = SourceDraft(source)
        return drafts

    def _locate(self, table: str, file: File) -> str:
        return f"{self.folder}/{table}/{file.name}" if (table, file) in self.stored else self.staging.path(file)

    def _taken(self) -> list[StoredSource]:
        """The sources that come from other snapshots or from memory, now or in an earlier run."""
        request = self.request
        sources: list[StoredSource] = []
        for path in request.snapshots:
            sources += taken.from_snapshot(as_given(path), os.fspath(path), self.reading, self.staging, self.stored)
        in_memory = taken.from_tables(request.tables, self.reading, self.staging) if request.tables else []
        given = {*map(as_given, request.snapshots), *(source.origin for source in in_memory)}
        earlier = [each for each in self.old.sources if each.kind == "snapshot"] if self.old else []
        hashes = {source.origin: source.hash for source in earlier}
        for source in in_memory:
            if hashes.get(source.origin, source.hash) != source.hash and not (request.force or request.prune):
                raise OutputError(
                    f"{request.output} holds other rows under the name {source.origin}. To keep both, give these "
                    "another name with Tables.renamed. To replace them, pass --force."
                )
        kept = [] if request.prune else [deepcopy(source) for source in earlier if source.origin not in given]
        self._refuse_other_redaction(len(kept))
        return [*kept, *sources, *in_memory]

    def _report(self, receipts: list[Receipt], sources: list[StoredSource]) -> None:
        """A record that an earlier run set aside is listed again, but stops nothing."""

        def unreadable(sources: list[StoredSource]) -> list[Finding]:
            return [finding for source in sources for _, finding in source.findings if finding.unreadable]

        found = unreadable([source for source in sources if source.kind != "snapshot"])
        if self.old and not self.reading.get("rejects"):
            earlier = set(unreadable(self.old.sources))
            found = [finding for finding in found if finding not in earlier]
        broken = [finding for receipt in receipts for finding in receipt.broken]
        given = [each for each in self.request.tables.findings if each.unreadable] if self.request.tables else []
        set_aside([*given, *broken, *found], self.paths, self.reading)
        for name in self.names:
            redaction.announce(name, sum(receipt.redacted for receipt in receipts if receipt.source == name))

    def _manifest(self, sources: list[StoredSource]) -> tuple[Manifest, File | None]:
        manifest = Manifest(redaction=self.redaction, redaction_rules=redaction.RULES_VERSION, sources=sources)
        headers = pl.DataFrame([source.header for source in sources], schema=dtypes("sources"))
        manifest.files["sources"] = self.staging.add(join_and_validate([{"sources": headers}])[0]["sources"])
        rows: Counter[str] = Counter()
        for table, file in manifest.listed():
            rows[table] += file.rows
        manifest.row_counts = {table: rows[table] for table in TABLES}
        for table in TABLES:
            if not rows[table]:
                manifest.files[table] = self.staging.add(pl.DataFrame(schema=dtypes(table)))
        manifest.files[INVENTORY], marks = self.inventory.stage(self.staging)
        return manifest, marks


def _key(source: StoredSource) -> tuple[str, str]:
    return source.origin, source.header["format"]
