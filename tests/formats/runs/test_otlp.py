import base64
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import goldframe
from formats.runs.builders import export, pairs, span, table, write_lines
from support import write_json

ASKED = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Peru?"}]
USER_PARTS = [{"role": "user", "parts": [{"type": "text", "content": "Peru?"}]}]
ANSWER_PARTS = [{"role": "assistant", "parts": [{"type": "text", "content": "Lima"}]}]
STYLES = {
    "openinference": {
        "openinference.span.kind": "LLM",
        "llm.model_name": "small",
        "input.value": '{"model": "small", "temperature": 0}',
        "llm.input_messages.10.message.role": "user",
        "llm.input_messages.10.message.contents.0.message_content.type": "text",
        "llm.input_messages.10.message.contents.0.message_content.text": "Peru?",
        "llm.input_messages.2.message.role": "system",
        "llm.input_messages.2.message.content": "Be brief.",
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.content": "Lima",
        "llm.token_count.prompt": 12,
    },
    "genai-text": {
        "gen_ai.response.model": "small",
        "gen_ai.system_instructions": '[{"type": "text", "content": "Be brief."}]',
        "gen_ai.input.messages": json.dumps(USER_PARTS),
        "gen_ai.output.messages": json.dumps(ANSWER_PARTS),
        "gen_ai.usage.input_tokens": 12,
    },
    "genai-typed": {
        "gen_ai.request.model": "small",
        "gen_ai.system_instructions": [{"type": "text", "content": "Be brief."}],
        "gen_ai.input.messages": USER_PARTS,
        "gen_ai.output.messages": ANSWER_PARTS,
        "gen_ai.usage.input_tokens": 12,
    },
    "genai-indexed": {
        "gen_ai.request.model": "small",
        **{f"gen_ai.prompt.{n}.{key}": value for n, message in enumerate(ASKED) for key, value in message.items()},
        "gen_ai.completion.0.role": "assistant",
        "gen_ai.completion.0.content": "Lima",
        "gen_ai.usage.prompt_tokens": 12,
    },
}


def spans(*each):
    return write_json("spans.json", export(*each))


def call(question, answer, tokens=10):
    return {
        "input.value": question,
        "output.value": answer,
        "llm.model_name": "small",
        "llm.token_count.prompt": tokens,
    }


@pytest.mark.parametrize("style", STYLES)
def test_every_convention_gives_the_same_case(style):
    path = spans(span(2, STYLES[style], parent=1, seconds=(1, 2)), span(1, {"http.method": "POST"}, seconds=(0, 3)))
    assert table(path, "cases", "case_id", "text", "input") == [("ab" * 16, "Peru?", ASKED)]
    assert table(path, "results", "model", "status", "output", "input_tokens", "started_at", "latency_ms") == [
        ("small", "unscored", "Lima", 12, datetime(2026, 3, 1, 10, tzinfo=UTC), 3000.0)
    ]


def test_the_outermost_span_speaks_for_the_trace_and_tokens_are_counted_once():
    outer = {"input.value": '{"country": "Peru"}', "input.mime_type": "application/json", "output.value": "42"}
    path = spans(
        span(1, outer | {"llm.token_count.prompt": 30}, seconds=(0, 9)),
        span(2, call("Plan", "Look it up"), parent=1),
        span(3, call("Answer", "It is 42", 20), parent=1, seconds=(2, 3)),
    )
    assert table(path, "cases", "input") == [({"country": "Peru"},)]
    assert table(path, "results", "output", "input_tokens") == [("42", 30)]


@settings(max_examples=6)
@given(st.permutations(range(4)), st.integers(0, 4))
def test_an_agents_first_question_and_last_answer_are_found_however_its_spans_are_spread(order, cut):
    tool = {"openinference.span.kind": "TOOL", "input.value": "atlas", "output.value": "p. 4"}
    every = [
        span(1, {}, seconds=(0, 9)),
        span(2, call("Peru?", "Look it up"), parent=1, seconds=(1, 2)),
        span(3, call("Peru? p. 4", "Lima"), parent=1, seconds=(3, 4)),
        span(4, tool, parent=1, seconds=(0, 8)),
    ]
    shuffled = [every[index] for index in order]
    other = export(span(1, call("Chad?", "N'Djamena"), trace="cd" * 16))
    path = write_lines("spans.jsonl", [other, export(*shuffled[:cut]), export(*shuffled[cut:], shuffled[0])])
    assert table(path, "cases", "input") == [("Chad?",), ("Peru?",)]
    assert table(path, "results", "output", "input_tokens") == [("N'Djamena", 10), ("Lima", 20)]


@pytest.mark.parametrize("through", ["spans", "snapshot"])
def test_a_trace_is_joined_across_the_files_of_a_folder(through):
    Path("spans").mkdir()
    write_json("spans/a.json", export(span(2, call("Peru?", "Look it up"), parent=1, seconds=(1, 2))))
    write_json("spans/b.json", export(span(3, call("p. 4", "Lima"), parent=1, seconds=(3, 4)), span(1, {})))
    write_json("spans/c.json", export(span(1, call("Chad?", "N'Djamena"), trace="cd" * 16)))
    if through == "snapshot":
        goldframe.snapshot("spans", output=through)
    assert table(through, "cases", "input", "file") == [("Peru?", "spans/a.json"), ("Chad?", "spans/c.json")]
    assert table(through, "results", "output", "input_tokens") == [("Lima", 20), ("N'Djamena", 10)]


def test_tempos_layout_and_base64_ids_give_the_usual_id():
    one = span(1, call("Peru?", "Lima"), trace=base64.b64encode(b"\xfb" * 16).decode(), startTimeUnixNano=10**18)
    path = write_json("tempo.json", {"batches": [{"instrumentationLibrarySpans": [{"spans": [one]}]}]})
    assert table(path, "cases", "case_id", "input") == [("fb" * 16, "Peru?")]


@pytest.mark.parametrize("code", [2, "STATUS_CODE_ERROR"])
def test_a_trace_fails_with_its_last_call_but_not_with_one_that_was_retried(code):
    broken = {"status": {"code": code}, "events": [{"attributes": pairs({"exception.message": "429"})}]}
    first, second = (
        span(2, {"input.value": "Peru?"}, parent=1, **broken),
        span(3, call("Peru?", "Lima"), parent=1, seconds=(1, 2)),
    )
    assert table(spans(span(1, {}), first), "results", "status", "error") == [("failed", "429")]
    assert table(spans(span(1, {}), first, second), "results", "status", "output") == [("unscored", "Lima")]


def test_evaluations_are_scores_whether_attributes_or_events():
    event = {"gen_ai.evaluation.name": "tone", "gen_ai.evaluation.score.value": 4.0}
    own = {"evaluations.0.evaluation.name": "facts", "evaluations.0.evaluation.score": 0.5}
    path = spans(span(1, call("Peru?", "Lima") | own, events=[{"attributes": pairs(event)}]))
    assert table(path, "scores", "dimension", "score") == [("facts", 0.5), ("tone", 4.0)]


def test_secrets_are_redacted_everywhere_unless_asked_otherwise():
    key = "sk-" + "a1B2" * 8
    attributes = call(f"Use {key}", f"Used {key}") | {"metadata": '{"api_key": "hunter2"}', "tag.tags": [key]}
    path = spans(span(1, attributes, status={"code": 2, "message": f"Bad key {key}"}))
    assert table(path, "cases", "text", "metadata", "tags") == [
        ("Use [REDACTED]", {"api_key": "[REDACTED]"}, ["[REDACTED]"])
    ]
    assert table(path, "results", "output", "error") == [("Used [REDACTED]", "Bad key [REDACTED]")]
    assert table(path, "cases", "text", no_redact=True) == [(f"Use {key}",)]


def test_spans_that_are_their_own_ancestors_still_give_a_case():
    path = spans(span(1, call("Peru?", "Lima"), parent=2), span(2, {}, parent=1))
    assert table(path, "cases", "input") == [("Peru?",)]


@pytest.mark.parametrize(
    ("attributes", "input"),
    [
        ({"traceloop.entity.input": '{"args": [], "kwargs": {"country": "Peru"}}'}, {"country": "Peru"}),
        ({"langfuse.observation.input": '{"args": [1, 2], "kwargs": {}}'}, {"args": [1, 2], "kwargs": {}}),
        ({"ai.prompt": '{"system": "Be brief.", "prompt": "Peru?"}'}, ASKED),
        ({"ai.prompt": json.dumps({"messages": ASKED})}, ASKED),
        (
            {
                "pydantic_ai.all_messages": json.dumps((USER_PARTS + ANSWER_PARTS) * 2),
                "pydantic_ai.new_message_index": 2,
            },
            [ASKED[1], {"role": "assistant", "content": "Lima"}, ASKED[1]],
        ),
    ],
)
def test_a_roots_input_is_what_it_was_called_with(attributes, input):
    path = spans(span(1, attributes), span(2, call("Rewritten", "Lima"), parent=1))
    assert table(path, "cases", "input") == [(input,)]


def test_an_input_of_an_unknown_convention_is_named_once(caplog):
    goldframe.load(spans(*(span(1, {"acme.prompt": "Peru?"}, trace=trace * 16) for trace in ("ab", "cd"))))
    assert caplog.text.count('"acme.prompt" may hold') == 1


def test_evaluations_in_log_records_are_named_as_unread():
    logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": [{"eventName": "gen_ai.evaluation.result"}]}]}]}
    found = goldframe.load(write_lines("spans.jsonl", [export(span(1, call("Peru?", "Lima"))), logs]))
    assert found.header.extra["unread_scores"] == ["evaluations in log records (only spans are read)"]
