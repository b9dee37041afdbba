"""Rows of JSON Lines and CSV to a snapshot, beside a standard-library script."""

import csv
import json
import os
import random
import shutil

import harness

ROWS = int(os.environ.get("BENCH_ROWS", "1000000"))

# Writes the same `cases` table, ids included.
SCRIPT = """
import csv, json, sys, unicodedata
import pyarrow as pa, pyarrow.parquet as pq, xxhash

source, output = sys.argv[1:]
dump = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
names = "case_id position name text input input_hash ground_truth metadata record".split()
columns = {name: [] for name in names}
with open(source, encoding="utf-8", newline="") as file:
    rows = csv.DictReader(file) if source.endswith(".csv") else map(json.loads, file)
    for position, row in enumerate(rows, 1):
        record = dump(row)
        name, text, answer = row.pop("id"), row.pop("question"), row.pop("answer")
        encoded = dump(text)
        digest = xxhash.xxh3_64_hexdigest(unicodedata.normalize("NFC", encoded).encode())
        values = (name, position, name, text, encoded, digest, dump(answer), dump(row), record)
        for column, value in zip(columns.values(), values):
            column.append(value)
empty = {name: pa.nulls(position, pa.string()) for name in ("tags", "extra", "file")}
pq.write_table(pa.table({"source": [source] * position, **columns, **empty}), output, compression="zstd")
"""


def synthetic_rows():
    generator = random.Random(1)
    words = ["how", "many", "kettles", "fit", "under", "a", "copper", "fern,", "when", "the", "café", "opens", "late"]
    for number in range(ROWS):
        yield {
            "id": f"q{number}",
            "question": " ".join(generator.choices(words, k=14)) + f" {number}?",
            "answer": " ".join(generator.choices(words, k=4)),
            "category": generator.choice(words),
            "level": str(number % 5),
        }


def write_jsonl(path):
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in synthetic_rows())


def write_csv(path):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["id", "question", "answer", "category", "level"])
        writer.writeheader()
        writer.writerows(synthetic_rows())


def main():
    sources = {
        "JSONL": harness.made(f"rows-{ROWS}.jsonl", write_jsonl),
        "CSV": harness.made(f"rows-{ROWS}.csv", write_csv),
    }
    snapshot = harness.WORK / "rows-snapshot"
    row = harness.versus(f"{ROWS:,} rows to a snapshot")
    for name, source in sources.items():
        ours = harness.goldframe(
            "snapshot", source, "-o", snapshot, before=lambda: shutil.rmtree(snapshot, ignore_errors=True)
        )
        row(name, ours, "standard library and PyArrow", harness.python(SCRIPT, source, "rows.parquet"), "2x")


if __name__ == "__main__":
    main()
