"""`history` on a snapshot of a year of nightly runs. BENCH_RUNS and BENCH_CASES give its size."""

import os
import subprocess
from datetime import date, timedelta

from harness import BIN, goldframe, made, table

RUNS = int(os.environ.get("BENCH_RUNS", "365"))
CASES = int(os.environ.get("BENCH_CASES", "10000"))


def write_runs(folder):
    """Synthetic pass/fail runs. Every case slips at times, one topic in 20 falls halfway, and a case breaks later."""
    import numpy as np
    import polars as pl

    random, number = np.random.default_rng(1), np.arange(CASES)
    cases = pl.DataFrame({"number": number}).select(
        id=pl.format("case-{}", "number"),
        question=pl.format("What should a customer do about problem number {}?", "number"),
        tags=pl.format("topic-{}", pl.col("number") % 20),
        model=pl.lit("bot"),
    )
    folder.mkdir()
    for run in range(RUNS):
        rates = np.where((number % 20 == 0) & (run >= RUNS // 2), 0.4, 0.97)
        rates[1] *= run < RUNS * 3 // 4
        scored = cases.with_columns(
            ok=(random.random(CASES) < rates).astype(int),
            latency_ms=random.gamma(4, 200, CASES).round(),
            cost_usd=0.001,
        )
        scored.write_csv(folder / f"{date(2026, 1, 1) + timedelta(run)}.csv")


def write_snapshot(path):
    runs = made(f"nightly-{RUNS}x{CASES}", write_runs)
    mapping = [
        f"--map={entry}" for entry in ("model=model", "score.ok=ok", "latency_ms=latency_ms", "cost_usd=cost_usd")
    ]
    subprocess.run([BIN / "goldframe", "snapshot", runs, *mapping, "-o", path], check=True, stdout=subprocess.DEVNULL)


def main():
    snapshot = made(f"nightly-{RUNS}x{CASES}-snapshot", write_snapshot)
    row = table(f"history of {RUNS} runs of {CASES:,} cases, from a snapshot", "Job", "Time", "Peak MB", "Target")
    for job, options in {"--json": ["--json"], "--html": ["--html", "history.html"]}.items():
        timing = goldframe("history", snapshot, *options)
        row(f"history {job}", f"{timing.seconds:.2f} s", f"{timing.peak_mb:.0f}", "10 s, 2 GB")


if __name__ == "__main__":
    main()
