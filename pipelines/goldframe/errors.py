"""The errors that goldframe raises. Each message gives the place, what was found and what to do."""

import difflib
from collections.abc import Iterable


class GoldframeError(Exception):
    """An operation could not do its job. The command line prints the message and exits with 2.

    Attributes:
        message: The message for the command line, which names options by their flags. For a caller in Python,
            ``str(error)`` names them by their keywords.
    """

    def __init__(self, message: str = "") -> None:
        super().__init__(message)
        self.message = message


class UsageError(GoldframeError):
    """An argument is missing, malformed or at odds with another."""


class SourceError(GoldframeError):
    """An input cannot be found or read, or is not the kind of data that the operation needs."""


class OutputError(GoldframeError):
    """An output cannot be written, or writing it would destroy something."""


class QueryError(GoldframeError):
    """DuckDB refused the user's SQL."""


class TargetError(GoldframeError):
    """A target, an evaluator or a server could not be loaded or reached."""


def nearest(name: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that ``name`` most likely misspells."""
    by_lower = {choice.lower(): choice for choice in choices}
    found = difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=cutoff)
    return by_lower[found[0]] if found else None


def suggest(name: str, choices: Iterable[str]) -> str:
    """The sentences that end a message about an unknown name: the nearest choice, and the first few on offer."""
    choices = list(choices)
    near = nearest(name, choices)
    offer = ", ".join(choices[:20]) + (f" and {len(choices) - 20} more" if len(choices) > 20 else "")
    return (f"Did you mean '{near}'? " if near else "") + f"Available: {offer or 'none'}."
