"""Interprets the attributes of an OpenTelemetry span: its model, usage, scores and labels.

The conventions are OpenInference's, both generations of GenAI's, and those of OpenLLMetry, Langfuse, pydantic-ai and
the Vercel AI SDK.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from goldframe.formats.runs.fields import as_amount, as_count, as_number, embedded, present
from goldframe.formats.runs.langfuse_usage import cost_of, tokens_of
from goldframe.formats.runs.result import ToolScore
from goldframe.formats.runs.span_messages import Attributes, first_of, indexed, input_of, output_of
from goldframe.formats.runs.trace import Span
from goldframe.formats.values import as_name, as_tags

_KIND = (
    *("openinference.span.kind", "gen_ai.operation.name", "llm.request.type"),
    *("langfuse.observation.type", "traceloop.span.kind", "ai.operationId"),
)
_MODEL = (
    *("llm.model_name", "gen_ai.response.model", "gen_ai.request.model"),
    *("langfuse.observation.model.name", "ai.response.model", "ai.model.id", "embedding.model_name"),
)
_INPUT_TOKENS = (
    *("llm.token_count.prompt", "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"),
    *("ai.usage.inputTokens", "ai.usage.promptTokens"),
)
_OUTPUT_TOKENS = (
    *("llm.token_count.completion", "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
    *("ai.usage.outputTokens", "ai.usage.completionTokens"),
)
_COST = ("llm.cost.total", "gen_ai.usage.cost", "operation.cost")
_SESSION = ("session.id", "langfuse.session.id", "gen_ai.conversation.id")
_METADATA_PREFIXES = ("langfuse.trace.metadata.", "traceloop.association.properties.", "ai.telemetry.metadata.")
_ASIDES = frozenset(
    (
        *("tool", "retriever", "embedding", "reranker", "guardrail", "evaluator", "event"),
        *("execute_tool", "embeddings", "retrieval", "create_agent"),
        *("ai.toolcall", "ai.embed", "ai.embed.doembed", "ai.embedmany", "ai.embedmany.doembed"),
    )
)
_LIKE_INPUT = re.compile(r"(?i:inputs?|prompts?|messages)(_json|\.value)?$")


def interpret(own: Attributes, events: Sequence[Attributes], failure: Any, **fields: Any) -> Span:
    """Makes a span of its attributes and those of its events. ``failure`` is the status message of one that failed."""
    # Some libraries record the messages, and all record exceptions, as events.
    attributes = {key: value for each in (*events, own) for key, value in each.items()} if events else own
    if attributes.get("langfuse.observation.level") == "ERROR":
        failure = attributes.get("langfuse.observation.status_message") or failure or ""
    if failure is not None:
        failure = as_name(failure) or as_name(attributes.get("exception.message")) or "The span failed."
    usage = embedded(attributes.get("langfuse.observation.usage_details"))
    cost = first_of(attributes, _COST)
    input = input_of(attributes)
    return Span(
        **fields,
        input=input,
        output=output_of(attributes),
        error=failure,
        model=as_name(first_of(attributes, _MODEL) or _requested_model(attributes)),
        is_aside=str(first_of(attributes, _KIND)).lower() in _ASIDES,
        input_tokens=as_count(first_of(attributes, _INPUT_TOKENS)) or tokens_of(usage, "input"),
        output_tokens=as_count(first_of(attributes, _OUTPUT_TOKENS)) or tokens_of(usage, "output"),
        cost_usd=as_amount(cost) or cost_of(embedded(attributes.get("langfuse.observation.cost_details"))),
        scores=[score for each in (own, *events) for score in _scores(each)],
        metadata=_metadata(attributes),
        tags=as_tags(embedded(first_of(attributes, ("tag.tags", "langfuse.trace.tags")))),
        unread=_unread_input(attributes) if input is None else None,
    )


def _requested_model(attributes: Attributes) -> Any:
    """OpenInference takes a model's name from the reply, so a call that failed has it only among its parameters."""
    parameters = embedded(attributes.get("llm.invocation_parameters"))
    return parameters.get("model") if isinstance(parameters, dict) else None


def _metadata(attributes: Attributes) -> dict[str, Any]:
    user = first_of(attributes, ("user.id", "langfuse.user.id"))
    metadata = present(session_id=first_of(attributes, _SESSION), user_id=user) or {}
    for key, value in attributes.items():
        if key.startswith(_METADATA_PREFIXES):
            metadata[key.split(".", 3)[3]] = value
    own = embedded(first_of(attributes, ("metadata", "langfuse.trace.metadata")))
    return metadata | own if isinstance(own, dict) else metadata


def _scores(attributes: Attributes) -> Iterator[tuple[str, ToolScore]]:
    for entry in indexed(attributes, "evaluations."):
        if name := as_name(entry.get("evaluation.name")):
            reason = entry.get("evaluation.explanation") or entry.get("evaluation.label")
            yield name, ToolScore(as_number(entry.get("evaluation.score")), None, as_name(reason))
    if name := as_name(attributes.get("gen_ai.evaluation.name")):
        reason = attributes.get("gen_ai.evaluation.explanation") or attributes.get("gen_ai.evaluation.score.label")
        yield name, ToolScore(as_number(attributes.get("gen_ai.evaluation.score.value")), None, as_name(reason))


def _unread_input(attributes: Attributes) -> str | None:
    known = ("llm.token_count.", "llm.cost.", "langfuse.", "traceloop.")
    return next((key for key in attributes if _LIKE_INPUT.search(key) and not key.startswith(known)), None)
