"""Builds the folders, case files and traces of a project on the Output framework."""

from pathlib import Path

from goldframe.io import yamltext
from support import write_json

BLOG = Path("src/workflows/blog")
DATASETS = BLOG / "tests" / "datasets"
START = 1_781_000_000_000


def write_cases(**texts):
    """Writes `NAME.yml` for each keyword, byte for byte."""
    DATASETS.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (DATASETS / f"{name}.yml").write_bytes(text.encode())


def folder_text():
    return {path.name: path.read_bytes().decode() for path in sorted(DATASETS.iterdir())}


def case_in(stem):
    return yamltext.load((DATASETS / f"{stem}.yml").read_text(encoding="utf-8"), stem)


def node(id, kind, *children, **fields):
    times = {"startedAt": START, "endedAt": START + 950}
    return {"id": id, "kind": kind, "name": "blog", **times, **fields, "children": list(children)}


def trace(input, *children, id="run-1", **fields):
    """A root node. Like every real one, it starts with an internal step that has an input and an output."""
    internal = node("1", "internal_step", input={"workflowId": "w"}, output={"local": "/app/logs/x.json"})
    return node(id, "workflow", internal, *children, input=input, **fields)


def write_trace(workflow_id, root, second=20):
    path = f"logs/runs/blog/2026-06-09-10-13-{second}-000Z_{workflow_id}.json"
    return write_json(path, root, indent=None, separators=(",", ":"))
