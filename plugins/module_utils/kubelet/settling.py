"""A kubelet answers before its container manager has started, which can still end it. So it must stay healthy a while.

In a turn, the restart waits for the first part of that time. The rest passes while the node is tried.
"""

from __future__ import annotations

import os
import time

from ..system import service, systemd
from ..system.files import read_text, write_text
from .health import require_alive

WHOLE, FIRST_PART = 2.0, 1.0
_NOTE = "/run/baremetal-kube-kubelet.settling"


def leave_the_rest() -> None:
    write_text(_NOTE, f"{systemd.show('kubelet').pid} {time.monotonic() + WHOLE - FIRST_PART}")


def await_the_rest(timeout: float) -> None:
    """A kubelet that has started again meanwhile begins anew."""
    if note := read_text(_NOTE):
        pid, end = note.split()
        rest = float(end) - time.monotonic() if systemd.show("kubelet").pid == int(pid) else WHOLE
        service.verify("kubelet", lambda unit: require_alive(), timeout, rest)
        os.unlink(_NOTE)
