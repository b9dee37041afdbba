"""The five types of evaly dataset: which field of an item means what."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from goldframe.formats.values import column_of

CONTAINERS = ("items", "prompts", "inputs")
POSITIONAL_ID = r"^item-\d{3,}$"

DIMENSIONS = (
    *("overall", "visual_quality", "prompt_adherence", "text_rendering", "input_fidelity", "transformation_quality"),
    *("artifact_detection", "identity_preservation", "clip_score", "lpips", "face_similarity", "sharpness"),
    *("nima_score", "arniqa_score", "topiq_score", "musiq_score", "ocr_accuracy", "faithfulness", "answer_relevancy"),
    *("context_precision", "context_recall", "contextual_relevancy", "hallucination", "factual_correctness"),
    *("semantic_similarity", "g_eval", "bleu", "rouge", "exact_match", "levenshtein", "string_presence"),
    *("tool_call_accuracy", "goal_accuracy", "step_efficiency"),
)


class Items(list[dict[str, Any]]):
    """Items that remember their keys and columns, so that each step of reading need not gather them again."""

    @cached_property
    def keys(self) -> set[str]:
        """The keys that any item has."""
        return set().union(*self)

    def column(self, key: str) -> list[Any]:
        """Each item's value for a key, or None."""
        columns = self.__dict__.setdefault("_columns", {})
        if key not in columns:
            columns[key] = column_of(self, key) if key in self.keys else [None] * len(self)
        found: list[Any] = columns[key]
        return found


@dataclass(frozen=True)
class Kind:
    """A type of dataset, with the keys of its items' ``text``, reference answer (``truth``) and ``output``."""

    name: str
    text: str
    truth: str
    required: tuple[str, ...]
    output: str | None = None
    optional: tuple[str, ...] = ()

    @property
    def is_image(self) -> bool:
        return self.output is None

    @property
    def scale(self) -> tuple[float, float]:
        return (0.0, 5.0) if self.is_image else (0.0, 1.0)

    @property
    def scores_key(self) -> str:
        return "expected_scores" if self.truth == "expected" else "expected"

    @property
    def mapped(self) -> frozenset[str]:
        """The keys that have a column of their own."""
        own = (self.text, self.truth, self.output or self.required[0])
        return frozenset((*own, "item_id", "tags", "metadata", "expected", "expected_scores"))

    def texts(self, items: Items) -> list[Any]:
        """The main text of each item."""
        if self.name == "img2img":
            return [item.get("instruction") or item.get("prompt") for item in items]
        return items.column(self.text)

    def inputs(self, items: Items) -> list[Any]:
        """What a run is given. Answers and retrieved contexts are left out, since they change from run to run."""
        key, texts = self.text, self.texts(items)
        if self.name == "img2img":
            return [{"image_url": item.get("image_url"), key: text} for item, text in zip(items, texts, strict=True)]
        return texts if key == "input" else [{key: text} for text in texts]


KINDS = {
    kind.name: kind
    for kind in (
        Kind("text2img", "prompt", "expected_text", ("prompt",)),
        Kind("img2img", "instruction", "expected_text", ("image_url", "instruction"), optional=("prompt",)),
        Kind("rag", "query", "reference", ("query", "response", "contexts"), "response"),
        Kind("text", "input", "expected", ("input", "output"), "output", ("criteria", "context")),
        Kind("agent", "input", "expected_output", ("input", "final_output"), "final_output", ("tool_calls",)),
    )
}


def kind_of_item(item: Any) -> Kind | None:
    """The type that an item's keys show."""
    if not isinstance(item, dict):
        return KINDS["text2img"] if isinstance(item, str) else None
    for name, keys in (
        ("rag", {"query", "response"}),
        ("agent", {"input", "final_output"}),
        ("text", {"input", "output"}),
        ("img2img", {"image_url"}),
        ("text2img", {"prompt"}),
    ):
        if keys <= item.keys():
            return KINDS[name]
    return None


def container_of(header: dict[str, Any]) -> str:
    """The key under which a dataset holds its items."""
    return next((key for key in CONTAINERS if key in header), "items")


def type_of(header: dict[str, Any], first_item: Any) -> str:
    """A dataset's type, which may be a name that is none of the five."""
    by_shape = {"prompts": "text2img", "inputs": "img2img"}.get(container_of(header))
    shown = KINDS["img2img"] if "inputs" in header else kind_of_item(first_item) or KINDS["text2img"]
    return str(header.get("type") or by_shape or header.get("pipeline") or shown.name)
