"""Spreads work on a long column over the cores. Polars releases the GIL, so threads are enough."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

# The working copies of this many texts stay in the processor's cache, and their memory is used again.
_SLICE_ROWS = 1 << 14


def in_slices(compute: "Callable[[pl.Series], pl.Series]", values: "pl.Series") -> "pl.Series":
    """Returns ``compute(values)``, for a function that treats each row by itself."""
    import polars as pl

    slices = (values.slice(start, _SLICE_ROWS) for start in range(0, len(values) or 1, _SLICE_ROWS))
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return pl.concat(pool.map(compute, slices), rechunk=True)
