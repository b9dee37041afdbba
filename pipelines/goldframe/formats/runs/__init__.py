"""The results and traces of other tools."""

from goldframe.formats.base import Format

FORMATS: tuple[Format, ...] = ()
