"""Names this run of ansible-playbook, for the lock that it takes on a node."""

from __future__ import annotations

import contextlib
import os
import socket


def _controller() -> str:
    """The same only where process ids mean the same."""
    parts = [socket.gethostname()]
    with contextlib.suppress(OSError), open("/proc/sys/kernel/random/boot_id", encoding="ascii") as stream:
        parts += [stream.read(8), str(os.stat("/proc/self/ns/pid").st_ino)]
    return "/".join(parts)


def this_run() -> str:
    """Actions run in children of the one ansible-playbook process."""
    return f"{_controller()}/{os.getppid()}"


def is_dead(owner: str) -> bool:
    """Only a run on this same controller can be known to be dead."""
    controller, _, pid = owner.rpartition("/")
    if controller != _controller():
        return False
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        pass
    return False
