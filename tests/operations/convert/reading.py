"""Small helpers for tests that write a file and look at its cases."""

import json
from operator import itemgetter
from pathlib import Path

import goldframe


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def lines(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def decoded(tables):
    """The cases as dicts, with their JSON columns decoded and their expected scores."""
    cases = {case["case_id"]: case | {"expected": None} for case in tables.cases.to_dicts()}
    for case in cases.values():
        case |= {key: case[key] and json.loads(case[key]) for key in ("input", "ground_truth", "metadata", "extra")}
    for case_id, dimension, score in tables.expected.select("case_id", "dimension", "score").rows():
        cases[case_id]["expected"] = (cases[case_id]["expected"] or {}) | {dimension: score}
    return list(cases.values())


def cases_of(source, *fields, **reading):
    """One field of each case, or a tuple of several."""
    return list(map(itemgetter(*fields), decoded(goldframe.load(source, **reading))))
