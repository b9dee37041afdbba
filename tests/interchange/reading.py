"""Small helpers for tests that write a file and look at its cases."""

import json
from pathlib import Path

import goldframe


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def lines(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def cases_of(source, *fields, **reading):
    """One field of each case, or a tuple of several."""
    found = [
        tuple(getattr(case, field) for field in fields) for case in goldframe.load(source, **reading).whole_cases()
    ]
    return found if len(fields) > 1 else [only for (only,) in found]
