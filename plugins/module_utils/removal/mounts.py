"""Unmounts and deletes, and never deletes through a mount."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence

from ..errors import KubeError
from ..system.commands import attempt
from ..system.files import read_text


def below(directories: Sequence[str]) -> list[str]:
    """Return the mounts inside these directories, the last one mounted first. One of their own stays."""
    prefixes = tuple(os.path.realpath(directory) + "/" for directory in directories)
    points = (line.split(" ")[4] for line in (read_text("/proc/self/mountinfo") or "").splitlines())
    decoded = [re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), point) for point in points]
    return [point for point in reversed(decoded) if point.startswith(prefixes)]


def release(directories: Sequence[str]) -> None:
    """Never lazily or by force: a mount that is busy is in use by someone."""
    for point in below(directories):
        attempt(["umount", "--", point])
    require_none(directories)


def require_none(directories: Sequence[str]) -> None:
    left = below(directories)
    if left:
        raise KubeError(
            f"These mounts are busy, so nothing was deleted: {', '.join(left)}. "
            "Stop what uses them, unmount them, and run again."
        )


def empty(directory: str) -> None:
    """Delete what a directory holds. It stays itself, as it may be a disk of its own."""
    require_none([directory])
    for entry in os.scandir(directory):
        if not entry.is_dir(follow_symlinks=False):
            os.unlink(entry.path)
        elif entry.name != "lost+found":
            shutil.rmtree(entry.path)
