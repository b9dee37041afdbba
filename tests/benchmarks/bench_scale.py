"""Snapshots of many trace files, and commands on a snapshot.

BENCH_TRACES sets the number of files, and BENCH_MILLION=1 adds a row of ten times as many.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime

import harness
import psutil
from harness import BIN, REPEATS, WORK, Timing

FILES = int(os.environ.get("BENCH_TRACES", "100000"))
FIRST_MS = 1_781_000_000_000
WORDS = ("parcel", "order", "refund", "late", "damaged", "invoice", "address", "cancel", "missing", "café", "size")

# What a script would do to get the same columns. It checks nothing, redacts nothing and keeps no list of files.
PLAIN_LOOP = """
import json, os, sys
import pyarrow as pa, pyarrow.parquet as pq

def add_up(nodes, totals):
    for node in nodes:
        if node["kind"] == "llm":
            usage = node["output"]["usage"]
            totals[0] += usage["inputTokens"]
            totals[1] += usage["outputTokens"]
            totals[2] += node["attributes"]["llm:usage"]["total"]
        add_up(node["children"], totals)
    return totals

rows = []
for folder, _, names in os.walk(sys.argv[1]):
    for name in sorted(names):
        with open(os.path.join(folder, name), encoding="utf-8") as file:
            trace = json.load(file)
        sent, received, cost = add_up(trace["children"], [0, 0, 0.0])
        rows.append({
            "case_id": name[25:-5], "model": trace["name"], "input": json.dumps(trace["input"]),
            "output": json.dumps(trace.get("output")), "status": "failed" if "error" in trace else "success",
            "started_at": trace["startedAt"], "latency_ms": trace["endedAt"] - trace["startedAt"],
            "cost_usd": cost, "input_tokens": sent, "output_tokens": received,
        })
pq.write_table(pa.Table.from_pylist(rows), "plain.parquet", compression="zstd")
"""
GROUPED = "select model, dimension, avg(score) as mean, count(*) as n from {} group by all order by all"
PLAIN_DUCKDB = "import duckdb, sys; print(duckdb.sql(sys.argv[1]).fetchall())"


def node(id, kind, name, start, input, output, children=(), attributes=None):
    times = {"startedAt": start, "endedAt": start + 900}
    body = {"input": input, "output": output, "children": list(children), "attributes": attributes or {}}
    return {"id": id, "kind": kind, "name": name, **times, **body}


def trace(number, start, steps):
    """A synthetic run in which each step makes one call to a model."""
    chance = random.Random(number)
    ticket, reply = (" ".join(chance.choices(WORDS, k=k)) for k in (12, 25))
    sent, received = chance.randrange(100, 900), chance.randrange(20, 200)
    prices = [
        {"type": "input", "ppm": 3, "amount": sent, "total": sent * 3 / 1e6},
        {"type": "output", "ppm": 15, "amount": received, "total": received * 15 / 1e6},
    ]
    priced = {"type": "llm:usage", "modelId": "demo", "usage": prices, "total": sum(p["total"] for p in prices)}
    loaded = {"name": "answer@v1", "config": {"provider": "demo", "model": "demo"}}
    prompt = {"prompt": "answer@v1", "variables": {"text": ticket}, "loadedPrompt": loaded}
    answer = {"result": reply, "usage": {"inputTokens": sent, "outputTokens": received, "totalTokens": sent + received}}
    setup = {"workflowId": f"wf{number}", "workflowType": "support", "startTime": start}
    children = [node("0", "internal_step", "__internal#getTraceDestinations", start, setup, {"local": None})]
    for step in range(1, steps + 1):
        call = node(f"call-{step}", "llm", "generateText", start, prompt, answer, (), {"llm:usage": priced})
        children.append(node(str(step), "step", "support#answer", start + step, {"text": ticket}, reply, [call]))
    input, output = {"ticket": ticket, "locale": "en"}, {"reply": reply, "urgency": number % 5}
    return node(f"run-{number}", "workflow", "support", start, input, output, children)


def write_traces(folder, numbers, steps):
    """In Output's layout on S3, about 8,600 a day."""
    for number in numbers:
        start = FIRST_MS + number * 10_000
        when = datetime.fromtimestamp(start / 1000, UTC)
        path = folder / f"support/{when:%Y/%m/%d/%Y-%m-%d-%H-%M-%S}-000Z_wf{number:019d}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(trace(number, start, steps), separators=(",", ":"), ensure_ascii=False), "utf-8")


def traces(count, steps):
    def make(folder):
        write_traces(folder, range(count), steps)
        time.sleep(2)  # A snapshot does not trust the time of a file that changed a moment ago.

    return harness.made(f"traces-{count}x{steps}", make)


def measure_tree(*command, before=None, repeats=REPEATS):
    """The quickest run, with the sum of the peak memory of every process that it starts.

    Watching takes a core's time from a command that uses them all, so the memory comes from a run of its own.
    """
    if before:
        before()
    peaks = {}
    with subprocess.Popen(list(map(str, command)), cwd=WORK, stdout=subprocess.DEVNULL) as process:
        root = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.Error):
                for member in (root, *root.children(recursive=True)):
                    peaks[member.pid] = max(peaks.get(member.pid, 0), member.memory_info().rss)
            time.sleep(0.01)
    return Timing(harness.measure(*command, before=before, repeats=repeats).seconds, sum(peaks.values()) / 2**20)


def first_snapshot(source, output, **options):
    def clear():
        shutil.rmtree(WORK / output, ignore_errors=True)

    return measure_tree(BIN / "goldframe", "snapshot", source, "-o", output, before=clear, **options)


def next_snapshot(source, steps):
    """Each run starts from the first snapshot, with 1% more files in a new day's folder."""

    def restore():
        shutil.rmtree(WORK / "next-snapshot", ignore_errors=True)
        shutil.copytree(WORK / "trace-snapshot", WORK / "next-snapshot")

    try:
        write_traces(source / "later", range(FILES, FILES + FILES // 100), steps)
        return measure_tree(BIN / "goldframe", "snapshot", source, "-o", "next-snapshot", before=restore)
    finally:
        shutil.rmtree(source / "later")


def many_files():
    row = harness.versus("Trace files to a snapshot (memory is the sum over all processes)")
    for steps in (3, 1):
        source = traces(FILES, steps)
        size = next(source.rglob("*.json")).stat().st_size
        first = first_snapshot(source, "trace-snapshot")
        plain = measure_tree(sys.executable, "-c", PLAIN_LOOP, source)
        row(f"{FILES:,} traces of {size / 1000:.1f} kB", first, "json.load and PyArrow", plain, "2x, under 1 GB")
        row("the same with 1% new files", next_snapshot(source, steps), "the first snapshot", first, "2x")
    if os.environ.get("BENCH_MILLION"):
        source = traces(10 * FILES, 1)
        try:
            million = first_snapshot(source, "million-snapshot", repeats=1)
            row(f"{10 * FILES:,} traces", million, f"{FILES:,} traces", first, "0.083x, 1.5 times the memory")
        finally:
            shutil.rmtree(source)
            shutil.rmtree(WORK / "million-snapshot", ignore_errors=True)


def long_files():
    row = harness.table("One long JSON Lines file to a snapshot", "Rows", "MB", "Time", "Peak MB")

    def writer(count):
        def make(path):
            chance = random.Random(count)
            with path.open("w", encoding="utf-8") as file:
                for number in range(count):
                    question, answer = (" ".join(chance.choices(WORDS, k=k)) for k in (12, 20))
                    print(json.dumps({"id": f"case-{number}", "input": question, "answer": answer}), file=file)

        return make

    for count in (300_000, 3_000_000):
        source = harness.made(f"rows-{count}.jsonl", writer(count))
        run = first_snapshot(source, "rows-snapshot", repeats=1)
        row(f"{count:,}", f"{source.stat().st_size / 1e6:.0f}", f"{run.seconds:.2f} s", f"{run.peak_mb:.0f}")


def from_a_snapshot():
    row = harness.versus("From a snapshot of a report of 100,000 items x 4 models")
    report = harness.big_report(100_000, 4)
    first_snapshot(report, "report-snapshot", repeats=1)

    def clear():
        (WORK / "golden.json").unlink(missing_ok=True)

    options = ("--min-score", "4", "-o", "golden.json")
    ours = harness.goldframe("dataset", "from-bench", "report-snapshot", *options, before=clear)
    row(
        "from-bench",
        ours,
        "evaly on the JSON",
        harness.evaly("dataset", "from-bench", report, *options, before=clear),
        "12x",
    )
    ours = harness.goldframe("sql", GROUPED.format("scores"), "report-snapshot")
    plain = harness.python(PLAIN_DUCKDB, GROUPED.format("'report-snapshot/scores/*.parquet'"))
    row("a grouped query", ours, "plain DuckDB", plain, "0.67x")


def main():
    many_files()
    long_files()
    from_a_snapshot()


if __name__ == "__main__":
    main()
