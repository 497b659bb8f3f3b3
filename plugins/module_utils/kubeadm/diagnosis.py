"""Finds the line that explains why `kubeadm init`, `join` or `upgrade` failed. kubeadm itself only saw a time-out."""

from __future__ import annotations

from collections.abc import Mapping

from ..kubelet import health
from ..model.observed import Record
from ..poller import NotYet
from ..system import systemd
from ..system.commands import last_error
from . import manifests, static_pods
from .command import KubeadmFailed


def explain(error: KubeadmFailed, record: Record, since: float) -> str:
    """For an init or a join that began at `since`. Until it has started the kubelet, kubeadm knows best."""
    if systemd.show("kubelet").started < since:
        return str(error)
    try:
        health.require_alive()
    except NotYet:
        said = last_error(systemd.last_words(systemd.journal("kubelet", since), "kubelet"))
        cause = f"the kubelet is not healthy: {said}" if said else "the kubelet is not healthy"
        return f"`{error.command}` failed, because {cause}\nkubeadm says: {error.reason}\n{systemd.explain('kubelet')}"
    down = [
        f"{part} is not healthy: {static_pods.why_down(part, record['name'])}"
        for part in manifests.live()
        if not static_pods.is_healthy(part, record)
    ]
    if not down:
        return f"{error}\n{systemd.explain('kubelet')}"
    # Each component needs those before it, so the first is the cause.
    return "\n".join([f"`{error.command}` failed, because {down[0]}", *down[1:], f"kubeadm says: {error.reason}"])


def explain_upgrade(error: KubeadmFailed, node: str, earlier_pods: Mapping[str, set[str]], since: float) -> str:
    """kubeadm has put the earlier manifests back, so the pod that failed is no longer the one that runs."""
    for part, pods in earlier_pods.items():
        if said := static_pods.past_crash(part, node, pods, since):
            return f"`{error.command}` failed, because the new {part} exits: {said}\nkubeadm says: {error.reason}"
    return str(error)
