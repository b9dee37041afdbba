"""Times whole processes, and prints the results as Markdown tables."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

BIN = Path(sys.executable).parent
WORK = Path(os.environ.get("BENCH_DIR", Path(__file__).resolve().parents[2] / "build" / "bench"))
REPEATS = int(os.environ.get("BENCH_REPEATS", "3"))
IMPORTS = "import typer, msgspec, polars, pandera.polars, duckdb; duckdb.connect()"

# A peer brings pandas, which Pandera and PyArrow would then import in every script that goldframe is set beside.
# Hiding it gives the times of a clean install.
HIDDEN = WORK / "hidden"
HIDDEN.mkdir(parents=True, exist_ok=True)
(HIDDEN / "pandas.py").write_text("raise ModuleNotFoundError(\"No module named 'pandas'\", name='pandas')\n")
os.environ["PYTHONPATH"] = str(HIDDEN)


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float


def measure(*command, before=None, codes=(0,), repeats=REPEATS, cwd=WORK):
    """The quickest of several runs. `before` restores the starting state ahead of each."""
    runs = []
    for _ in range(repeats):
        if before:
            before()
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        with process.stderr:
            complaint = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in codes or b"Traceback" in complaint:
            raise RuntimeError(f"{command} exited with {process.returncode}: {complaint.decode()}")
        runs.append(Timing(time.perf_counter() - start, usage.ru_maxrss / 1024))
    return min(runs, key=lambda run: run.seconds)


def goldframe(*arguments, **options):
    return measure(BIN / "goldframe", *arguments, **options)


def evaly(*arguments, **options):
    return measure(BIN / "evaly", *arguments, **options)


def python(code, *arguments, **options):
    return measure(sys.executable, "-c", code, *arguments, **options)


def made(name, make):
    """The path of a generated input, which `make(path)` writes unless an earlier run has."""
    path = WORK / name
    if not path.exists():
        partial = WORK / f"partial-{name}"
        WORK.mkdir(parents=True, exist_ok=True)
        # A child process makes it, because later children would inherit this one's peak memory.
        if (child := os.fork()) == 0:
            try:
                make(partial)
                partial.rename(path)
            except BaseException:
                sys.excepthook(*sys.exc_info())
            os._exit(0)
        os.waitpid(child, 0)
    return path.resolve(strict=True)


def big_report(items, models, seed=1):
    def make(path):
        script = Path(__file__).with_name("big_report.py")
        subprocess.run([sys.executable, script, str(items), str(models), str(seed), path], check=True)

    return made(f"report-{items}x{models}-{seed}.json", make)


def table(title, *columns):
    """Prints a table's head, and gives a function that prints one row."""

    def row(*cells):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))
    return row


def versus(title):
    """A table of goldframe beside a peer or a floor: `row(job, ours, peer's name, theirs, target)`."""
    row = table(title, "Job", "goldframe", "Peak MB", "Beside", "Its time", "Its peak MB", "Speed", "Target")

    def add(job, ours, peer, theirs, target=""):
        ratio = f"{theirs.seconds / ours.seconds:.2f}x"
        cells = [
            f"{ours.seconds:.2f} s",
            f"{ours.peak_mb:.0f}",
            peer,
            f"{theirs.seconds:.2f} s",
            f"{theirs.peak_mb:.0f}",
        ]
        row(job, *cells, ratio, target)

    return add
