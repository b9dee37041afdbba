"""The Output framework's case files and traces."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from goldframe.formats.base import Format

FORMATS: "tuple[Format, ...]"


def __getattr__(name: str) -> "tuple[Format, ...]":
    # The readers import Polars, which the commands that only need `case_file` or `trace` would wait for.
    if name != "FORMATS":
        raise AttributeError(name)
    from goldframe.formats.output import cases, traces

    return traces.FORMAT, cases.FORMAT
