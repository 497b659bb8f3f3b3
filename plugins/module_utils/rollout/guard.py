"""Guards a change to a live node: keeps its last good files, and arms the timer that puts them back.

The armed guard is also the node's lock. It ends when its run passes the health gate, or when the timer fires.
"""

from __future__ import annotations

import contextlib
import inspect
import io
import os
import shutil
import sys
import zipfile
from collections.abc import Sequence
from typing import Any

from .. import errors, paths, poller
from ..errors import KubeError
from ..kubeadm import quorum
from ..kubelet.health import require_alive
from ..poller import Deadline, NotYet, poll
from ..system import commands, files, service, state, systemd
from ..system.changes import Changes
from . import restore

_PROGRAM = f"{restore.DIRECTORY}/undo.pyz"
_SERVICE = restore.TIMER.replace(".timer", ".service")
_UNITS = (f"{paths.UNIT_DIR}/{restore.TIMER}", f"{paths.UNIT_DIR}/{_SERVICE}")


def observe() -> dict[str, Any] | None:
    found = restore.manifest()
    return found and {"owner": found["owner"], "restored": found.get("restored")}


def converge(params: dict[str, Any], changes: Changes) -> None:
    if params["state"] == "armed":
        changes.do("keep the last good files, and arm the undo timer", lambda: _arm(params))
    elif params["state"] == "disarmed":
        changes.do("disarm the undo timer", lambda: _disarm(params["owner"]))
    elif not changes.check_mode:
        _undo(params["owner"], params["timeout"], changes)


def _arm(params: dict[str, Any]) -> None:
    def take() -> None:
        with state.exclusive(check_mode=False):
            found = restore.manifest()
            if found and found.get("restored"):
                remove()
                found = None
            if found and found["owner"] not in (params["owner"], params["dead_owner"]):
                raise NotYet(f"the run {found['owner']} is changing it, or has died and its undo timer is running")
            if params["etcd_member"]:
                quorum.require_spare(params["etcd_member"])
            # After a dead run, the files that it kept are the good ones.
            kept = found["files"] if found else {}
            _keep(params["paths"], kept)
            _install_timer(params["undo_after"])
            restore.save({"format": restore.FORMAT, "owner": params["owner"], "files": kept})

    poll(take, "this node's lock (kube_lock_timeout)", Deadline(params["timeout"]), interval=1)


def _keep(wanted: Sequence[str], kept: dict[str, str | None]) -> None:
    files.make_directory(restore.DIRECTORY, 0o700)
    for path in (path for path in wanted if path not in kept):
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


def _program() -> bytes:
    """The restoring code and what it imports, as an archive that Python runs."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        packed.writestr("__main__.py", "from undo.rollout.restore import main\n\nmain()\n")
        for package in ("undo", "undo/rollout", "undo/system"):
            packed.writestr(f"{package}/__init__.py", "")
        for module in (restore, errors, paths, poller, commands, files, state, systemd):
            name = module.__name__.partition(".module_utils.")[2].replace(".", "/")
            packed.writestr(f"undo/{name}.py", inspect.getsource(module))
    return archive.getvalue()


def _install_timer(seconds: int) -> None:
    with files.replacing(_PROGRAM, 0o600) as stream:
        stream.write(_program())
    title = "[Unit]\nDescription=Undo a change to this node that was never confirmed\n"
    # Enabled, so that it also fires after a reboot.
    timer = f"[Timer]\nOnActiveSec={seconds}\nAccuracySec=1\n[Install]\nWantedBy=timers.target\n"
    command = (
        f'[Service]\nType=oneshot\nExecStart="{sys.executable}" -I {_PROGRAM}\nRestart=on-failure\nRestartSec=10\n'
    )
    for path, text in zip(_UNITS, (timer, command)):
        files.write_text(path, title + text)
    systemd.enable(restore.TIMER)
    systemd.systemctl("restart", restore.TIMER)


def remove() -> None:
    # The manifest goes first: without it, a timer that still fires does nothing.
    with contextlib.suppress(FileNotFoundError):
        os.unlink(restore.MANIFEST)
    commands.attempt(["systemctl", "disable", "--now", "--no-reload", restore.TIMER])
    for path in filter(os.path.exists, _UNITS):
        os.unlink(path)
    shutil.rmtree(restore.DIRECTORY, ignore_errors=True)


def _own(owner: str) -> dict[str, Any] | None:
    found = restore.manifest()
    return found if found and found["owner"] == owner else None


def _disarm(owner: str) -> None:
    with state.exclusive(check_mode=False):
        found = _own(owner)
        if not found or found.get("restored"):
            raise KubeError("The undo timer fired before this run had finished. Raise kube_undo_timeout.")
        remove()


def _undo(owner: str, timeout: float, changes: Changes) -> None:
    with state.exclusive(check_mode=False):
        found = _own(owner)
        if not found:
            return
        changes.actions.append("restore the last good files")
        changes.restarts.extend(restore.restore(found))
        remove()
    if changes.restarts:
        service.verify("kubelet", lambda unit: require_alive(), timeout)
