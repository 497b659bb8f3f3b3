"""Tells the user what a slow step waits for. A module cannot: nothing of it is seen until it ends."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterator

from ansible.utils.display import Display

FIRST_AFTER, THEN_EVERY = 10.0, 30.0


@contextlib.contextmanager
def announced(host: str, what: str) -> Iterator[None]:
    """Say what a step waits for, once it has taken long and then at intervals."""
    done, started = threading.Event(), time.monotonic()

    def remind() -> None:
        pause = FIRST_AFTER
        while not done.wait(pause):
            Display().display(f"{host}: waiting {time.monotonic() - started:.0f} s so far for {what}")
            pause = THEN_EVERY

    reminder = threading.Thread(target=remind, daemon=True)
    reminder.start()
    try:
        yield
    finally:
        done.set()
        reminder.join()
