"""What the host's DNS setup means for pods."""

from __future__ import annotations

import os

from ..errors import KubeError

# Lists the upstream servers, where /etc/resolv.conf has a loopback stub that pods cannot reach.
RESOLVED_FILE = "/run/systemd/resolve/resolv.conf"

# The kernel cuts a process name to 15 characters.
_RESOLVED_NAME = b"systemd-resolve\n"


def nameservers(text: str) -> list[str]:
    """Return the servers that the text of a resolv.conf lists, in order."""
    lines = (line.replace(";", "#").partition("#")[0].split() for line in text.splitlines())
    return [words[1] for words in lines if len(words) > 1 and words[0] == "nameserver"]


def resolved_running(proc: str = "/proc") -> bool:
    """Tell whether a systemd-resolved process exists."""
    try:
        return any(_name(proc, entry) == _RESOLVED_NAME for entry in os.listdir(proc) if entry.isdigit())
    except OSError as error:
        raise KubeError(f"Cannot tell whether systemd-resolved runs: {error.filename}: {error.strerror}.") from error


def _name(proc: str, process: str) -> bytes:
    try:
        with open(os.path.join(proc, process, "comm"), "rb") as stream:
            return stream.read()
    except (FileNotFoundError, ProcessLookupError):
        return b""  # It ended after the directory was listed.
