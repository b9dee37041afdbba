"""What the built-in judges are asked. A change to a rubric changes its evaluator's version by itself."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from goldframe.model.case import Case

Evidence = Literal["input", "reference", "sources", "input_image", "output_image"]

# evaly looks for these stems anywhere in a prompt. Whole words keep "texture" and "design" out.
_ASKS_FOR_LETTERING = re.compile(
    r"\b(texts?|words?|letter(s|ing)?|writ(e|es|ing|ten)|say(s|ing)?|fonts?|type(d|face)?|typography|sign(s|age)?)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Rubric:
    """What a judge is asked in one dimension.

    ``needs`` is the evidence without which it does not apply, and ``uses`` what is shown too where there is any.
    """

    text: str
    scale: tuple[int, int] = (0, 1)
    needs: tuple[Evidence, ...] = ("input",)
    uses: tuple[Evidence, ...] = ()


def _of_image(text: str, *needs: Evidence, uses: tuple[Evidence, ...] = ()) -> Rubric:
    return Rubric(f"{text} Score in steps of 0.1.", (1, 5), (*needs, "output_image"), uses)


TEXT_RUBRICS = {
    "factual_correctness": Rubric(
        "Compare the facts in the output with those in the reference. Give 1 if the output states everything that the "
        "reference does and contradicts none of it, 0 if it is wrong or does not answer, and else the share of the "
        "reference's facts that it gets right. Wording and length do not count.",
        needs=("input", "reference"),
    ),
    "faithfulness": Rubric(
        "List the claims that the output makes, and give the share of them that the sources support. A claim that "
        "may be true, but is not in the sources, is unsupported. An output that makes no claim scores 1.",
        needs=("input", "sources"),
    ),
    "answer_relevancy": Rubric(
        "Judge how directly and fully the output addresses the input, whether or not it is true. Give 1 if it answers "
        "all that was asked and little else, 0.5 if it answers a part, and 0 if it is evasive or off the subject."
    ),
}

IMAGE_RUBRICS = {
    "visual_quality": _of_image(
        "Judge the craft of the image: sharpness, lighting, colour, composition and believable shapes. "
        "5 is flawless, 3 usable with clear faults, and 1 broken."
    ),
    "prompt_adherence": _of_image(
        "Judge how fully the image shows what the input asks for: each object, count, attribute, position and style. "
        "5 has them all, 3 misses or alters some, and 1 shows something else.",
        "input",
    ),
    "text_rendering": _of_image(
        "Judge the lettering that the input asks for, which the reference spells out if there is one. 5 is exact and "
        "legible, 3 has a few wrong letters, and 1 is missing or unreadable. If no lettering is asked for, give 5 "
        "unless the image shows garbled letters.",
        "input",
        uses=("reference",),
    ),
    "input_fidelity": _of_image(
        "Judge how well the output image keeps all of the input image that the instruction does not ask to change. "
        "5 keeps it all, 3 alters some details, and 1 is another picture.",
        "input",
        "input_image",
    ),
    "transformation_quality": _of_image(
        "Judge how well the output image carries out the instruction on the input image. "
        "5 does it fully and naturally, 3 in part, and 1 not at all.",
        "input",
        "input_image",
    ),
    "artifact_detection": _of_image(
        "Look for faults of generation in the image: seams, smears, halos, doubled or melted parts and noise. "
        "5 has none, 3 has some that a viewer would notice, and 1 is ruined by them."
    ),
    "identity_preservation": _of_image(
        "Judge whether the person or product in the input image is recognisably the same in the output image. "
        "5 is plainly the same, 3 is similar, and 1 is another.",
        "input_image",
    ),
}


def own_rubric(text: str, *, is_for_images: bool) -> Rubric:
    """A user's rubric. It is scored on the scale of the built-in ones beside it."""
    if is_for_images:
        return _of_image(text, "input", uses=("reference", "input_image"))
    return Rubric(text, uses=("reference", "sources"))


def default_dimensions(cases: Sequence[Case], *, are_edits: bool) -> list[str]:
    """evaly's dimensions for an image dataset, and those of the others that its cases expect."""
    if are_edits:
        usual = ["visual_quality", "input_fidelity", "transformation_quality", "artifact_detection"]
    else:
        has_lettering = any(_ASKS_FOR_LETTERING.search(case.text or "") for case in cases)
        usual = ["visual_quality", "prompt_adherence", *(["text_rendering"] if has_lettering else [])]
    expected = (name for case in cases for name in case.expected or () if name in IMAGE_RUBRICS)
    return list(dict.fromkeys([*usual, *expected]))
