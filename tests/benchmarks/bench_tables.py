"""`convert` on a large table, beside pandas, Hugging Face datasets and bare Polars.

BENCH_ROWS sets the size. BENCH_LARGE_ROWS sets that of the run that shows how time and memory grow, and 0 leaves it
out. BENCH_DATASETS_PYTHON names a Python that has Hugging Face datasets; by default it is that of the interop tools.
"""

import os
import shutil
import sys
from pathlib import Path

import harness
from table_files import questions

ROWS = int(os.environ.get("BENCH_ROWS", "1000000"))
LARGE_ROWS = int(os.environ.get("BENCH_LARGE_ROWS", str(10 * ROWS)))
TOOLS_PYTHON = Path(__file__).resolve().parents[1] / "interop" / "tools" / ".venv" / "bin" / "python"
DATASETS_PYTHON = Path(os.environ.get("BENCH_DATASETS_PYTHON", TOOLS_PYTHON))
DATASETS_CACHE = harness.WORK / "datasets-cache"

JOBS = {"CSV to JSONL": (".csv", ".jsonl"), "JSONL to Parquet": (".jsonl", ".parquet")}
PANDAS = {
    ".csv": "pd.read_csv(source, dtype=str).to_json(output, orient='records', lines=True, force_ascii=False)",
    ".jsonl": "pd.read_json(source, lines=True, dtype=False).to_parquet(output)",
}
DATASETS = {
    ".csv": "datasets.Dataset.from_csv(source).to_json(output, force_ascii=False)",
    ".jsonl": "datasets.Dataset.from_json(source).to_parquet(output)",
}
POLARS = {
    ".csv": "pl.scan_csv(source, infer_schema=False).sink_ndjson(output)",
    ".jsonl": "pl.scan_ndjson(source).sink_parquet(output)",
}


def peer(python, imports, code, *paths, **options):
    """`-E` lets the script see pandas, which the harness hides."""
    script = f"import sys, {imports}; source, output = sys.argv[1:]; {code}"
    return harness.measure(python, "-E", "-c", script, *paths, **options)


def convert(source, suffix, **options):
    return harness.goldframe("convert", source, "-o", f"converted{suffix}", "--force", **options)


def beside_peers():
    os.environ.update(HF_HOME=str(DATASETS_CACHE), HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
    os.environ.update(HF_DATASETS_OFFLINE="1", HF_DATASETS_DISABLE_PROGRESS_BARS="1")

    def forget():
        shutil.rmtree(DATASETS_CACHE, ignore_errors=True)

    row = harness.versus(f"Converting {ROWS:,} rows")
    timings = {}
    for job, (suffix, written) in JOBS.items():
        paths = (questions(ROWS, suffix), f"peer{written}")
        timings[job] = ours = convert(paths[0], written)
        row(job, ours, "pandas", peer(sys.executable, "pandas as pd", PANDAS[suffix], *paths), "2x")
        if DATASETS_PYTHON.exists():
            theirs = peer(DATASETS_PYTHON, "datasets", DATASETS[suffix], *paths, before=forget)
            row(job, ours, "Hugging Face datasets", theirs, "2x")
        row(job, ours, "bare Polars", peer(sys.executable, "polars as pl", POLARS[suffix], *paths), "0.33x")
    forget()
    if not DATASETS_PYTHON.exists():
        print(f"\nHugging Face datasets was not timed: there is no {DATASETS_PYTHON}. `make interop` installs it.")
    return timings


def other_directions():
    row = harness.table(f"Other conversions of {ROWS:,} rows", "Job", "Time", "Peak MB")
    parquet = harness.WORK / "converted.parquet"
    for source, suffix in [(questions(ROWS), ".csv"), (questions(ROWS, ".jsonl"), ".csv"), (parquet, ".jsonl")]:
        timing = convert(source, suffix)
        row(f"{source.suffix} to {suffix}", f"{timing.seconds:.2f} s", f"{timing.peak_mb:.0f}")


def growth(timings):
    row = harness.table(f"Converting {LARGE_ROWS:,} rows", "Job", "Time", f"Over {ROWS:,} rows", "Peak MB", "Target")
    for job, (suffix, written) in JOBS.items():
        large = convert(questions(LARGE_ROWS, suffix), written, repeats=1)
        ratio = f"{large.seconds / timings[job].seconds:.1f} times"
        row(job, f"{large.seconds:.2f} s", ratio, f"{large.peak_mb:.0f}", "12 times, 2 GB")


def main():
    timings = beside_peers()
    other_directions()
    if LARGE_ROWS:
        growth(timings)


if __name__ == "__main__":
    main()
