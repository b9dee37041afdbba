"""Settings for a process that is goldframe's own: the command line and its helpers. The library changes none."""

import gc
import sys
from collections.abc import Sequence
from types import FrameType

# Modules that a library imports wherever they are installed and goldframe never uses, with that library.
_UNUSED = {"pandas": "pandera", "numpy": "pandera", "hypothesis": "pandera", "httpx._main": "httpx"}


class _Unused:
    """Tells those libraries alone that those modules are absent. With pandas there, it halves a short command."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> None:
        if name in _UNUSED:
            frame: FrameType | None = sys._getframe(1)
            while frame and "importlib" in frame.f_code.co_filename:
                frame = frame.f_back
            if frame and frame.f_globals.get("__name__", "").partition(".")[0] == _UNUSED[name]:
                raise ModuleNotFoundError(f"No module named '{name}'", name=name)


def own_the_process() -> None:
    # Imports alone would set off hundreds of collections that find nothing.
    gc.set_threshold(1_000_000, 20, 20)
    sys.meta_path.insert(0, _Unused)
