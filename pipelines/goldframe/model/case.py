"""A case with its values decoded, as writers and runners take it."""

from typing import Any

import msgspec


class Case(msgspec.Struct, gc=False):
    """One case. ``output`` is ``msgspec.UNSET`` where it has none, since null is an output too."""

    case_id: str = ""
    name: str | None = None
    text: str | None = None
    input: Any = None
    ground_truth: Any = None
    metadata: Any = None
    tags: list[str] | None = None
    extra: Any = None
    expected: dict[str, float] | None = None
    output: Any = msgspec.UNSET
    position: int = 0
