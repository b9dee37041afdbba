"""An offline stand-in for an image model. It draws a card with as much of the prompt as it takes in.

Set STUDIO_STEPS=1 to make it worse: the picture blurs, and the end of the prompt is lost.
"""

import base64
import os
from html import escape

STEPS = {"flux-schnell": 4, "flux-pro": 8}


def generate(input, model="flux-schnell"):
    steps = int(os.environ.get("STUDIO_STEPS", STEPS[model]))
    caption = " ".join(input["prompt"].split()[: 2 * steps])
    picture = f"""<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 320 200">
      <filter id="soft"><feGaussianBlur stdDeviation="{2 / steps}"/></filter>
      <rect width="320" height="200" fill="#e8e4dc"/>
      <path d="M70 130V70l45 12 50 22q85 6 85 26z" fill="#fff" stroke="#333" filter="url(#soft)"/>
      <text x="160" y="170" text-anchor="middle" font-family="sans-serif" font-size="12">{escape(caption)}</text>
    </svg>"""
    return {"image_url": "data:image/svg+xml;base64," + base64.b64encode(picture.encode()).decode()}
