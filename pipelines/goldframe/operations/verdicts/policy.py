"""The options that say what a verdict accepts. ``check``, ``compare`` and ``bench`` share them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from goldframe.errors import UsageError, suggest

ALPHA = 0.05
# The columns of `results` that say what a run used up. Less is better in each.
COSTS = ("cost_usd", "latency_ms", "input_tokens", "output_tokens")

Rule = Literal["floor", "calibrated"]
Names = str | Sequence[str] | None


@dataclass(frozen=True)
class IncreaseLimit:
    """How far the mean of a cost may rise: by ``amount``, which is a percentage if ``is_relative``."""

    name: str
    amount: float
    is_relative: bool

    def __str__(self) -> str:
        return f"{self.amount:g}{'%' if self.is_relative else ''}"


@dataclass(frozen=True)
class Policy:
    """What a verdict accepts.

    The fields are the flags of ``check``. A value that makes no sense raises ``UsageError`` at once.
    """

    rule: Rule | None = None
    tolerance: float = 0.0
    alpha: float = ALPHA
    allow_missing: bool = False
    max_missing: float = 0.0
    allow_changed: bool = False
    dimension: Names = None
    by: Names = None
    must_pass: str | None = None
    max_increase: Names = None

    def __post_init__(self) -> None:
        # Each comparison is written so that it refuses NaN, which would let every run pass.
        if self.rule not in (None, "floor", "calibrated"):
            raise UsageError(f"--rule is '{self.rule}', and must be floor or calibrated.")
        if not 1e-12 <= self.alpha <= 0.5:
            wanted = "a false-alarm rate above 0 and up to 0.5, such as 0.05"
            raise UsageError(f"--alpha is {self.alpha:g}, and must be {wanted}.")
        if not 0 <= self.max_missing <= 1:
            raise UsageError(f"--max-missing is {self.max_missing:g}, and must be a share from 0 to 1, such as 0.02.")
        if self.must_pass is not None and not self.must_pass.strip():
            raise UsageError("--must-pass is blank. Give a SQL condition, such as \"'critical' in tags\".")
        require_size("--tolerance", self.tolerance)
        self.increase_limits()

    @property
    def missing_share(self) -> float:
        """The share of the cases, or of the attempts, that may go without a score."""
        return 1.0 if self.allow_missing else self.max_missing

    def increase_limits(self) -> list[IncreaseLimit]:
        return [_increase_limit(entry) for entry in as_names(self.max_increase)]


def as_names(names: Names) -> list[str]:
    """The values of a repeatable option, each once."""
    return [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))


def require_size(flag: str, value: float) -> None:
    if not 0 <= value < math.inf:
        raise UsageError(f"{flag} is {value:g}, and must be a number, 0 or more.")


def named_number(flag: str, entry: str, example: str) -> tuple[str, float]:
    """Splits ``NAME:NUMBER``. The name may hold colons of its own."""
    name, _, number = entry.rpartition(":")
    try:
        value = float(number)
    except ValueError:
        value = math.nan
    if not name or not math.isfinite(value):
        raise UsageError(f"{flag} '{entry}' is not a name and a number. Write it as in {example}.")
    return name, value


def _increase_limit(entry: str) -> IncreaseLimit:
    name, amount = named_number("--max-increase", entry.removesuffix("%"), "cost_usd:20% or latency_ms:500")
    if name not in COSTS:
        raise UsageError(f"--max-increase cannot limit '{name}'. {suggest(name, COSTS)}")
    require_size(f"--max-increase {name}", amount)
    return IncreaseLimit(name, amount, entry.endswith("%"))
