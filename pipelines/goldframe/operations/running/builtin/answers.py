"""Finds the text of an answer, its references and its sources, in outputs and cases of many shapes."""

from typing import Any

from goldframe.io import jsontext

_ANSWER_KEYS = ("answer", "response", "output", "final_output", "text", "content")
_REFERENCE_KEYS = ("reference_answer", "reference", "expected", "expected_output", "answer", "answers", "text")
_SQUAD_OFFSETS = "answer_start"
_SOURCE_KEYS = ("contexts", "retrieved_contexts", "retrieval_context", "context", "passage", "documents", "sources")


def answer_text(output: Any) -> str:
    """An output that is text, or the usual field of one that is an object. Anything else is its JSON."""
    if isinstance(output, dict):
        output = next((output[key] for key in _ANSWER_KEYS if isinstance(output.get(key), str)), output)
    return _text(output)


def reference_of(ground_truth: Any) -> Any:
    """A case's reference answer, out of the object that some formats keep it in. None where there is none."""
    if isinstance(ground_truth, dict):
        key = next((key for key in _REFERENCE_KEYS if key in ground_truth), None)
        if key == _REFERENCE_KEYS[0] or (key and len(ground_truth.keys() - {_SQUAD_OFFSETS}) == 1):
            return reference_of(ground_truth[key])
    return None if ground_truth in ({}, []) or not _text(ground_truth).strip() else ground_truth


def reference_texts(reference: Any) -> list[str]:
    """The texts that count as right. A list of plain values offers several, as well as itself."""
    if reference is None:
        return []
    is_choice = isinstance(reference, list) and not any(isinstance(each, dict | list) for each in reference)
    texts = [_text(each).strip() for each in (*(reference if is_choice else ()), reference) if each is not None]
    return [text for text in texts if text]


def sources_in(*places: Any) -> Any:
    """The passages that an answer should rest on, from the first of these objects that has any."""
    found = (place.get(key) for place in places if isinstance(place, dict) for key in _SOURCE_KEYS)
    return next(filter(None, found), None)


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value if isinstance(value, str) else jsontext.text(value)
