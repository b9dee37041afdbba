"""The data layer for AI evaluations: golden test sets, SQL over runs, and regression checks for CI.

Start with ``goldframe.load``. The public names are listed in ``__init__.pyi``, and are imported on first use.
"""

import logging
import types

import lazy_loader

from goldframe.io.messages import RedactingHandler as _RedactingHandler

__version__ = "0.2.0"

_import, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    value = _import(name)
    if isinstance(value, types.FunctionType):
        from goldframe.model.arguments import with_checked_arguments

        value = globals()[name] = with_checked_arguments(value)
    return value


logging.getLogger(__name__).addHandler(_RedactingHandler())
