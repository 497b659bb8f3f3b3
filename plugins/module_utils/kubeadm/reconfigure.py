"""Applies changed cluster settings to a live control plane, and takes them back if it does not recover."""

from __future__ import annotations

import glob
import os
import stat
from collections.abc import Mapping, Sequence
from typing import Any

from .. import paths
from ..containerd import cri
from ..errors import KubeError
from ..poller import Deadline, NotYet, poll
from ..system.changes import Changes, File
from ..system.commands import tail
from ..system.files import read_text
from ..system.http import host_port, require_healthy
from ..system.state import ENROLMENT, State, exclusive
from ..transport import unpack, unpack_files
from . import addons, command, quorum
from .command import Document

# For each part of the settings: the phase of `kubeadm init` that applies it, and the files that it writes.
_PHASES: dict[str, tuple[tuple[str, str], tuple[str, ...]]] = {
    "certificate": (
        ("certs", "apiserver"),
        (f"{paths.PKI_DIR}/apiserver.crt", f"{paths.PKI_DIR}/apiserver.key"),
    ),
    "etcd": (("etcd", "local"), (f"{paths.MANIFEST_DIR}/etcd.yaml",)),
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
        # A run that was cut may have left this host down, and only going on repairs it.
        if local and _PENDING not in record["parts"].values():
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
        for file in unpack_files(params["files"]):
            changes.put(file)
        if not changes.check_mode:
            state.set(ENROLMENT, {**record, "parts": wanted})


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
            _await_healthy(part, record, timeout, not_pods=set())
        state.set(ENROLMENT, record)
        raise KubeError(f"{error}\nThe earlier settings were restored, and this control plane is healthy.") from None


def _snapshot(path: str) -> File:
    return File(path, read_text(path), stat.S_IMODE(os.stat(path).st_mode) if os.path.exists(path) else 0o600)


def _renew(part: str, documents: Sequence[Document], record: Mapping[str, Any], timeout: float) -> None:
    phase, files = _PHASES[part]
    before, old_pods = list(map(read_text, files)), _pods(part, record["name"])
    if part == "certificate":
        # kubeadm keeps a certificate that exists. The API server goes on serving the old one until then.
        for path in filter(os.path.exists, files):
            os.unlink(path)
    command.kubeadm(["init", "phase", *phase], documents)
    _await_healthy(part, record, timeout, old_pods if before != list(map(read_text, files)) else set())


def _pods(part: str, node: str) -> set[str]:
    return {box.uid for box in cri.sandboxes() if box.ready and box.pod == f"kube-system/{part}-{node}"}


def _await_healthy(part: str, record: Mapping[str, Any], timeout: float, not_pods: set[str]) -> None:
    api = f"https://{host_port(record['address'], record['port'])}/readyz"
    loopback = ["::1", "127.0.0.1"] if ":" in record["address"] else ["127.0.0.1"]
    urls = {
        "etcd": [f"http://{host_port(host, 2381)}/health" for host in loopback],
        "kube-controller-manager": [f"https://{host_port(host, 10257)}/healthz" for host in loopback],
        "kube-scheduler": [f"https://{host_port(host, 10259)}/healthz" for host in loopback],
    }.get(part, [api])

    def healthy() -> None:
        if part != "certificate":
            pods = _pods(part, record["name"])
            if not pods or pods & not_pods:
                raise NotYet("the kubelet has not started the new pod")
            if not_pods and cri.restarts(pods) >= 2:
                raise KubeError(f"{part} exits soon after each start with the new settings:\n{_log(part, pods)}")
        try:
            require_healthy(urls[0])
        except NotYet:
            require_healthy(urls[-1])

    poll(healthy, f"{part} to be healthy", Deadline(timeout), interval=0.5)


def _log(part: str, pods: set[str]) -> str:
    logs = sorted(path for uid in pods for path in glob.glob(f"/var/log/pods/*_{uid}/{part}/*.log"))
    return next(filter(None, (tail(read_text(path) or "", 5) for path in logs)), "(no log)")
