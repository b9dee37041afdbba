"""Offline stand-ins for a vision judge. Their scores are synthetic: they read the picture's SVG source."""

import base64
from xml.etree import ElementTree

from goldframe import Verdict, evaluator


def element(output, tag):
    source = base64.b64decode(output["image_url"].partition(",")[2])
    return ElementTree.fromstring(source).find(f".//{{*}}{tag}")


@evaluator(scale=(1, 5))
def visual_quality(output):
    blur = float(element(output, "feGaussianBlur").get("stdDeviation"))
    return Verdict.score(round(5 - 0.8 * blur, 1), f"The edges are blurred by {blur:g} px.")


@evaluator(scale=(1, 5))
def prompt_adherence(input, output):
    asked, shown = input["prompt"].split(), element(output, "text").text.split()
    return Verdict.score(round(1 + 4 * len(shown) / len(asked), 1), f"It shows {len(shown)} of {len(asked)} words.")
