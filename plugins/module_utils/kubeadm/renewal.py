"""Renews a control plane's certificates: in time, or once they have expired."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterable, Mapping

from .. import paths
from ..clients import cri
from ..errors import KubeError
from ..kubelet.health import require_alive
from ..model.observed import Record
from ..system import systemd
from ..system.changes import Changes
from ..system.files import write_text
from ..system.state import ENROLMENT, State, exclusive
from . import applied, command, kubelet_certificate, manifests, pki, replacement, static_pods

# etcd reads its certificates for each connection. An API server also has one in memory, which lasts from its start.
RESTARTED = manifests.COMPONENTS[1:]


def ends(certificates: Iterable[str]) -> dict[str, float]:
    return {path: pki.end(path) for path in certificates}


def unmoved(before: Mapping[str, float]) -> dict[str, float]:
    return {path: end for path, end in ends(before).items() if end <= before[path]}


def renew(before: Mapping[str, float], record: Record, timeout: float) -> None:
    """`before` has the ends that must move."""
    # Nothing else would start the components again.
    require_alive()
    write_text(pki.RENEWING, "")
    _issue(before, None)
    for part in RESTARTED:
        replacement.restart(part, record, timeout)
    os.unlink(pki.RENEWING)


def _issue(before: Mapping[str, float], configuration: str | None) -> None:
    """kubeadm passes over what it cannot renew, and still succeeds. A shorter validity period moves an end too."""
    said = command.kubeadm(["certs", "renew", "all"], [configuration] if configuration else [])
    if left := {path: end for path, end in ends(before).items() if end == before[path]}:
        listed = ", ".join(
            f"{path} still ends on {time.strftime('%Y-%m-%d', time.gmtime(left[path]))}" for path in left
        )
        raise KubeError(f"After `kubeadm certs renew all`, {listed}. kubeadm says:\n{said.strip()}")


def revive(asked: None, changes: Changes) -> None:
    """Replace a control plane's expired certificates. It waits for nothing, as etcd may need the other members."""
    with exclusive(changes.check_mode) as state:
        if ended := pki.expired():
            restarts = ["kubelet", *RESTARTED]
            changes.do("replace the certificates that have expired", lambda: _revive(ended, state), restarts=restarts)


def _revive(ended: list[str], state: State) -> None:
    record: Record = state.get(ENROLMENT)
    if paths.KUBELET_KUBECONFIG in ended:
        kubelet_certificate.replace_here(record["name"])
    write_text(pki.RENEWING, "")
    _issue(ends(path for path in ended if path in pki.LEAVES), applied.on_host())
    with contextlib.suppress(KubeError):
        cri.stop_containers({pod for part in RESTARTED for pod in static_pods.running(part, record["name"])}, grace=2)
    # That also ends its pauses between the starts of a container that kept failing.
    systemd.systemctl("restart", "kubelet")
    os.unlink(pki.RENEWING)


def await_revived(timeout: int, changes: Changes) -> None:
    record: Record = State().get(ENROLMENT)
    for part in manifests.live():
        static_pods.await_healthy(part, record, timeout, not_pods=set())
    applied.in_cluster(timeout)
