"""Small sources for the tests of snapshots, and ways to compare what comes of them."""

import json
from pathlib import Path

import goldframe

TABLES = ("sources", "cases", "expected", "results", "scores")


def trace_text(number, **changes):
    start = 1_781_000_000_000 + number
    root = {"id": f"run-{number}", "kind": "workflow", "name": "support", "startedAt": start, "endedAt": start + 5}
    return json.dumps({**root, "input": {"ticket": f"t{number}"}, "output": number, "children": [], **changes})


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def traces(numbers, folder="logs"):
    return [write(f"{folder}/wf{number:04d}.json", trace_text(number)) for number in numbers]


def lines(path, rows):
    return write(path, "".join(json.dumps(row) + "\n" for row in rows))


def rows_of(*sources, **reading):
    tables = goldframe.load(*sources, **reading)
    return {name: (tables.frame(name).schema, tables.frame(name).rows()) for name in TABLES}


def ids(source):
    return goldframe.load(source).cases["case_id"].to_list()


def content(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
