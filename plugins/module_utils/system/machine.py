"""What this machine is called."""

from __future__ import annotations

import socket

from ..errors import KubeError
from .files import read_text


def machine_id() -> str:
    return (read_text("/etc/machine-id") or "").strip()


def require_machine(expected: str) -> None:
    if machine_id() != expected:
        raise KubeError(
            f"This is machine {machine_id()}, and a moment ago {expected} answered here. "
            "Check that the host's address leads to one machine, and run again."
        )


def default_node_name() -> str:
    return socket.gethostname().strip().lower()


def boot_id() -> str:
    return (read_text("/proc/sys/kernel/random/boot_id") or "").strip()
