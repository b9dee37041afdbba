"""Turns a dataset into pytest tests."""

from typing import Any, Unpack

from goldframe.errors import SourceError
from goldframe.io.text import shortened
from goldframe.loading.sources import read
from goldframe.model.options import Reading, Sources, listed
from goldframe.model.projection import EVERYTHING


def each_case(sources: Sources, *, where: str | None = None, **reading: Unpack[Reading]) -> Any:
    """A decorator that runs a test once per case, which the test takes as its argument ``case``."""
    import pytest

    cases = read(sources, EVERYTHING, reading).where(where).whole_cases()
    if not cases:
        raise SourceError(f"{', '.join(listed(sources))} has no cases to test. Checking nothing is no pass.")
    return pytest.mark.parametrize("case", cases, ids=[case.name or shortened(case.text or "", 60) for case in cases])
