"""Quicker start-up for a process that runs only goldframe's code. The library and users' code get none of it."""

import atexit
import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_is_owned = False


def own_the_process() -> None:
    """Declares that no user's code will run in this process."""
    global _is_owned
    _is_owned = True
    gc.set_threshold(1_000_000, 20, 20)  # Imports alone would set off hundreds of collections that find nothing.
    atexit.register(gc.freeze)  # So would the way out.


@contextmanager
def hiding(*modules: str) -> Iterator[None]:
    """In an owned process, makes ``modules`` look absent to the imports within the block."""

    thread = threading.get_ident()

    class Finder:
        @staticmethod
        def find_spec(name: str, path: object, target: object = None) -> None:
            if _is_owned and name in modules and threading.get_ident() == thread:
                raise ModuleNotFoundError(f"No module named '{name}'", name=name)

    sys.meta_path.insert(0, Finder)
    try:
        yield
    finally:
        sys.meta_path.remove(Finder)
