"""Converges containerd's files and service, and checks what the running one uses."""

from __future__ import annotations

import glob
import os
import tempfile
from collections.abc import Sequence
from typing import Any

from .. import paths
from ..errors import KubeError
from ..poller import NotYet
from ..system import service, systemd
from ..system.changes import Changes, File
from ..system.commands import attempt, tail
from ..system.files import read_text
from ..system.state import State, exclusive
from ..transport import unpack_files
from . import cri

_REGISTRY_ENTRY = "containerd/registry-files"


def converge(params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    files = unpack_files(params["files"])
    config = next(file for file in files if file.path == paths.CONTAINERD_CONFIG)
    imported = {path: read_text(path) or "" for pattern in params["imports"] for path in sorted(glob.glob(pattern))}
    # In check mode the binary that would judge the file may not be installed yet.
    can_judge = os.path.exists(paths.CONTAINERD) and not (changes.check_mode and paths.CONTAINERD in params["replaced"])
    verdict = _judge(config, changes) if can_judge and config.differs() else {}
    wanted = service.Service(
        name="containerd",
        files=files,
        binary=paths.CONTAINERD,
        inputs=imported,
        meanings={config.path: params["meaning"]},
        timeout=params["timeout"],
        check=lambda unit: _check(unit, params["systemd_cgroup"], imported),
    )
    with exclusive(changes.check_mode) as state:
        if not os.path.exists(paths.CONTAINERD_ORIGINAL):
            changes.put(File(paths.CONTAINERD_ORIGINAL, read_text(paths.CONTAINERD_CONFIG) or "", 0o600))
        _converge_registries(unpack_files(params["registry_files"]), state, changes)
        service.converge(wanted, state, changes, params["replaced"])
    return verdict


def _judge(config: File, changes: Changes) -> dict[str, str]:
    """Have the real containerd read the file before it goes live; return what it understood."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir="/dev/shm", suffix=".toml") as candidate:
        candidate.write(config.content or "")
        candidate.flush()
        done = attempt([paths.CONTAINERD, "--config", candidate.name, "config", "dump"])
    if done.returncode:
        reason = tail(done.stderr).replace(candidate.name, config.path)
        raise KubeError(f"containerd rejects the new {config.path}, so the present one stays:\n{reason}")
    return {"understood": changes.redact(done.stdout), "complaints": changes.redact(done.stderr)}


def _converge_registries(files: Sequence[File], state: State, changes: Changes) -> None:
    """containerd reads these at each pull. Only files that an earlier run wrote are ever removed."""
    wanted = [file.path for file in files]
    dropped = [path for path in state.get(_REGISTRY_ENTRY) or [] if path not in wanted]
    if not changes.check_mode:
        state.set(_REGISTRY_ENTRY, wanted + dropped or None)
    for file in [*files, *(File(path, None) for path in dropped)]:
        changes.put(file)
    if not changes.check_mode:
        state.set(_REGISTRY_ENTRY, wanted or None)
        # An empty directory would hide the _default one.
        for directory in {os.path.dirname(path) for path in dropped}:
            if os.path.isdir(directory) and not os.listdir(directory):
                os.rmdir(directory)


def _check(unit: systemd.Unit, systemd_cgroup: bool, imported: dict[str, str]) -> None:
    if systemd.command_line(unit.pid)[:1] != [paths.CONTAINERD]:
        raise KubeError(f"containerd does not run {paths.CONTAINERD}. See {', '.join(unit.drop_ins)}.")
    disabling = [path for path, text in imported.items() if "disabled_plugins" in text]
    try:
        config = cri.live_config()
    except NotYet as error:
        if disabling:
            raise NotYet(f"{error}; disabled_plugins is set in the imported {', '.join(disabling)}") from None
        raise
    if cri.uses_systemd_cgroup(config) != systemd_cgroup:
        culprits = [path for path, text in imported.items() if ".cri" in text] or [paths.CONTAINERD_CONFIG]
        raise KubeError(
            f"The running containerd does not have SystemdCgroup = {str(systemd_cgroup).lower()} for its default "
            f"runtime, which the kubelet's cgroup driver needs. It is overridden in {', '.join(culprits)}. "
            "Before containerd 2.0, an imported file replaces all settings of a plugin that it mentions; "
            "move its settings to kube_containerd_patches."
        )
