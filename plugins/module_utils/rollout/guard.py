"""Guards a change to a live node: keeps its last good state, and arms the units that put it back.

The armed guard is also the node's lock. It ends when its run passes the health gate, or when the node is restored.
"""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Sequence
from typing import Any

from .. import paths
from ..clients import cri
from ..cluster import cordon
from ..errors import KubeError
from ..host import kernel
from ..kubeadm import quorum
from ..kubelet.health import require_alive
from ..poller import Deadline, NotYet, poll
from ..system import commands, files, program, service, state, systemd
from ..system.changes import Changes
from ..trial.checks import Setting
from . import baseline, restore, undo

_UNITS = (f"{paths.UNIT_DIR}/{restore.TIMER}", f"{paths.UNIT_DIR}/{restore.SERVICE}")


def converge(params: dict[str, Any], changes: Changes) -> dict[str, Any] | None:
    if params["state"] == "armed":
        changes.do("keep the last good files, and arm the undo timer", lambda: _arm(params))
    elif params["state"] == "disarmed":
        changes.do("disarm the undo timer", lambda: _disarm(params["owner"], params["host"]))
    elif not changes.check_mode:
        return _undo(params["owner"], params["timeout"], changes)
    return None


def _arm(params: dict[str, Any]) -> None:
    def take() -> None:
        with state.exclusive(check_mode=False):
            found = restore.manifest() or {}
            if found.get("restored"):
                remove()
                found = {}
            if found and found["owner"] not in (params["owner"], params["dead_owner"]):
                raise NotYet(f"the run {found['owner']} is changing it, or has died and its undo timer is running")
            if params["etcd_member"]:
                quorum.require_spare(params["etcd_member"])
            # After a dead run, what it kept and what it found working still count.
            before = found.get("before") or baseline.take(params["node_name"], Setting(**params["trial"]))
            kept, links = found.get("files", {}), found.get("links", {})
            _keep(_worth_keeping(params["paths"], before["broken"]), kept, links)
            _install_units(params["undo_after"])
            mark = {"node": params["node_name"], "mark": cordon.mark_of(params["owner"])} if params["drains"] else None
            restore.save(
                {
                    "format": restore.FORMAT,
                    "owner": params["owner"],
                    "files": kept,
                    "links": links,
                    "sysctls": {**kernel.values(params["sysctls"]), **found.get("sysctls", {})},
                    "before": before,
                    "cordon": mark or found.get("cordon"),
                }
            )

    poll(take, "this node's lock (kube_lock_timeout)", Deadline(params["timeout"]), interval=1)


def _worth_keeping(wanted: Sequence[str], broken: Sequence[str]) -> list[str]:
    """state.json tells which of containerd's settings a run wrote, so it goes back only with them."""
    owners = {path: restore.CONTAINERD if path == restore.STATE_FILE else restore.service_of(path) for path in wanted}
    return [path for path, owner in owners.items() if owner not in broken]


def _keep(wanted: Sequence[str], kept: dict[str, str | None], links: dict[str, str | None]) -> None:
    files.make_directory(restore.DIRECTORY, 0o700)
    for path in (path for path in wanted if path not in kept):
        links[path] = restore.link_target(path)
        kept[path] = f"{len(kept)}-{os.path.basename(path)}" if os.path.isfile(path) else None
        if kept[path]:
            _copy(os.path.realpath(path), f"{restore.DIRECTORY}/{kept[path]}")


def _copy(path: str, copy: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(copy)
    # A running program cannot be written in place, only replaced, so a link to it keeps its content.
    if os.access(path, os.X_OK):
        with contextlib.suppress(OSError):
            os.link(path, copy)
            return
    status = os.stat(path)
    with open(path, "rb") as source, files.replacing(copy, status.st_mode & 0o7777) as target:
        shutil.copyfileobj(source, target, 1 << 20)
    os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))


def _install_units(seconds: int) -> None:
    program.install(undo.PROGRAM, program.archive(undo.main))
    title = "[Unit]\nDescription=Undo a change to this node that was never confirmed\n"
    timer = f"[Timer]\nOnActiveSec={seconds}\nAccuracySec=1\n[Install]\nWantedBy=timers.target\n"
    # No run outlives a boot of its node, so then there is nothing to wait for.
    command = (
        f"Before=containerd.service kubelet.service\nRequiresMountsFor={restore.DIRECTORY}\n"
        f"[Service]\nType=oneshot\n{program.exec_start(undo.PROGRAM)}\nRestart=on-failure\nRestartSec=10\n"
        "[Install]\nWantedBy=multi-user.target\n"
    )
    for path, text in zip(_UNITS, (timer, command)):
        files.write_text(path, title + text)
    systemd.systemctl("enable", restore.TIMER, restore.SERVICE)
    # systemctl does not wait for its links to be on the disk.
    for target in ("timers", "multi-user"):
        files.sync_directory(f"{paths.UNIT_DIR}/{target}.target.wants")
    systemd.systemctl("restart", restore.TIMER)


def remove() -> None:
    # The manifest goes first: without it, a unit that still fires does nothing.
    with contextlib.suppress(FileNotFoundError):
        os.unlink(restore.MANIFEST)
        files.sync_directory(restore.DIRECTORY)
    commands.attempt(["systemctl", "disable", "--now", "--no-reload", restore.TIMER, restore.SERVICE])
    for path in filter(os.path.exists, _UNITS):
        os.unlink(path)
    shutil.rmtree(restore.DIRECTORY, ignore_errors=True)


def _own(owner: str) -> dict[str, Any] | None:
    found = restore.manifest()
    return found if found and found["owner"] == owner else None


def _disarm(owner: str, host: str) -> None:
    with state.exclusive(check_mode=False) as entries:
        found = _own(owner)
        if not found or found.get("restored"):
            raise KubeError(
                "The undo timer fired before this run had finished, or the node booted. "
                "If the turn only took long, raise kube_undo_timeout."
            )
        remove()
        if record := entries.get(state.ENROLMENT):
            entries.set(state.ENROLMENT, {**record, "host": host})


def _undo(owner: str, timeout: float, changes: Changes) -> dict[str, Any]:
    """`left` names the services that keep their new files, as their old ones did not work."""
    with state.exclusive(check_mode=False):
        found = _own(owner)
        if not found:
            return {}
        changes.actions.append("restore the last good files")
        changes.restarts.extend(restore.restore(found))
        remove()
    left = found["before"]["broken"]
    if restore.CONTAINERD in changes.restarts:
        service.verify(restore.CONTAINERD, lambda unit: _require_runtime(), timeout)
    if changes.restarts and not left:
        service.verify(restore.KUBELET, lambda unit: require_alive(), timeout)
    return {"left": left}


def _require_runtime() -> None:
    cri.live_config()
