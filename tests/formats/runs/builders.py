"""Small synthetic files in the shapes that other tools write."""

import json
import struct
import zlib
from pathlib import Path

import polars as pl
import pyarrow as pa

import goldframe

TOOL_FILES = Path(__file__).parents[2] / "fixtures" / "misread" / "tools"


def write_lines(path, records):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records), encoding="utf-8")
    return path


def table(source, name, *columns, **reading):
    """Some columns of a table, in its own order, with JSON decoded."""
    frame = goldframe.load(source, **reading).frame(name).select(columns)
    is_json = [column in ("input", "output", "ground_truth", "metadata", "extra") for column in columns]
    return [
        tuple(json.loads(cell) if parse and cell else cell for cell, parse in zip(row, is_json, strict=True))
        for row in frame.iter_rows()
    ]


def means(source):
    """The mean score of each dimension."""
    return dict(goldframe.load(source).scores.group_by("dimension").agg(pl.col("score").mean()).iter_rows())


def lm_eval_row(number, question, **fields):
    return {
        "doc_id": number,
        "doc": {"question": question},
        "target": "Lima",
        "resps": [[" Lima."]],
        "filtered_resps": ["Lima"],
        **fields,
    }


def promptfoo_row(index, question, score=1, *, column=0, template="Answer: {{question}}", provider="echo", **fields):
    return {
        "testIdx": index,
        "promptIdx": column,
        "provider": {"id": provider, "label": ""},
        "prompt": {"raw": template.replace("{{question}}", question), "label": template},
        "vars": {"question": question},
        "testCase": {"vars": {"question": question}, "assert": [{"type": "contains", "value": "Lima"}]},
        "response": {"output": "Lima"},
        "gradingResult": {"pass": score == 1, "reason": "checked"},
        "success": score == 1,
        "score": score,
        **fields,
    }


def promptfoo_file(rows):
    results = {"version": 3, "timestamp": "2026-03-01T10:00:00.000Z", "prompts": [], "results": rows, "stats": {}}
    return {"evalId": "eval-1", "results": results, "config": {"description": "Capitals"}}


def deepeval_case(name, question, *metrics, **fields):
    """A metric is its name, its score and whether it passed."""
    data = [{"name": each, "threshold": 0.5, "score": score, "success": passed} for each, score, passed in metrics]
    success = all(passed for _, _, passed in metrics)
    return {"name": name, "input": question, "actualOutput": "Lima", "success": success, "metricsData": data, **fields}


def inspect_header(size=3, status="success"):
    spec = {"task": "capitals", "model": "acme/small", "created": "2026-03-01T10:00:00Z", "dataset": {"samples": size}}
    return {"version": 2, "status": status, "eval": spec, "plan": {}}


def inspect_sample(id, question, value="C", epoch=1, **fields):
    return {
        "id": id,
        "epoch": epoch,
        "input": question,
        "target": "Lima",
        "output": {"choices": [{"message": {"role": "assistant", "content": "Lima"}}]},
        "scores": {"match": {"value": value}},
        **fields,
    }


def eval_members(samples, header=None):
    members = [(f"samples/{each['id']}_epoch_{each['epoch']}.json", each) for each in samples]
    return [*members, ("header.json", header or inspect_header())]


def deflate(content):
    return 8, zlib.compress(content, wbits=-15)


def zstd(content):
    return 93, pa.compress(content, "zstd", asbytes=True)


def zstd_frames(content):
    return 93, b"".join(zstd(content[start : start + 50])[1] for start in range(0, len(content), 50))


def write_zip(path, members, pack=zstd, size=None):
    """Writes what `zipfile` will not: Zstandard, repeated names, and a `size` that is not the member's own."""
    body = listing = b""
    for name, value in members:
        content, name = value if isinstance(value, bytes) else json.dumps(value).encode(), name.encode()
        method, packed = pack(content)
        sizes = zlib.crc32(content), len(packed), size or len(content), len(name)
        shared = struct.pack("<5H3I2H", 20, 0, method, 0, 33, *sizes, 0)
        listing += b"PK\1\2\x14\0" + shared + struct.pack("<3H2I", 0, 0, 0, 0, len(body)) + name
        body += b"PK\3\4" + shared + name + packed
    end = struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, len(members), len(members), len(listing), len(body), 0)
    Path(path).write_bytes(body + listing + end)
    return path


def typed(value):
    """A value as OTLP wraps it."""
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(typed, value))}}
    if type(value) is int:
        return {"intValue": str(value)}
    return {{str: "stringValue", float: "doubleValue", bool: "boolValue"}[type(value)]: value}


def pairs(attributes):
    return [{"key": key, "value": typed(value)} for key, value in attributes.items()]


def span(number, attributes, *, parent=None, trace="ab" * 16, seconds=(0, 1), **fields):
    start, end = (str((1_772_359_200 + second) * 10**9) for second in seconds)
    return {
        "traceId": trace,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": f"step {number}",
        "startTimeUnixNano": start,
        "endTimeUnixNano": end,
        "attributes": pairs(attributes),
        **fields,
    }


def export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def langfuse_trace(id="t-1", question="Capital of Peru?", **fields):
    return {
        "id": id,
        "timestamp": "2026-03-01T10:00:00.000Z",
        "name": "geography",
        "bookmarked": False,
        "input": json.dumps(question),
        "output": '"Lima"',
        **fields,
    }
