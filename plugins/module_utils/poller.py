"""The one way to wait: against a deadline, remembering what was seen last."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeVar

from .errors import KubeError

T = TypeVar("T")


class NotYet(KubeError):
    """Raised by a probe to ask for another try; the message is the state it saw."""


class WaitTimeout(KubeError):
    """The deadline passed. `last` is the state that the probe reported last."""

    def __init__(self, what: str, seconds: float, last: str) -> None:
        super().__init__(f"Gave up after {seconds:g} s waiting for {what}. Last seen: {last}")
        self.last = last


class Deadline:
    """A point on a monotonic clock that several waits and requests can share."""

    def __init__(
        self,
        seconds: float,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self.seconds = seconds
        self._clock = clock
        self._sleep = sleep
        self.renew()

    def renew(self) -> None:
        self._end = self._clock() + self.seconds

    @property
    def remaining(self) -> float:
        return max(0.0, self._end - self._clock())

    def allow(self, most: float) -> float:
        """Return a timeout for one request: what is left, yet enough for a last try to be answered."""
        return min(most, max(self.remaining, 1.0))

    def pause(self, seconds: float) -> None:
        self._sleep(min(seconds, self.remaining))


def poll(probe: Callable[[], T], what: str, deadline: Deadline, interval: float = 0.2) -> T:
    """Call `probe` until it returns instead of raising NotYet. It is called at least once."""
    while True:
        try:
            return probe()
        except NotYet as state:
            if not deadline.remaining:
                raise WaitTimeout(what, deadline.seconds, str(state)) from None
        deadline.pause(interval)
