"""Conditional writes, which another writer can make fail: how they are retried and reported."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Callable
from typing import TypeVar

from ..errors import KubeError
from ..poller import Deadline, NotYet, poll
from ..system.changes import Changes
from ..unknown import UNKNOWN

T = TypeVar("T")


def attempts(probe: Callable[[], T], what: str, count: int, interval: float) -> T:
    """Call a probe, which has time limits of its own, until it does not raise NotYet: `count` times at most."""
    numbers = itertools.count(1)

    def counted() -> T:
        try:
            return probe()
        except NotYet as state:
            if next(numbers) < count:
                raise
            tries = "1 attempt" if count == 1 else f"{count} attempts"
            raise KubeError(f"Gave up after {tries} to {what}. Last seen: {state}") from None

    return poll(counted, what, Deadline(math.inf), interval)


def note(changes: Changes, name: str, before: object, after: object) -> None:
    """Enter a write in the ledger, once. Call it afterwards: a write that was refused changed nothing."""
    if not any(diff.name == name for diff in changes.diffs):
        changes.do(f"{'create' if before is None else 'update'} {name}", lambda: None)
        changes.show(name, _text(before), _text(after))


def _text(value: object) -> str:
    if value is None:
        return ""
    return f"{UNKNOWN if value == UNKNOWN else json.dumps(value, indent=2, sort_keys=True)}\n"
