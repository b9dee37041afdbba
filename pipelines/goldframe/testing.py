"""Turns a dataset into pytest tests."""

from typing import Any, Unpack

from goldframe.errors import SourceError
from goldframe.io.text import shortened
from goldframe.loading.sources import read
from goldframe.model.options import Reading, Sources, name_of
from goldframe.model.projection import EVERYTHING


def each_case(sources: Sources, *, where: str | None = None, **reading: Unpack[Reading]) -> Any:
    """Makes a pytest test run once for each case.

    Args:
        sources: Files, folders, globs or snapshots, or data in memory, as for ``load``.
        where: A SQL condition that the cases must meet.
        **reading: How the sources are read, as for ``load``.

    Returns:
        A decorator. The test takes each ``Case`` as its argument ``case``.

    Raises:
        SourceError: The sources cannot be read, or no case is left.
    """
    import pytest

    cases = read(sources, EVERYTHING, reading).where(where).whole_cases()
    if not cases:
        raise SourceError(f"{name_of(sources)} has no cases to test. Checking nothing is no pass.")
    return pytest.mark.parametrize("case", cases, ids=[case.name or shortened(case.text or "", 60) for case in cases])
