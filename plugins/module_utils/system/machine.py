"""What this machine is called."""

from __future__ import annotations

import socket

from .files import read_text


def machine_id() -> str:
    return (read_text("/etc/machine-id") or "").strip()


def default_node_name() -> str:
    return socket.gethostname().strip().lower()


def boot_id() -> str:
    return (read_text("/proc/sys/kernel/random/boot_id") or "").strip()
