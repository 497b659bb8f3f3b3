"""Converges containerd's files and service, and checks what the running one uses."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any

from .. import paths
from ..clients import cri
from ..errors import KubeError
from ..poller import NotYet
from ..system import service, systemd
from ..system.changes import Changes, File
from ..system.files import HEADER, read_text, write_text
from ..system.state import State, digest, exclusive
from ..transport import seal, unpack, unpack_files
from . import config_files, facts, in_use, record, verdict

REPLACED_DIR = f"{paths.STATE_DIR}/replaced"


def converge(params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    """If a file is no longer what the controller planned from, change nothing and return the facts as `stale`."""
    plan = unpack(params["plan"])
    files, registry_files = unpack_files(params["files"]), unpack_files(params["registry_files"])
    config = next(file for file in files if file.path == paths.CONTAINERD_CONFIG)
    by_pattern = config_files.imported(params["imports"])
    imported = {path: text for found in by_pattern.values() for path, text in found.items()}
    wanted = service.Service(
        name="containerd",
        files=files,
        binary=paths.CONTAINERD,
        inputs=imported,
        meanings={config.path: params["meaning"]},
        timeout=params["timeout"],
        check=lambda unit: _check(unit, params["systemd_cgroup"], plan["chooses_runc"], imported),
    )
    with exclusive(changes.check_mode) as state:
        present = {path: read_text(path) for path in plan["seen"]}
        if params.get("key") and {path: digest(text) for path, text in present.items()} != plan["seen"]:
            return {"stale": seal(facts.gather(plan["questions"]), params["key"])}
        is_new = paths.CONTAINERD in params["replaced"]
        # In check mode the binary that would judge the file may not be installed yet.
        if os.path.exists(paths.CONTAINERD) and (not changes.check_mode if is_new else config.differs()):
            asked = {tuple(path): is_empty for path, is_empty in plan["asked"]}
            verdict.require_understood(config.content or "", plan["version"], asked)
        if not os.path.exists(paths.CONTAINERD_ORIGINAL):
            changes.put(File(paths.CONTAINERD_ORIGINAL, present[config.path] or "", 0o600, shared=True))
        for path, keys in plan["replaced_edits"].items():
            _keep_copy(path, f"its edits of {', '.join(keys)}", changes)
        for path in _of_others([*files, *registry_files], present, state):
            _keep_copy(path, "it", changes)

        remembered = record.Record(**plan["record"])
        if not changes.check_mode:
            _note_replacing(remembered, [file.path for file in (config, *registry_files) if file.differs()], state)
        try:
            _converge_registries(registry_files, state, changes)
            service.converge(wanted, state, changes, params["replaced"], _wrong_runc(plan["chooses_runc"]))
        finally:
            if not changes.check_mode and not any(file.differs() for file in (config, *registry_files)):
                record.save(state, remembered)
    return {}


def _note_replacing(remembered: record.Record, changing: Sequence[str], state: State) -> None:
    """Wherever the run is cut, the next one knows both the old and the new text as ours."""
    last = record.load(state)
    earlier = {**last.registries, **last.replacing} if last else {}
    earlier[paths.CONTAINERD_CONFIG] = read_text(paths.CONTAINERD_CONFIG) or ""
    replacing = {path: earlier[path] for path in changing if path in earlier}
    record.save(state, dataclasses.replace(remembered, replacing=replacing))


def _of_others(files: Sequence[File], merged: Container[str], state: State) -> Iterator[str]:
    """Yield the files that are replaced whole and that no run wrote, such as a unit or a registry's CA."""
    listed = state.get(record.REGISTRY_ENTRY) or []
    for file in (file for file in files if file.path not in merged and file.path not in listed):
        text = read_text(file.path)
        if text and text != file.content and not text.startswith(HEADER):
            yield file.path


def _keep_copy(path: str, replaced: str, changes: Changes) -> None:
    """The copy is not among the changed paths, so an undo leaves it."""
    text = read_text(path) or ""
    copy = f"{REPLACED_DIR}/{digest(text)[:12]}{path.replace('/', '-')}"
    description = f"keep {path} as {copy}, and replace {replaced}"
    changes.do(description, functools.partial(write_text, copy, text, 0o600, 0o700))


def _wrong_runc(chooses_runc: bool) -> str | None:
    try:
        other = None if chooses_runc else in_use.other_runc(systemd.show("containerd").pid, cri.live_config())
    except NotYet:
        return None
    return other and f"it starts containers with {other} in place of {in_use.RUNC}"


def _converge_registries(files: Sequence[File], state: State, changes: Changes) -> None:
    """containerd reads these at each pull. Only files that an earlier run wrote are ever removed."""
    wanted = [file.path for file in files]
    dropped = [path for path in state.get(record.REGISTRY_ENTRY) or [] if path not in wanted]
    if not changes.check_mode:
        state.set(record.REGISTRY_ENTRY, wanted + dropped or None)
    for file in [*files, *(File(path, None, shared=True) for path in dropped)]:
        changes.put(file)
    if not changes.check_mode:
        state.set(record.REGISTRY_ENTRY, wanted or None)
        # An empty directory would hide the _default one.
        for directory in {os.path.dirname(path) for path in dropped}:
            if os.path.isdir(directory) and not os.listdir(directory):
                os.rmdir(directory)


def _check(unit: systemd.Unit, systemd_cgroup: bool, chooses_runc: bool, imported: Mapping[str, str]) -> None:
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
    if not chooses_runc and (other := in_use.other_runc(unit.pid, config)):
        places = [*unit.drop_ins, *(path for path, text in imported.items() if "BinaryName" in text)]
        raise KubeError(
            f"The running containerd starts containers with {other} in place of {in_use.RUNC}, the runc of "
            f"kube_runc_version. Take PATH or BinaryName out of {', '.join(places) or 'its unit'}, or choose that "
            "program as BinaryName in kube_containerd_patches."
        )
