"""Progress of long work. Nothing is shown unless the command line has installed a display."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

display: ContextVar[Display | None] = ContextVar("display", default=None)


def track(description: str, total: int | None) -> AbstractContextManager[Advance]:
    """Yields a function to call with each number of units done."""
    show = display.get()
    return show(description, total) if show else nullcontext(lambda _done: None)
