"""Renews a control plane's certificates, and checks that their ends have moved."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime

from ..clients import cri
from ..errors import KubeError
from ..model.observed import Record
from ..poller import Deadline, NotYet, poll
from ..system.files import read_text
from ..x509 import Certificate
from . import command, manifests, static_pods


def ends(certificates: Iterable[str]) -> dict[str, datetime]:
    return {path: Certificate(read_text(path) or "").not_after for path in certificates}


def unmoved(before: Mapping[str, datetime]) -> dict[str, datetime]:
    return {path: end for path, end in ends(before).items() if end <= before[path]}


def renew(before: Mapping[str, datetime], record: Record, timeout: float) -> None:
    """`before` has the ends that must move. kubeadm passes over what it cannot renew, and still succeeds."""
    said = command.kubeadm(["certs", "renew", "all"], [])
    # The controller manager and the scheduler read their kubeconfigs only at start.
    for part in manifests.live():
        _restart(part, record, timeout)
    if left := unmoved(before):
        listed = ", ".join(f"{path} still ends on {end:%Y-%m-%d}" for path, end in left.items())
        raise KubeError(f"After `kubeadm certs renew all`, {listed}. kubeadm says:\n{said.strip()}")


def _restart(part: str, record: Record, timeout: float) -> None:
    pods = static_pods.running(part, record["name"])
    before = cri.restarts(pods)
    cri.stop_containers(pods)

    def started_again() -> None:
        if pods and cri.restarts(pods) <= before:
            raise NotYet("the kubelet has not started it")

    poll(started_again, f"{part} to restart", Deadline(timeout))
    static_pods.await_healthy(part, record, timeout, not_pods=set())
