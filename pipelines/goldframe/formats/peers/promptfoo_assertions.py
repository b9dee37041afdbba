"""Converts between promptfoo's assertions and the reference answers of other tools."""

import re
from collections.abc import Mapping
from typing import Any

from goldframe.formats.peers.promptfoo_templates import escape, is_inert, rendered
from goldframe.formats.values import only
from goldframe.io import jsontext

Assertion = dict[str, Any]

TYPES = (
    r"i?contains(?:-all|-any)?|contains-(?:html|json|sql|xml)|is-(?:html|json|refusal|sql|xml)|equals|regex|starts-with"
    r"|is-valid-(?:openai-)?function-call|is-valid-openai-tools-call|javascript|python|ruby|webhook|cost|latency"
    r"|bleu|gleu|meteor|rouge-[lns]|levenshtein|perplexity(?:-score)?|word-count|similar(?::(?:cosine|dot|euclidean))?"
    r"|(?:answer|context|conversation)-relevance|context-(?:faithfulness|recall)|(?:agent|llm|search)-rubric|factuality"
    r"|model-graded-(?:closedqa|factuality)|g-eval|pi|classifier|moderation|guardrails|finish-reason|skill-used"
    r"|tool-call-f1|trace-(?:error-spans|span-count|span-duration)"
    r"|trajectory:(?:goal-success|tool-args-match|step-count|tool-sequence|tool-used)"
)
_KNOWN_TYPE = re.compile(rf"(?:not-)?(?:{TYPES})|assert-set|select-best|max-score|human|promptfoo:.+")
_LIKELY_TYPE = re.compile(r"[a-z]+(?:[-:][a-z0-9]+)+")  # As nearly all the types that each release adds are spelt.
_KEYS = {
    *("type", "value", "threshold", "weight", "metric", "provider"),
    *("config", "rubricPrompt", "transform", "contextTransform"),
}


def is_assertions(value: Any) -> bool:
    """Whether a ground truth is a list of promptfoo's assertions, and not an answer that happens to be a list."""
    if type(value) is not list or not value or not only(value, dict):
        return False
    if not all(type(entry.get("type", entry.get("$ref"))) is str for entry in value):
        return False
    if any("$ref" in entry or _KNOWN_TYPE.fullmatch(entry["type"]) for entry in value):
        return True
    return all(_LIKELY_TYPE.fullmatch(entry["type"]) and entry.keys() <= _KEYS for entry in value)


def ground_truth_of(assertions: list[Any], variables: Mapping[str, Any]) -> Any:
    """The answer that a lone ``equals`` expects, or the answers that one of a set must match, else the assertions."""
    match assertions:
        case [{"type": "assert-set", "assert": [_, *_] as options, "threshold": threshold} as only_set]:
            answers = [_answer(option, variables) for option in options]
            if len(only_set) == 3 and threshold == _any_threshold(len(options)) and only(answers, str):
                return answers
        case [assertion] if (answer := _answer(assertion, variables)) is not None:
            return answer
    return assertions or None


def _answer(assertion: Any, variables: Mapping[str, Any]) -> Any:
    match assertion:
        case {"type": "equals", "value": value} if len(assertion) == 2:
            if type(value) is str:
                return rendered(value, variables)
            # A list of texts would be taken for a choice of answers, and one of assertions for the test's own.
            is_ambiguous = is_choice(value) or is_assertions(value)
            return None if is_ambiguous or not _is_literal(value) else value
    return None


def assertions_for(truth: Any, *, lists_are_choices: bool = True) -> list[Assertion] | None:
    """The assertions that pass the outputs which match a ground truth."""
    if truth is None:
        return None
    if is_assertions(truth):
        return list(truth)
    if is_choice(truth) and lists_are_choices:
        options = [{"type": "equals", "value": escape(answer)} for answer in truth]
        return [{"type": "assert-set", "threshold": _any_threshold(len(options)), "assert": options}]
    if type(truth) is not str and not _is_literal(truth):
        truth = jsontext.text(truth)
    return [{"type": "equals", "value": escape(truth) if type(truth) is str else truth}]


def is_choice(truth: Any) -> bool:
    """Whether a ground truth is a list of texts, which Inspect and OpenAI's evals take for the accepted answers."""
    return type(truth) is list and bool(truth) and only(truth, str)


def _is_literal(value: Any) -> bool:
    """promptfoo renders the texts of an assertion's list, but not those of an object."""
    texts = [item for item in value if type(item) is str] if type(value) is list else []
    return is_inert(value) and all(text == escape(text) for text in texts)


def _any_threshold(count: int) -> float:
    """A score that one match among ``count`` reaches, and no match does not."""
    return float(f"{0.5 / count:.1g}")
