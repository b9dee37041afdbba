"""What one trace of the Output framework says of its run."""

import re
from typing import Any

import msgspec
from msgspec import UNSET

from goldframe.errors import SourceError
from goldframe.io import jsontext
from goldframe.io.files import Buffer
from goldframe.io.redaction import Redactor

_STAMP = re.compile(r"\d{4}(?:-\d\d){5}-\d{3}Z_(?=.)")
_WRAPPER_VERSION = "__output_workflow_wrapper_version"
_OLD_WRAPPER_KEYS = {"output", "trace", "attributes", "aggregations"}
_CONTINUED = ("<<continued_as_new>>", "<continued_as_new>")
# Temporal wraps the error of a step or child workflow in one of these, which says only that it failed.
_WRAPPING_ERRORS = ("Activity task failed", "Child Workflow execution failed")
_YEAR_9999_MS = 253_402_300_799_000


class _Amounts(msgspec.Struct, gc=False):
    total: float | None = None
    input: float | None = None
    output: float | None = None


class _Attributes(msgspec.Struct, gc=False):
    generation_cost: _Amounts | None = msgspec.field(default=None, name="llm:generation:cost")
    generation_usage: _Amounts | None = msgspec.field(default=None, name="llm:generation:usage")
    priced_usage: _Amounts | None = msgspec.field(default=None, name="llm:usage")
    request_cost: _Amounts | None = msgspec.field(default=None, name="http:request:cost")
    cost: Any = None


class _Usage(msgspec.Struct, rename="camel", gc=False):
    input_tokens: float | None = None
    output_tokens: float | None = None


class _Reply(msgspec.Struct, gc=False):
    usage: _Usage | None = None
    cost: Any = None


class _Node(msgspec.Struct, rename="camel", gc=False):
    id: str | int | None = None
    kind: str | None = None
    name: str | None = None
    started_at: float | None = None
    output: msgspec.Raw = msgspec.Raw(b"null")
    attributes: _Attributes | None = None
    children: "list[_Node] | None" = None


class _Root(msgspec.Struct, rename="camel", gc=False):
    kind: str
    id: str | int | None = None
    name: str | None = None
    started_at: float | None = None
    ended_at: float | None = None
    input: Any = None
    output: Any = UNSET
    error: Any = None
    children: list[_Node] | None = None


class Trace(msgspec.Struct, gc=False):
    """One run of a workflow: its input, result and usage.

    ``error`` says why a run gave no result. ``output`` is UNSET then, and where the workflow returned nothing.
    """

    run_id: str | int | None
    workflow: str | None
    ending: str
    input: Any
    output: Any
    error: str | None
    started_ms: float | None
    latency_ms: float | None
    cost_usd: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    unpriced_calls: int = 0
    redacted: tuple[str, ...] = ()

    def redact(self, redactor: Redactor) -> int:
        """Takes the secrets out, and gives their number."""
        output = None if self.output is UNSET else self.output
        clean, paths = redactor.redact({"input": self.input, "output": output, "error": self.error})
        self.input, self.error, self.redacted = clean["input"], clean["error"], tuple(paths)
        self.output = UNSET if self.output is UNSET else clean["output"]
        return len(paths)


_NOTHING = _Attributes()
_decode_reply = msgspec.json.Decoder(_Reply).decode


def parse(data: Buffer, name: str) -> Trace:
    root: _Root = jsontext.decode(data, name, _Root)
    if root.kind != "workflow":
        raise SourceError(f"{name}: the root of a trace is a workflow, and this is a '{root.kind}'.")
    output = _unwrapped(root.output)
    ending, error = _ending(root, output)
    start = root.started_at if root.started_at and 0 < root.started_at < _YEAR_9999_MS else None
    latency = root.ended_at - start if start and root.ended_at and 0 < root.ended_at < _YEAR_9999_MS else None
    latency = latency if latency is None or latency >= 0 else None
    trace = Trace(root.id, root.name, ending, root.input, UNSET if error else output, error, start, latency)
    _add_up(root.children or [], trace, set())
    if trace.cost_usd is not None and not 0 <= trace.cost_usd < 1e12:
        raise SourceError(f"{name}: the costs add up to {trace.cost_usd:g}, which no run can cost.")
    return trace


def file_stem(path: str) -> str:
    name = path.replace("\\", "/").rpartition("/")[2]
    return name[:-5] if name[-5:].lower() == ".json" and name[:-5].strip() else name


def workflow_id(path: str) -> str:
    """A trace holds no workflow id. Its file's name does, after the time of the start."""
    stem = file_stem(path)
    return stem[stamp.end() :] if (stamp := _STAMP.match(stem)) else stem


def _unwrapped(output: Any) -> Any:
    if type(output) is not dict:
        return output
    trace = output.get("trace")
    # A workflow's own result may have the keys `output` and `trace` too, but not `trace.destinations`.
    is_old = type(trace) is dict and "destinations" in trace and output.keys() <= _OLD_WRAPPER_KEYS
    return output.get("output", UNSET) if is_old or _WRAPPER_VERSION in output else output


def _ending(root: _Root, output: Any) -> tuple[str, str | None]:
    if (error := root.error) is not None:
        while isinstance(error, dict) and error.get("message") in _WRAPPING_ERRORS and error.get("cause"):
            error = error["cause"]
        cause = error.get("message") or error.get("name") or error if isinstance(error, dict) else error
        return "failed", f"the run failed: {cause if isinstance(cause, str) else jsontext.text(cause)}"
    if root.ended_at is None or (type(output) is str and output.startswith("<<Workflow did not finish yet")):
        return "unfinished", "the run did not finish"
    if output in _CONTINUED:
        return "continued_as_new", "the run continued as a new one"
    return "completed", None


def _add_up(nodes: list[_Node], trace: Trace, steps: set[object]) -> None:
    """A retried step is listed once per attempt, and a child workflow's step can stand under its parent too."""
    siblings = set()
    for node in nodes:
        if node.id in siblings and node.id is not None:
            continue
        siblings.add(node.id)
        if node.kind == "llm":
            _add_generation(node, trace)
        elif node.attributes and (cost := node.attributes.request_cost) and cost.total is not None:
            trace.cost_usd = (trace.cost_usd or 0) + cost.total
        if node.children and (step := (node.id, node.name, node.started_at)) not in steps:
            steps.add(step)
            _add_up(node.children, trace, steps)


def _add_generation(node: _Node, trace: Trace) -> None:
    attributes = node.attributes or _NOTHING
    try:
        reply = _decode_reply(node.output)
    except (msgspec.DecodeError, UnicodeDecodeError):
        reply = _Reply()  # That of a failed call or a stream has another shape.
    if (cost := _price(attributes, reply)) is None:
        trace.unpriced_calls += 1
    else:
        trace.cost_usd = (trace.cost_usd or 0) + cost
    sent, received = (reply.usage.input_tokens, reply.usage.output_tokens) if reply.usage else (None, None)
    if sent is None and (usage := attributes.generation_usage):
        sent, received = usage.input, usage.output
    if sent is not None and 0 <= sent < 1e12:
        trace.input_tokens = (trace.input_tokens or 0) + int(sent)
    if received is not None and 0 <= received < 1e12:
        trace.output_tokens = (trace.output_tokens or 0) + int(received)


def _price(attributes: _Attributes, reply: _Reply) -> float | None:
    """From the newest of the places that releases have used. Several may hold the same cost."""
    for amounts in (attributes.generation_cost, attributes.priced_usage):
        if amounts and amounts.total is not None:
            return amounts.total
    for cost in (attributes.cost, reply.cost):
        if isinstance(cost, dict) and isinstance(total := cost.get("total"), int | float) and abs(total) < 1e12:
            return float(total)
    return None
