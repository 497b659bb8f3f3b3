"""Guards a change to a live node: keeps its last good state, and arms the units that put it back.

The armed guard is also the node's lock. It ends when its run passes the health gate, or when the node is restored.
"""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from .. import paths
from ..clients import cri
from ..cluster import cordon
from ..errors import KubeError
from ..host import kernel
from ..kubeadm import quorum
from ..kubelet.health import require_alive
from ..poller import Deadline, NotYet, poll
from ..resources import steps
from ..resources.order import ORDER
from ..system import commands, files, machine, program, restore, service, state, systemd
from ..system.changes import Changes
from ..trial.checks import Setting
from . import baseline, gate, undo

_UNITS = (f"{paths.UNIT_DIR}/{restore.TIMER}", f"{paths.UNIT_DIR}/{restore.SERVICE}")


@dataclass(frozen=True)
class Arming:
    owner: str
    # The run that holds the lock, if the controller knows that it has died.
    dead_owner: str | None
    node_name: str
    trial: Setting
    paths: list[str]
    sysctls: list[str]
    drains: bool
    # Whether the turn may stop this host's etcd member.
    disturbs_etcd: bool
    # That of the node's inspection.
    stamp: int
    undo_after: int
    timeout: int
    is_maintenance: bool = False


@dataclass(frozen=True)
class Confirmation:
    owner: str
    # The name by which the inventory knows the node.
    host: str
    # Unless the node has passed it already.
    gate: gate.Gate | None


@dataclass(frozen=True)
class Undoing:
    owner: str
    timeout: int


def arm(asked: Arming, changes: Changes) -> bool:
    """Return whether the node's inspection still holds, as it does unless another run has been here."""

    def take() -> bool:
        with state.exclusive(check_mode=False):
            found, is_as_inspected = restore.manifest() or {}, steps.stamp() == asked.stamp
            if found.get("restored"):
                remove()
                found = {}
            if found and found["owner"] not in (asked.owner, asked.dead_owner):
                raise NotYet(f"the run {found['owner']} is changing it, or has died and its undo timer is running")
            if asked.disturbs_etcd:
                quorum.require_spare(asked.node_name)
            # After a dead run, what it kept and what it found working still count.
            before = found.get("before") or baseline.take(asked.node_name, asked.trial)
            kept, links = found.get("files", {}), found.get("links", {})
            _keep(_worth_keeping(asked.paths, before["broken"]), kept, links)
            _install_units(asked.undo_after)
            mark = {"node": asked.node_name, "mark": cordon.mark_of(asked.owner)} if asked.drains else None
            restore.save(
                {
                    "format": restore.FORMAT,
                    "owner": asked.owner,
                    "files": kept,
                    "links": links,
                    "services": _readers(list(kept)),
                    "sysctls": {**kernel.values(asked.sysctls), **found.get("sysctls", {})},
                    "before": before,
                    "cordon": mark or found.get("cordon"),
                    "maintenance": asked.is_maintenance,
                }
            )
            return is_as_inspected

    return poll(take, "this node's lock (kube_lock_timeout)", Deadline(asked.timeout), interval=1)


def _readers(files: Sequence[str]) -> dict[str, list[str]]:
    """Return each service, in the order in which they start, with those of the files that it reads."""
    return {resource.service: list(filter(resource.reads, files)) for resource in ORDER if resource.service}


def _worth_keeping(wanted: Sequence[str], broken: Sequence[str]) -> list[str]:
    """state.json tells which of containerd's settings a run wrote, so it goes back only with them."""
    readers = _readers(wanted)
    readers[restore.CONTAINERD].append(restore.STATE_FILE)
    return [path for path in wanted if not any(path in readers[name] for name in broken)]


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
    # No run outlives a boot that it has not asked for, so then there is nothing to wait for.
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


def _own(owner: str) -> restore.Manifest | None:
    found = restore.manifest()
    return found if found and found["owner"] == owner else None


def expect_boot(owner: str) -> None:
    """Keep the next boot from undoing the turn. The kubelet may end the pods that it still has as it shuts down."""
    with state.exclusive(check_mode=False):
        found = _still_own(owner)
        restore.save({**found, "ends_boot": machine.boot_id(), "before": {**found["before"], "pods": []}})


def _still_own(owner: str) -> restore.Manifest:
    found = _own(owner)
    if not found or found.get("restored"):
        raise KubeError(
            "The undo timer fired before this run had finished, or the node booted. "
            "If the turn only took long, raise kube_undo_timeout."
        )
    return found


def confirm(asked: Confirmation, changes: Changes) -> None:
    if asked.gate:
        gate.wait(asked.gate, changes)
    with state.exclusive(check_mode=False) as entries:
        _still_own(asked.owner)
        remove()
        if record := entries.get(state.ENROLMENT):
            entries.set(state.ENROLMENT, {**record, "host": asked.host})


def take_back(asked: Undoing, changes: Changes) -> list[str]:
    """Return the services that keep their new files, as their old ones did not work."""
    with state.exclusive(check_mode=False):
        found = _own(asked.owner)
        if not found:
            return []
        restarts = restore.restore(found)
        changes.do("restore the last good files", None, restarts=restarts)
        remove()
    left = found["before"]["broken"]
    if restore.CONTAINERD in restarts:
        service.verify(restore.CONTAINERD, lambda unit: _require_runtime(), asked.timeout)
    if restarts and not left:
        service.verify(restore.KUBELET, lambda unit: require_alive(), asked.timeout)
    return left


def _require_runtime() -> None:
    cri.live_config()
