"""Applies changed cluster settings to a live control plane, and takes them back if it does not recover."""

from __future__ import annotations

import os
import stat
from collections.abc import Mapping, Sequence
from typing import Any

from .. import paths
from ..errors import KubeError
from ..system.changes import Changes, File
from ..system.files import read_text
from ..system.state import ENROLMENT, State, exclusive
from ..transport import unpack
from . import addons, applied, command, quorum, static_pods
from .command import Document

# For each part of the settings: the phase of `kubeadm init` that applies it, and the files that it writes.
_PHASES: dict[str, tuple[tuple[str, str], tuple[str, ...]]] = {
    "certificate": (
        ("certs", "apiserver"),
        (f"{paths.PKI_DIR}/apiserver.crt", f"{paths.PKI_DIR}/apiserver.key"),
    ),
    "etcd": (("etcd", "local"), (paths.ETCD_MANIFEST,)),
    "kube-apiserver": (("control-plane", "apiserver"), (f"{paths.MANIFEST_DIR}/kube-apiserver.yaml",)),
    "kube-controller-manager": (
        ("control-plane", "controller-manager"),
        (f"{paths.MANIFEST_DIR}/kube-controller-manager.yaml",),
    ),
    "kube-scheduler": (("control-plane", "scheduler"), (f"{paths.MANIFEST_DIR}/kube-scheduler.yaml",)),
}
_PENDING = "pending"


def converge(params: dict[str, Any], changes: Changes) -> None:
    """`parts` has a digest for each part of the settings; those that differ from the record are applied."""
    documents, wanted = unpack(params["documents"]), params["parts"]
    with exclusive(changes.check_mode) as state:
        record = state.get(ENROLMENT)
        parts = [part for part in wanted if record["parts"].get(part) != wanted[part]]
        local = [part for part in _PHASES if part in parts]
        command.validate(unpack(params["stream"]))
        if local:
            quorum.require_spare(record["name"])
        for part in local:
            changes.paths.extend(_PHASES[part][1])
            changes.restarts.extend([part] if part != "certificate" else [])
        if local:
            changes.do(f"renew {', '.join(local)}", lambda: _apply(local, documents, state, params["timeout"]))
        changes.do(
            "upload the settings to the cluster",
            lambda: addons.publish(parts, wanted, documents, params["timeout"]),
        )
        applied.note_on_host(params["files"], state, changes, parts=wanted)


def _apply(parts: Sequence[str], documents: Sequence[Document], state: State, timeout: float) -> None:
    record = state.get(ENROLMENT)
    state.set(ENROLMENT, {**record, "parts": {**record["parts"], **dict.fromkeys(parts, _PENDING)}})
    # Kept in memory: a copy beside the manifests would be run by the kubelet.
    earlier = [_snapshot(path) for part in parts for path in _PHASES[part][1]]
    try:
        for part in parts:
            _renew(part, documents, record, timeout)
    except KubeError as error:
        for file in earlier:
            Changes(check_mode=False).put(file)
        for part in parts:
            static_pods.await_healthy(part, record, timeout, not_pods=set())
        state.set(ENROLMENT, record)
        raise KubeError(f"{error}\nThe earlier settings were restored, and this control plane is healthy.") from None


def _snapshot(path: str) -> File:
    return File(path, read_text(path), stat.S_IMODE(os.stat(path).st_mode) if os.path.exists(path) else 0o600)


def _renew(part: str, documents: Sequence[Document], record: Mapping[str, Any], timeout: float) -> None:
    phase, files = _PHASES[part]
    before, old_pods = list(map(read_text, files)), static_pods.running(part, record["name"])
    if part == "certificate":
        # kubeadm keeps a certificate that exists. The API server goes on serving the old one until then.
        for path in filter(os.path.exists, files):
            os.unlink(path)
    command.kubeadm(["init", "phase", *phase], documents)
    static_pods.await_healthy(part, record, timeout, old_pods if before != list(map(read_text, files)) else set())
