"""Every command through the command line, Python and a pipeline, beside the time of only parsing its inputs.

Usage: bench_wide.py [SIZE...] [shapes]
"""

import json
import shutil
import sys
from pathlib import Path

import shapes
from harness import WORK, goldframe, python, table

PARSE = """
import json, pathlib, sys
for path in map(pathlib.Path, sys.argv[1:]):
    if path.is_dir():
        import yaml
        cases = [yaml.load(file.read_bytes(), yaml.CSafeLoader) for file in path.rglob("*.yml")]
    else:
        document = json.loads(path.read_bytes())
"""
CALL = """
import json, sys
from goldframe.pipeline.steps import function_of
function_of(sys.argv[1])(**json.loads(sys.argv[2]))
"""
ARGUMENTS = {"path", "source", "sources", "reports", "old", "new", "a", "b", "golden", "report", "baseline"}
ARGUMENTS |= {"candidate", "query", "workflow", "runs", "run", "sheet"}
OUT = WORK / "wide"
SLOW = ("workflow dataset migrate", "bench", "score")  # A million synced files, or calls, take many minutes.


def jobs(count, shape):
    """Each command, its inputs and its options."""
    cases, other = (str(shapes.dataset(count, shape, seed)) for seed in (1, 2))
    run, later = (str(shapes.report(count, shape, seed)) for seed in (1, 2))
    query = "select model, dimension, avg(score) from scores group by all"
    yield "dataset show", [cases], {"source": cases}
    yield "dataset add", [cases], {"path": "edited.json", "prompt": "new"}
    yield "dataset from-bench", [run], {"reports": run, "output": "out.json"}
    yield "dataset validate", [cases], {"sources": cases}
    yield "dataset stats", [cases], {"source": cases}
    yield "dataset stats", [run], {"source": run}
    yield "dataset diff", [cases, other], {"old": cases, "new": other}
    yield "dataset dedupe", [cases], {"source": cases, "output": "out.json"}
    yield "dataset overlap", [cases, other], {"a": cases, "b": other}
    yield "dataset split", [cases], {"source": cases, "output": "splits"}
    yield "dataset sample", [cases], {"source": cases, "n": 20, "output": "out.json"}
    yield "check", [cases, run], {"golden": cases, "report": run, "model": "m0"}
    yield "compare", [run, later], {"baseline": run, "candidate": later, "model": "m0"}
    yield "gate", [run], {"report": run, "model": "m0", "threshold": 3}
    yield "history", [run, later], {"runs": [run, later], "model": "m0"}
    yield "review", [run], {"source": run, "limit": 50, "model": "m0", "output": "out.html"}
    yield "score", [run], {"run": run, "score": ["valid_json"], "output": "out.json"}
    yield "dataset set", [cases], {"path": "edited.json", "where": "position = 7", "tag": ["checked"]}
    yield "dataset remove", [cases], {"path": "edited.json", "where": "position = 7"}
    sheet, labels = (str(shapes.sheet(count, name)) for name in ("note", "human.d0"))
    yield "dataset apply", [cases], {"path": "edited.json", "sheet": sheet}
    yield "agreement", [run], {"run": run, "labels": labels}
    yield "sql", [run], {"query": query, "sources": run}
    yield "snapshot", [run], {"sources": run, "output": "snapshot"}
    yield "convert", [cases], {"sources": cases, "output": "out.jsonl"}


def workflow_jobs(count):
    project, cases = str(shapes.project(count)), str(shapes.dataset(count, shapes.Shape()))
    where = {"workflow": "w", "project": project}
    edited = {"workflow": "w", "project": "project"}
    yield "workflow dataset list", [project], where
    yield "workflow test", [project], where | {"cached": True}
    yield "workflow dataset generate", [project], edited | {"input": '{"topic": "new"}', "no_run": True}
    yield "workflow dataset migrate", [project], edited | {"shape": "single"}
    yield (
        "bench",
        [cases],
        {"dataset": cases, "model": ["m"], "target": "echo:echo", "evaluators": ["e.yml"], "output": "out.json"},
    )


def reset(inputs, options):
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    (OUT / "echo.py").write_text("def echo(input):\n    return input\n")
    (OUT / "e.yml").write_text("echoes: output = input\n")
    if options.get("path"):
        shutil.copy(inputs[0], OUT / "edited.json")
    if options.get("project") == "project":
        shutil.copytree(inputs[0], OUT / "project")


def command_line(name, options):
    words = [*name.split(), *["-y"] * (name == "bench")]
    for key, value in options.items():
        flag = [] if key in ARGUMENTS and name != "gate" else ["-n" if key == "n" else f"--{key.replace('_', '-')}"]
        words += flag if value is True else [*flag, *(value if isinstance(value, list) else [value])]
    return words


def measured(name, inputs, options, repeats, interfaces):
    def before():
        reset(inputs, options)
        step = {name: {key.replace("_", "-"): value for key, value in options.items()}}
        (OUT / "p.yaml").write_text(json.dumps({"steps": [step]}))

    settings = {"before": before, "codes": (0, 1), "repeats": repeats, "cwd": OUT}
    ways = (
        lambda: goldframe(*command_line(name, options), **settings),
        lambda: python(CALL, name, json.dumps(options), **settings),
        lambda: goldframe("run", "p.yaml", **settings),
    )
    return [way() for way in ways[:interfaces]]


def section(title, found, repeats, interfaces=3):
    row = table(title, "Command", *("CLI", "Python", "Pipeline")[:interfaces], "Peak MB", "Parsing", "CLI / parsing")
    floors = {}
    for name, inputs, options in found:
        if tuple(inputs) not in floors:
            floors[tuple(inputs)] = python(PARSE, *inputs, repeats=repeats).seconds
        floor, timings = floors[tuple(inputs)], measured(name, inputs, options, repeats, interfaces)
        label = name + " (report)" * (name == "dataset stats" and Path(inputs[0]).name.startswith("report"))
        times = [f"{timing.seconds:.2f}" for timing in timings]
        row(label, *times, f"{timings[0].peak_mb:.0f}", f"{floor:.2f}", f"{timings[0].seconds / floor:.1f}")


def main():
    asked = sys.argv[1:] or ["50", "10000", "1000000", "shapes"]
    for count in map(int, filter(str.isdigit, asked)):
        found = [*jobs(count, shapes.Shape()), *workflow_jobs(count)]
        found += [("dataset create", [], {"name": "new"}), ("formats", [], {})] if count == 50 else ()
        slow = [job for job in found if count > 10_000 and job[0] in SLOW]
        section(f"{count:,} cases, in seconds", [job for job in found if job not in slow], 2 if count == 50 else 1)
        if slow:
            section(f"{count:,} cases, once, in seconds", slow, repeats=1, interfaces=1)
    for shape in shapes.SHAPES if "shapes" in asked else ():
        found = [job for job in jobs(10_000, shape) if shape.dimensions > 3 or "report-" in job[1][-1]]
        section(f"10,000 cases with {shape.name}, in seconds", found, repeats=1, interfaces=1)


if __name__ == "__main__":
    main()
