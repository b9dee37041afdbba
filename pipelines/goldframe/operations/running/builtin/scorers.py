"""The built-in scorers that call no model. Each gives a score from 0 to 1, and does not apply without a reference."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from goldframe.io.text import shortened
from goldframe.operations.running.builtin.answers import answer_text, reference_of, reference_texts
from goldframe.operations.running.calls import CallError
from goldframe.operations.running.evaluators import PythonEvaluator
from goldframe.operations.running.verdict import Verdict

# Raise a scorer's number whenever it would give any output another score.
_VERSIONS = {"exact_match": 1, "string_presence": 1, "levenshtein": 1, "valid_json": 1}

NAMES = tuple(_VERSIONS)
_COMPARE_TEXTS = ("string_presence", "levenshtein")
NEED_A_REFERENCE = ("exact_match", *_COMPARE_TEXTS)

NO_REFERENCE = "The case has no reference answer."


def scorer(name: str) -> PythonEvaluator:
    """The evaluator for one of ``NAMES``."""
    function = _FUNCTIONS[name]

    def score(output: Any, ground_truth: Any) -> Verdict:
        reference = reference_of(ground_truth)
        if reference is None and name in NEED_A_REFERENCE:
            return Verdict.not_applicable(NO_REFERENCE)
        if isinstance(reference, dict) and name in _COMPARE_TEXTS:
            raise CallError(f"The reference is an object with {', '.join(reference)}, and {name} needs a text.")
        return function(output, reference)

    arguments, version = ["output", "ground_truth"], f"builtin-{_VERSIONS[name]}"
    return PythonEvaluator(
        name=name, function=score, arguments=arguments, scale=(0, 1), version=version, is_builtin=True
    )


def _exact_match(output: Any, reference: Any) -> Verdict:
    """Texts are equal but for the white space around them. Other references are compared as JSON values."""
    text = answer_text(output)
    if _composed(text).strip() in map(_composed, reference_texts(reference)) or Verdict.equals(output, reference):
        return Verdict(True)
    if not isinstance(reference, str):
        with suppress(msgspec.DecodeError, RecursionError):
            if Verdict.equals(msgspec.json.decode(text), reference):
                return Verdict(True)
    return Verdict(False, f"Expected {_shown(reference)}.")


def _string_presence(output: Any, reference: Any) -> Verdict:
    """The reference is in the answer, in any letter case, and is no mere part of a longer word or number."""
    text = _folded(answer_text(output))
    for wanted in map(_folded, reference_texts(reference)):
        # Only ASCII has these borders, since many scripts put no space between words.
        before = r"(?<![a-z0-9])(?<!\d[.,])" if wanted[0].isdigit() else r"(?<![a-z0-9])"
        after = r"(?![0-9])(?![.,]\d)" if wanted[-1].isdigit() else r"(?![a-z0-9])"
        before, after = (
            edge if _is_word(letter) else "" for edge, letter in ((before, wanted[0]), (after, wanted[-1]))
        )
        if re.search(before + re.escape(wanted) + after, text):
            return Verdict(True)
    return Verdict(False, f"The answer does not contain {_shown(reference)}.")


def _levenshtein(output: Any, reference: Any) -> Verdict:
    """One minus the edit distance to the nearest reference, as a share of the longer text."""
    from rapidfuzz.distance import Levenshtein

    text = _composed(answer_text(output)).strip()
    return Verdict(max(Levenshtein.normalized_similarity(text, _composed(each)) for each in reference_texts(reference)))


def _valid_json(output: Any, _reference: Any) -> Verdict:
    try:
        msgspec.json.decode(answer_text(output))
    except (msgspec.DecodeError, RecursionError) as error:
        return Verdict(False, f"{error}.")
    return Verdict(True)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n")


def _folded(text: str) -> str:
    return " ".join(_composed(text).casefold().split())


def _is_word(letter: str) -> bool:
    return letter.isascii() and letter.isalnum()


def _shown(reference: Any) -> str:
    return shortened(repr(reference), 200)


_FUNCTIONS: dict[str, Callable[[Any, Any], Verdict]] = {
    "exact_match": _exact_match,
    "string_presence": _string_presence,
    "levenshtein": _levenshtein,
    "valid_json": _valid_json,
}
