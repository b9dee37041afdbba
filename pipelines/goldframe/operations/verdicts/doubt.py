"""A reason for the verdict ``incomplete``."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Doubt:
    """Something that could not be judged.

    ``clause`` goes into the headline, and ``advice`` is a sentence that gives the way forward.
    """

    clause: str
    advice: str = ""


def some(names: Sequence[str], shown: int = 3) -> str:
    """The first few names, for a message."""
    return ", ".join(names[:shown]) + (f" and {len(names) - shown} more" if len(names) > shown else "")
