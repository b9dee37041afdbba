"""The Output framework's case files and traces."""

from goldframe.formats.base import Format

FORMATS: tuple[Format, ...] = ()
