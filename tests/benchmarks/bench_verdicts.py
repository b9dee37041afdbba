"""`check` and `compare` on two large reports, beside `evaly gate --baseline`."""

import os
import subprocess

from harness import BIN, IMPORTS, big_report, evaly, goldframe, made, python, versus

ITEMS = int(os.environ.get("BENCH_ITEMS", "100000"))
VERDICT = (0, 1)


def golden_set(name, *reports):
    command = [BIN / "goldframe", "dataset", "from-bench", *reports, "--model", "model-01", "-o"]
    return made(name, lambda path: subprocess.run([*command, path], check=True, stdout=subprocess.DEVNULL))


def main():
    before, after = big_report(ITEMS, 4, 1), big_report(ITEMS, 4, 2)
    row = versus(f"Verdicts on two reports of {ITEMS:,} items x 4 models")
    gate = evaly("gate", "--report", after, "--baseline", before, "--json-output", "-", codes=VERDICT, repeats=1)
    jobs = {
        "check, floor rule": ("check", golden_set(f"floor-{ITEMS}.json", before), after),
        "check, calibrated": ("check", golden_set(f"calibrated-{ITEMS}.json", before, after), after),
        "compare": ("compare", before, after, "--model", "model-01"),
    }
    for job, arguments in jobs.items():
        row(job, goldframe(*arguments, "--json", codes=VERDICT), "evaly gate --baseline", gate, "4x")

    before, after = big_report(50, 4, 1), big_report(50, 4, 2)
    row = versus("Verdicts on 50 items")
    checked = goldframe("check", golden_set("floor-50.json", before), after, codes=VERDICT)
    row("check", checked, "its imports", python(IMPORTS), "0.77x")
    compared = goldframe("compare", before, after, "--model", "model-01", codes=VERDICT)
    row("compare", compared, "its imports", python(f"{IMPORTS}; import scipy.special"), "0.77x")


if __name__ == "__main__":
    main()
