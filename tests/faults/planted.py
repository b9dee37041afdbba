"""A file of each format that stores what a run produced, with a secret in its outputs, errors and reasons."""

import json
import zipfile
from pathlib import Path

import polars as pl

from formats.runs import builders as build
from operations.snapshot.samples import lines, trace_text, write
from support import read_json, report, write_json

# Put together here, so that no scanner takes this file for a leak.
BODY = "Zq7Lm2Xv9Rt4Kp8Wn3Hd6Yb1"
SECRET = "sk-" + "proj-" + BODY
SAID = f"The key is {SECRET}"
QUESTIONS = ("Capital of Peru?", "Capital of Chile?", "Capital of Cuba?")
FIRST, SECOND, THIRD = QUESTIONS


def evaly_report():
    document = read_json(report("in/run.json", {"m": {FIRST: {"q": 5}, SECOND: {"q": 1}, THIRD: None}}))
    for item in document["items"]:
        result = item["results"]["m"]
        result |= {"image_url": f"https://images.test/a.png?key={SECRET}", "output": SAID}
        result |= {"error": SAID} if "error" in result else {}
        for score in result["scores"].values():
            score |= {"explanation": SAID, "evidence": [SAID]}
    return write_json("in/run.json", document | {"config": {"pipeline": "text2img", "api_key": SECRET}})


def evaly_eval():
    metrics = [{"metric_id": "q", "score": 0.5, "reason": SAID, "details": {"claims": [SAID]}}]
    results = [{"test_case": {"input": question, "output": SAID}, "metrics": metrics} for question in QUESTIONS]
    return write_json("in/run.json", {"evalytic_version": "0.6.0", "eval_type": "text", "results": results})


def inspect_log():
    said = {"output": {"choices": [{"message": {"content": SAID}}]}}
    scores = {"match": {"value": "I", "answer": SAID, "explanation": SAID}}
    samples = [
        build.inspect_sample(1, FIRST, **said),
        build.inspect_sample(2, SECOND, **said, scores=scores),
        build.inspect_sample(3, THIRD, scores={}, error={"message": SAID, "traceback": SAID}),
    ]
    header = build.inspect_header()
    header["eval"]["model_args"] = {"api_key": SECRET}
    return write_json("in/run.json", {**header, "samples": samples})


def lm_eval():
    said = {"resps": [[SAID]], "filtered_resps": [SAID], "metrics": ["exact_match"], "exact_match": 0}
    return lines("in/samples_capitals.jsonl", [build.lm_eval_row(n, each, **said) for n, each in enumerate(QUESTIONS)])


def promptfoo_results():
    rows = [
        build.promptfoo_row(0, FIRST, response={"output": SAID}),
        build.promptfoo_row(1, SECOND, 0, response={"output": SAID}, gradingResult={"pass": False, "reason": SAID}),
        build.promptfoo_row(2, THIRD, 0, response={"error": SAID}, error=SAID, failureReason=2, gradingResult=None),
    ]
    config = {"providers": [{"id": "echo", "config": {"apiKey": SECRET}}]}
    return write_json("in/run.json", build.promptfoo_file(rows) | {"config": config})


def deepeval_run():
    cases = [
        build.deepeval_case(f"c{n}", each, ("q", 0.4, False), actualOutput=SAID) for n, each in enumerate(QUESTIONS)
    ]
    cases[0]["metricsData"][0] |= {"reason": SAID, "verboseLogs": SAID}
    cases[1]["metricsData"][0] |= {"score": None, "error": SAID}
    return write_json("in/run.json", {"testCases": cases, "conversationalTestCases": []})


def pydantic_evals_report():
    assertions = {"q": {"name": "q", "value": False, "reason": SAID}}
    cases = [{"name": "c1", "inputs": FIRST, "output": SAID, "assertions": assertions, "scores": {}, "labels": {}}]
    failures = [{"name": "c2", "inputs": SECOND, "error_message": SAID, "error_stacktrace": SAID}]
    return write_json("in/run.json", {"name": "task", "cases": cases, "failures": failures})


def otlp():
    said = {"input.value": SAID, "output.value": SAID, "llm.model_name": "m"}
    spans = [build.span(1, said), build.span(2, said, parent=1, status={"code": 2, "message": SAID})]
    return lines("in/spans.jsonl", [build.export(*spans)])


def otel_console():
    span = {"name": "call", "context": {"trace_id": "0x" + "ab" * 16, "span_id": "0x" + "01" * 8}}
    return lines("in/spans.jsonl", [span | {"attributes": {"input.value": SAID, "output.value": SAID}}])


def langfuse():
    trace = {"id": "t", "timestamp": "2026-03-01T10:00:00.000Z", "input": SAID, "output": SAID}
    return lines("in/traces.jsonl", [trace | {"name": "blog", "metadata": {"header": SAID}, "tags": [SECRET]}])


def output_trace():
    write("in/failed.json", trace_text(1, name="blog", input={"topic": "tea"}, error={"message": SAID}))
    write("in/leaky.json", trace_text(2, name="blog", input={"topic": SAID}, output={"body": SAID}))
    return Path("in")


def output_cases():
    case = {"name": "tea", "input": {"topic": "tea"}, "last_output": {"output": {"body": SAID}}}
    return write("in/tea.yml", json.dumps(case))


def table_of_results():
    rows = [{"input": each, "model": "m", "output": SAID, "error": None, "score": 1} for each in QUESTIONS]
    pl.DataFrame([*rows[:2], rows[2] | {"error": SAID, "score": None}]).write_csv(write("in/run.csv", ""))
    return Path("in/run.csv")


PLANTED = {
    "evaly-report": evaly_report,
    "evaly-eval": evaly_eval,
    "inspect-log": inspect_log,
    "lm-eval": lm_eval,
    "promptfoo-results": promptfoo_results,
    "deepeval-run": deepeval_run,
    "pydantic-evals-report": pydantic_evals_report,
    "otlp": otlp,
    "otel-console": otel_console,
    "langfuse": langfuse,
    "output-trace": output_trace,
    "output": output_cases,
    "csv": table_of_results,
}


def leaks(*texts, skipping=("in",)):
    """The lines of these texts, and the files below the working folder, that hold the secret."""
    found = [line[:300] for text in texts for line in text.splitlines() if BODY in line]
    files = (path for path in Path().rglob("*") if path.is_file() and path.parts[0] not in skipping)
    return found + [str(path) for path in files if BODY.encode() in _content(path)]


def _content(path):
    data = path.read_bytes()
    if data.startswith(b"PAR1"):
        return pl.read_parquet(data).write_ndjson().encode()
    if data.startswith(b"PK"):
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    return data
