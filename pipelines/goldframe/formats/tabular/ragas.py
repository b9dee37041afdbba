"""Finds the output and the scores in a table that Ragas wrote."""

import re
from collections.abc import Sequence

import polars as pl

from goldframe.formats.tabular.cell_values import CellValues
from goldframe.formats.tabular.layout import Layout, first_named, normal

_CONTEXTS = ("contexts", "retrieved_contexts")
_REFERENCES = ("ground_truth", "ground_truths", "reference")
_SAMPLE_FIELDS = (
    *("user_input", "response", "multi_responses", "reference_contexts", "retrieved_context_ids", "rubrics"),
    *("reference_context_ids", "reference_tool_calls", "reference_topics", "question", "answer", *_CONTEXTS),
    *_REFERENCES,
)
# A metric's column may end with its settings, as in `rouge_score(mode=fmeasure)`.
_METRIC = re.compile(
    r"(faithful(ness|_rate)\w*|(answer|response)_(relevancy|correctness|similarity|accuracy|groundedness)"
    r"|\w*context_(precision|recall|entity_recall|relevancy|relevance|utilization)\w*|factual_correctness"
    r"|semantic_similarity|non_llm_string_similarity|(bleu|rouge|chrf|summary)_score|exact_match|string_present"
    r"|noise_sensitivity\w*|nv_\w+|tool_call_(accuracy|f1)|agent_goal_accuracy|topic_adherence"
    r"|(domain|instance)_specific_rubrics)(\(.*\))?"
)


def settle(layout: Layout, values: CellValues) -> None:
    """Adds Ragas' meanings to a layout, if the first rows of a table are in one of its two shapes."""
    free = [name for name in values.batch.columns if name not in layout.columns]
    scores = [name for name in free if _METRIC.fullmatch(normal(name))]
    is_early = bool(first_named(["question"], free) and first_named(_CONTEXTS, free))
    if first_named(["user_input"], free):
        output = first_named(["response"], free)
    elif is_early and (scores or first_named(_REFERENCES, free)):
        output = first_named(["answer"], free)
    else:
        return
    if output:
        layout.fields.setdefault("output", output)
    if layout.groups["score"]:
        return
    # Ragas puts its scores last. A metric of the user's own has a name that could be anything.
    last = max(number for number, name in enumerate(free) if normal(name) in _SAMPLE_FIELDS)
    others = [name for name in free[last + 1 :] if _is_score(values, name, any_range=bool(scores))] if output else []
    layout.groups["score"] = {name: name for name in free if name in scores or name in others}


def lower_is_better(dimensions: Sequence[str]) -> list[str]:
    return [name for name in dimensions if normal(name).startswith("noise_sensitivity")]


def _is_score(values: CellValues, name: str, any_range: bool) -> bool:
    if normal(name) in ("id", "case_id", "attempt", "cost_usd", "latency_ms") or "." in name:
        return False
    column = values.given(name)
    numbers = column.values.cast(pl.Float64, strict=False).fill_nan(0)
    is_numeric = column.has_values and numbers.null_count() == column.values.null_count()
    return is_numeric and (any_range or numbers.is_between(0, 1).all())
