"""A file with a value of the wrong kind is read within the schemas' rules, or refused with goldframe's own error."""

import json
import random
from contextlib import suppress

import pytest
import yaml

import goldframe
from formats.runs.builders import TOOL_FILES, write_lines
from goldframe.errors import SourceError
from support import write_json

ROUNDS = 4
JUNK = (None, True, -1, 2**70, 1e308, "", "x", "{", "[1]", "file://x", [], [None], [[1]], ["a"], [{}], {}, {"a": []})
NAMES = (
    *("deepeval_component_bad.json", "deepeval_same_scenario.json", "deepeval_tokens.json", "insp_max_after.json"),
    *("langfuse_api_list.json", "langfuse_api_trace.json", "langfuse_download.json", "otel_console.jsonl"),
    *("ot_vercel.json", "otlp_langfuse_sdk.json", "pf_judge_broke.json", "pydantic_evals_report.json"),
    *("pf_scenarios.yaml", "pf_template_equals.yaml", "inst_bad/samples_rules_2026-01-01T00-00-00.000000.jsonl"),
)


def places(value):
    for key in list(value) if isinstance(value, dict) else range(min(len(value), 2)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("name", NAMES)
def test_no_wrong_value_crashes_a_reader_or_breaks_a_schema(name):
    text, is_lines, chance = (TOOL_FILES / name).read_text(), name.endswith(".jsonl"), random.Random(name)
    parse = yaml.safe_load if name.endswith(".yaml") else json.loads
    for _ in range(ROUNDS):
        value = list(map(parse, text.splitlines())) if is_lines else parse(text)
        for holder, key in chance.sample(list(places(value)), 2):
            holder[key] = chance.choice(JUNK)
        path = write_lines("a.jsonl", value) if is_lines else write_json("a.json", value)
        with suppress(SourceError):
            found = goldframe.load(path, rejects="rejects.jsonl")
            assert [finding for finding in found.findings if finding.rule == "schema"] == []
