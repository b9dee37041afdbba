"""After any history of appends, edits, rotations and kills, a snapshot holds what a new one would, and what it keeps.

HISTORIES=200 tries more seeds.
"""

import gzip
import json
import os
import random
import re
from pathlib import Path

import pytest

import goldframe
from formats.runs.builders import export, langfuse_trace, span
from goldframe.writing.snapshot import commit, inventory, span_join, span_parts
from operations.snapshot.samples import lines, trace_text, write

ROUNDS = 5


class KilledError(BaseException):
    pass


class World:
    """Two services that log the spans of the same traces, a Langfuse log, and a folder of Output's traces."""

    def __init__(self, seed):
        self.chance, self.count = random.Random(seed), 0
        self.logs = {"app": [], "llm": [], "fuse": []}
        self.unwritten = []
        self.seen = {}
        self.append()
        write("logs/wf0.json", trace_text(0))

    def append(self):
        for _ in range(3):
            self.count += 1
            trace = f"{self.count:032x}"
            call = {"output.value": f"a{self.count}", "llm.model_name": "m", "llm.token_count.prompt": self.count}
            self.unwritten += [
                ("app", span(1, {"input.value": f"q{self.count}"}, trace=trace, seconds=(0, 9))),
                ("llm", span(2, call, trace=trace, parent=1, seconds=(1, 2))),
                ("llm", span(3, {"llm.token_count.prompt": 100}, trace=trace, parent=1, seconds=(3, 4))),
                ("fuse", langfuse_trace(f"t{self.count}")),
            ]
        self.chance.shuffle(self.unwritten)
        for _ in range(len(self.unwritten) * 2 // 3):
            log, record = self.unwritten.pop()
            self.logs[log].append(record)

    def edit(self):
        if records := self.logs[self.chance.choice(list(self.logs))]:
            self.chance.choice(records)["name"] = f"edited {self.chance.random()}"
        number = self.chance.randrange(4)
        write(f"logs/wf{number}.json", trace_text(number, output=self.chance.random()))

    def rotate(self):
        """As logrotate does it: each older file moves up by one."""
        log = self.chance.choice(list(self.logs))
        for path in sorted(Path("logs").glob(f"{log}.jsonl.*"), key=lambda path: -int(path.name.split(".")[2])):
            path.rename(path.with_name(re.sub(r"\d+", lambda number: str(int(number[0]) + 1), path.name)))
        suffix = self.chance.choice(["", ".gz", None])
        if suffix is not None and self.logs[log]:
            text = "".join(json.dumps(as_line(record)) + "\n" for record in self.logs[log]).encode()
            Path(f"logs/{log}.jsonl.1{suffix}").write_bytes(gzip.compress(text) if suffix else text)
        self.logs[log] = []

    def expire(self):
        if rotated := sorted(Path("logs").glob("*.jsonl.*")):
            self.chance.choice(rotated).unlink()

    def save(self):
        for log, records in self.logs.items():
            lines(f"logs/{log}.jsonl", map(as_line, records))

    def remember(self, forgetting):
        """Writes to ``all`` the last version of each record that a finished run saw."""
        self.seen = {} if forgetting else self.seen
        for path in sorted(Path("logs").glob("*.jsonl*")):
            data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            for line in map(json.loads, data.splitlines()):
                own = line if "id" in line else line["resourceSpans"][0]["scopeSpans"][0]["spans"][0]
                self.seen[own.get("id"), own.get("traceId"), own.get("spanId")] = line
        for name, is_span in (("spans", True), ("fuse", False)):
            lines(f"all/{name}.jsonl", [line for key, line in self.seen.items() if bool(key[1]) == is_span])
        for path in Path("logs").glob("wf*.json"):
            write(f"all/{path.name}", path.read_text())


def as_line(record):
    return export(record) if "spanId" in record else record


def rows(source, *left_out):
    tables = goldframe.load(source)
    frames = [tables.frame(name).drop(*left_out, strict=False) for name in ("cases", "results", "scores")]
    return [frame.sort("case_id").rows() for frame in frames]


def kill(*_):
    raise KilledError


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORIES", "2"))))
def test_an_updated_snapshot_equals_a_new_one_with_the_rows_that_it_keeps(seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(inventory, "BATCH_FILES", 3)
        monkeypatch.setattr(span_parts, "PART_SPANS", 4)
        monkeypatch.setattr(span_join, "PART_SPANS", 5)
        monkeypatch.setattr(span_join, "_SMALL_BYTES", 5000)
    world = World(seed)
    for number in range(ROUNDS):
        for change in world.chance.choices([world.append, world.edit, world.rotate, world.expire], [3, 2, 4, 1], k=3):
            change()
        world.save()
        if world.chance.random() < 0.25:
            with monkeypatch.context() as patch:
                patch.setattr(commit, "commit", kill)
                with pytest.raises(KilledError):
                    goldframe.snapshot("logs", "snap")
            world.append()
            world.save()
        prune = number == ROUNDS - 1
        made = goldframe.snapshot("logs", "snap", prune=prune)
        world.remember(forgetting=prune)
        assert rows("snap", "source", "position", "file") == rows("all", "source", "position", "file")
        places = goldframe.load("snap").cases.group_by("source").agg("position")["position"].to_list()
        assert all(own == list(range(1, len(own) + 1)) for own in places)
    assert made.kept == 0
    goldframe.snapshot("logs", "new")
    assert rows("snap", "position") == rows("new", "position") == rows("logs", "position")
