"""Tells whether the system needs a reboot, by signs that every distribution gives and that a reboot removes."""

from __future__ import annotations

import contextlib
import glob
import os
import re
import time
from collections.abc import Iterator

from ..errors import some_of
from ..system.commands import run

FLAG = "/run/reboot-required"
_BOOT_FILES = ("/boot/vmlinuz-*", "/boot/initrd.img-*", "/boot/initramfs-*[!p].img")
# rpm renames a file that it replaces to NAME;ID first, and dpkg to NAME.dpkg-new.
_REPLACED = re.compile(rb"(?m)^\S+ ..x. .* (/(?:usr|lib|lib64|s?bin)/[^;\s]+)\S* \(deleted\)$")


def reason() -> str | None:
    if os.path.exists(FLAG):
        return f"{FLAG} exists"
    booted = _booted()
    if new := sorted(path for each in _BOOT_FILES for path in glob.glob(each) if os.stat(path).st_ctime > booted):
        return f"{some_of(new)} came after the last boot"
    if old := sorted(set(_replaced_code())):
        return f"services still run the old {some_of(old)}"
    return None


def _booted() -> float:
    since = run(["systemctl", "show", "--value", "--property=UserspaceTimestampMonotonic"])
    return time.time() - time.monotonic() + int(since) / 1e6


def _replaced_code() -> Iterator[str]:
    """Of the system's services. /usr/local is not the distribution's, and a shim outlives containerd on purpose."""
    own = os.readlink("/proc/1/ns/pid")
    for process in glob.glob("/proc/[0-9]*"):
        with contextlib.suppress(OSError), open(f"{process}/cgroup", "rb") as groups:
            if (
                re.search(rb":/(system\.slice/.*\.service|init\.scope)\n", groups.read())
                and os.readlink(f"{process}/ns/pid") == own
            ):
                with open(f"{process}/maps", "rb") as maps:
                    found = map(os.fsdecode, _REPLACED.findall(maps.read()))
                yield from (os.path.basename(path) for path in found if not path.startswith("/usr/local/"))
