"""Settings for a process that is goldframe's own: the command line and its helpers. The library changes none."""

import gc
import sys
from collections.abc import Sequence
from types import FrameType
from typing import NoReturn

_UNUSED = ("pandas", "hypothesis", "numpy")


class _PanderaExtras:
    """Pandera imports pandas, NumPy and Hypothesis wherever they are installed, which doubles a short command's time.

    Polars frames need none of them, so Pandera alone is told that they are absent.
    """

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> None:
        if name in _UNUSED:
            frame: FrameType | None = sys._getframe(1)
            while frame and "importlib" in frame.f_code.co_filename:
                frame = frame.f_back
            if frame and frame.f_globals.get("__name__", "").partition(".")[0] == "pandera":
                raise ModuleNotFoundError(f"No module named '{name}'", name=name)


def own_the_process() -> None:
    # Imports alone would set off hundreds of collections that find nothing.
    gc.set_threshold(1_000_000, 20, 20)
    sys.meta_path.insert(0, _PanderaExtras)


def leave(code: int) -> NoReturn:
    # Collecting every module's objects on the way out would only make the user wait.
    gc.freeze()
    sys.exit(code)
