"""Overlaps the steps of reading and writing. Polars releases the GIL, so threads are enough."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

import polars as pl

Item = TypeVar("Item")
Made = TypeVar("Made")

_MOST_THREADS = 4  # Each holds a batch in memory.


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Makes the next item in another thread while this one is used."""
    context = copy_context()
    with ThreadPoolExecutor(1) as pool:
        item = next(items, None)
        while item is not None:
            coming = pool.submit(context.run, lambda: next(items, None))
            yield item
            item = coming.result()


def in_threads(make: Callable[[Item], Made], items: Iterator[Item]) -> Iterator[tuple[Item, Made]]:
    """Yields each item with what a function makes of it, in order, working a few items ahead."""
    threads = min(pl.thread_pool_size(), _MOST_THREADS)
    coming: deque[tuple[Item, Future[Made]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            coming.append((item, pool.submit(make, item)))
            if len(coming) > threads:
                yield coming[0][0], coming.popleft()[1].result()
        while coming:
            yield coming[0][0], coming.popleft()[1].result()
