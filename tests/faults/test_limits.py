"""The limits of docs/limits.md that belong to no one format."""

import os
from pathlib import Path

import pytest


@pytest.mark.parametrize(("name", "size"), [("d.json", 2**33 + 1), ("d.yaml", 2**28 + 1)])
def test_a_document_past_the_limit_is_refused_unread(cli, name, size):
    Path(name).write_text('["a", ')
    os.truncate(name, size)
    ran = cli("dataset stats", name)
    assert ran.code == 2
    assert "the limit for one" in ran.err


@pytest.mark.parametrize(("depth", "code"), [(200, 0), (100_000, 2)])
@pytest.mark.parametrize("name", ["d.json", "d.jsonl"])
def test_nesting(cli, name, depth, code):
    item = '{"prompt": "p", "metadata": {"a": %s}}' % ("[" * (depth - 3) + "]" * (depth - 3))
    Path(name).write_text(item if name.endswith("l") else f"[{item}]")
    assert [cli(f"{line} {name}").code for line in ("dataset show", "convert -o out.parquet")] == [code] * 2
