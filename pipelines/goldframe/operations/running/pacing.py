"""Spaces out calls to stay under a rate limit, and tries failed ones again."""

import math
import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from goldframe.errors import TargetError, UsageError
from goldframe.operations.running.calls import CallError

Result = TypeVar("Result")

BUILT_IN_RETRIES = 5
MAX_RETRIES = 100
FIRST_DELAY_SECONDS = 0.5
MAX_DELAY_SECONDS = 30.0
MAX_RETRY_AFTER_SECONDS = 600.0


class FinalError(CallError):
    """A call failed in a way that another try would not change."""


class BusyError(CallError):
    """A service asked that it not be called for ``retry_after`` seconds."""

    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class UnreachableError(CallError):
    """A service has never answered. Where the last try ends so too, the whole run stops."""


class Pacer:
    """The rate limit and the retries of one run. Threads may share one.

    With ``retries`` None, built-in models and judges get ``BUILT_IN_RETRIES``, and a user's own code none.
    """

    def __init__(self, retries: int | None = None, rpm: float | None = None) -> None:
        if retries is not None and not 0 <= retries <= MAX_RETRIES:
            raise UsageError(f"--retries is {retries}. Give a number from 0 to {MAX_RETRIES}.")
        if rpm is not None and not 0.01 <= rpm < math.inf:
            raise UsageError(f"--rpm is {rpm:g}. Give a number of calls a minute, at least 0.01.")
        self._retries = retries
        self._interval = 60 / rpm if rpm else 0.0
        self._next_start = 0.0
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def call(self, function: Callable[[], Result], *, built_in: bool = False, rate_limited: bool = True) -> Result:
        """The function's result. Each CallError is tried again after a longer pause, and the last one is raised."""
        retries = self._retries if self._retries is not None else BUILT_IN_RETRIES if built_in else 0
        for failures in range(retries + 1):
            if rate_limited:
                self._wait_for_turn()
            try:
                return function()
            except FinalError:
                raise
            except CallError as error:
                if failures < retries:
                    self._back_off(error, failures)
                elif isinstance(error, UnreachableError):
                    raise TargetError(str(error)) from None
                else:
                    raise
        raise AssertionError("The last try returns or raises.")

    def close(self) -> None:
        """Ends every wait, so that no call starts after the run has stopped."""
        self._closed.set()

    def _back_off(self, error: CallError, failures: int) -> None:
        if isinstance(error, BusyError):
            if error.retry_after > MAX_RETRY_AFTER_SECONDS:
                raise TargetError(f"{error} It asks for a pause of {error.retry_after:.0f} s. Run again after that.")
            with self._lock:  # The limit is the account's, so the other calls wait too.
                self._next_start = max(self._next_start, time.monotonic() + error.retry_after)
        # The jitter keeps calls that failed together from coming back together.
        self._sleep(min(FIRST_DELAY_SECONDS * 2**failures, MAX_DELAY_SECONDS) * random.SystemRandom().uniform(0.5, 1))

    def _wait_for_turn(self) -> None:
        while True:
            with self._lock:
                now = time.monotonic()
                if (wait := self._next_start - now) <= 0:
                    self._next_start = now + self._interval
                    return
            self._sleep(wait)

    def _sleep(self, seconds: float) -> None:
        if self._closed.wait(seconds):
            raise FinalError("the run was stopped")


def retry_after_seconds(header: str | None) -> float | None:
    """Reads a ``Retry-After`` header, which is a number of seconds or a date."""
    from email.utils import parsedate_to_datetime

    with suppress(ValueError, TypeError):
        return max(0.0, float(str(header)))
    with suppress(ValueError, TypeError, OverflowError):
        return max(0.0, parsedate_to_datetime(str(header)).timestamp() - time.time())
    return None
