"""Puts a node's last good files back. The undo timer runs this file alone, with no controller."""

from __future__ import annotations

import filecmp
import json
import os
import shutil
import time
from typing import Any

from .. import paths
from ..errors import KubeError
from ..system import systemd
from ..system.files import read_text, replacing, write_text
from ..system.state import exclusive

FORMAT = 1
DIRECTORY = f"{paths.STATE_DIR}/last-good"
MANIFEST = f"{DIRECTORY}/manifest.json"
TIMER = "baremetal-kube-undo.timer"
# In the order in which they start, each with the parts of a path that make it one of its inputs.
_SERVICES = {"containerd": ("containerd",), "kubelet": ("kubelet",)}


def manifest() -> dict[str, Any] | None:
    """`files` has, by path, the name of its copy, or None if it did not exist."""
    text = read_text(MANIFEST)
    found: dict[str, Any] | None = json.loads(text) if text else None
    if found and found["format"] != FORMAT:
        raise KubeError(f"{MANIFEST} has format {found['format']}, from a newer release. Upgrade the collection.")
    return found


def save(found: dict[str, Any]) -> None:
    write_text(MANIFEST, json.dumps(found, indent=1) + "\n", 0o600, 0o700)


def _differs(path: str, copy: str | None) -> bool:
    if not copy or not os.path.exists(path):
        return bool(copy) != os.path.exists(path)
    return not filecmp.cmp(path, f"{DIRECTORY}/{copy}", shallow=False)


def restore(found: dict[str, Any]) -> list[str]:
    """Return the services that were restarted. It can be cut and run again."""
    changed = [path for path, copy in found["files"].items() if _differs(path, copy)]
    concerned = [name for name, marks in _SERVICES.items() if any(mark in path for path in changed for mark in marks)]
    services = [name for name in _SERVICES if name in concerned or name in found.get("stopped", [])]
    save({**found, "stopped": services})
    for name in reversed(services):
        systemd.systemctl("stop", name)
    for path in changed:
        _put_back(path, found["files"][path])
    systemd.systemctl("daemon-reload")
    for name in services:
        systemd.systemctl("start", name)
    save({**found, "stopped": [], "restored": time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime())})
    systemd.systemctl("disable", "--now", TIMER)
    return services


def _put_back(path: str, copy: str | None) -> None:
    if not copy:
        os.unlink(path)
        return
    with open(f"{DIRECTORY}/{copy}", "rb") as source:
        status = os.fstat(source.fileno())
        with replacing(os.path.realpath(path), status.st_mode & 0o7777) as target:
            shutil.copyfileobj(source, target, 1 << 20)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def main() -> None:
    with exclusive(check_mode=False):
        found = manifest()
        if found and not found.get("restored"):
            print(f"Restored the last good state, and restarted: {', '.join(restore(found)) or 'nothing'}")
