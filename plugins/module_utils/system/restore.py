"""Puts a node's last good state back."""

from __future__ import annotations

import contextlib
import filecmp
import json
import os
import shutil
import time
from collections.abc import Mapping
from typing import TypedDict

from .. import paths
from ..errors import KubeError
from . import systemd
from .commands import attempt
from .files import read_text, replacing, write_link, write_text

FORMAT = 1
DIRECTORY = f"{paths.STATE_DIR}/last-good"
MANIFEST = f"{DIRECTORY}/manifest.json"
TIMER = "baremetal-kube-undo.timer"
SERVICE = "baremetal-kube-undo.service"
STATE_FILE = f"{paths.STATE_DIR}/state.json"

CONTAINERD, KUBELET = "containerd", "kubelet"


class Baseline(TypedDict):
    """What worked before a turn. `broken` names the services whose files of then are nothing to go back to."""

    passed: list[str]
    broken: list[str]
    pods: list[str]
    pressures: list[str]
    # Of a control plane.
    components: list[str]


class Manifest(TypedDict, total=False):
    format: int
    owner: str
    # By path, the name of its copy, or None if it did not exist; and the target of its link, or None.
    files: dict[str, str | None]
    links: dict[str, str | None]
    # In the order in which they start, each with the paths that it reads.
    services: dict[str, list[str]]
    sysctls: dict[str, str]
    before: Baseline
    # The `node` that the run drains, and the `mark` of its cordon.
    cordon: dict[str, str] | None
    # Whether the turn is one of maintenance; and the id of the boot that it ends on purpose.
    maintenance: bool
    ends_boot: str | None
    # While an undo is under way, the services that it has yet to start; and once it is done, when that was.
    stopped: list[str]
    restored: str


def manifest() -> Manifest | None:
    text = read_text(MANIFEST)
    found: Manifest | None = json.loads(text) if text else None
    if found and found["format"] != FORMAT:
        raise KubeError(f"{MANIFEST} has format {found['format']}, from a newer release. Upgrade the collection.")
    return found


def save(found: Manifest) -> None:
    write_text(MANIFEST, json.dumps(found, indent=1) + "\n", 0o600, 0o700)


def _differs(path: str, copy: str | None) -> bool:
    if not copy or not os.path.exists(path):
        return bool(copy) != os.path.exists(path)
    return not filecmp.cmp(path, f"{DIRECTORY}/{copy}", shallow=False)


def link_target(path: str) -> str | None:
    return os.readlink(path) if os.path.islink(path) else None


def _relink(path: str, target: str | None) -> None:
    if target:
        write_link(path, target)
    else:
        os.unlink(path)


def restore(found: Manifest) -> list[str]:
    """Return the services that were restarted. It can be interrupted and run again."""
    _put_back_sysctls(found.get("sysctls", {}))
    for path, target in found.get("links", {}).items():
        if link_target(path) != target:
            _relink(path, target)
    changed = [path for path, copy in found["files"].items() if _differs(path, copy)]
    stopped = found.get("stopped", [])
    services = [name for name, read in found["services"].items() if name in stopped or set(read) & set(changed)]
    # These came with the change. containerd and the kubelet may have another unit behind ours.
    new = [
        name
        for name in services
        if name not in (CONTAINERD, KUBELET) and not found["files"].get(f"{paths.UNIT_DIR}/{name}.service", True)
    ]
    save({**found, "stopped": services})
    for name in reversed(services):
        # A run may have ended before it made the unit.
        attempt(["systemctl", *(["disable", "--now"] if name in new else ["stop"]), name], timeout=120)
    for path in changed:
        _put_back(path, found["files"][path])
    systemd.systemctl("daemon-reload")
    for name in (name for name in services if name not in new):
        # At boot they wait for this program to end.
        systemd.systemctl("start", "--no-block", name)
    save({**found, "stopped": [], "restored": time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime())})
    attempt(["systemctl", "disable", "--no-reload", SERVICE])
    systemd.systemctl("disable", "--now", TIMER)
    return services


def _put_back_sysctls(values: Mapping[str, str]) -> None:
    # Setting one can reset another, as ip_forward does.
    for path, value in [*values.items()] * 2:
        # An interface may be gone, or at boot not there yet, and a module not loaded.
        with contextlib.suppress(OSError, KubeError):
            if read_text(path) not in (value, None):
                with open(path, "w", encoding="utf-8") as stream:
                    stream.write(value)


def _put_back(path: str, copy: str | None) -> None:
    if not copy:
        os.unlink(path)
        return
    with open(f"{DIRECTORY}/{copy}", "rb") as source:
        status = os.fstat(source.fileno())
        with replacing(os.path.realpath(path), status.st_mode & 0o7777) as target:
            shutil.copyfileobj(source, target, 1 << 20)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
