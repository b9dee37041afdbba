"""Keeps secrets out of errors and log notes, with the redaction options of the call that is under way."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from goldframe.errors import UsageError

_options: ContextVar[Mapping[str, Any] | None] = ContextVar("redaction options", default=None)


@contextmanager
def redacting(options: Mapping[str, Any]) -> Iterator[None]:
    """Applies ``redact`` and ``no_redact`` among these options to the messages made within the block."""
    token = _options.set(options)
    try:
        yield
    finally:
        _options.reset(token)


def redacted(message: str) -> str:
    """The message without its secrets."""
    from goldframe.io.redaction import redactor

    try:
        return redactor(_options.get() or {}).text(message)
    except UsageError:  # The message may be about a malformed pattern.
        return redactor({}).text(message)


class RedactingHandler(logging.Handler):
    """Redacts each note in place, so that the handlers after it, the application's too, see no secret."""

    def emit(self, record: logging.LogRecord) -> None:
        record.msg, record.args = redacted(record.getMessage()), None
