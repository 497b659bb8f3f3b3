"""Puts changed settings where the rest of the cluster reads them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .. import paths
from ..clients.client import Client, Json
from ..poller import Deadline, NotYet, poll
from . import applied, command
from .command import Document

_KUBE_PROXY = "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"
_COREDNS = "/apis/apps/v1/namespaces/kube-system/deployments/coredns"
_ANNOTATION = "kube.baremetal/settings"


def publish(parts: Sequence[str], digests: Mapping[str, str], documents: Sequence[Document], timeout: float) -> None:
    """Every control plane does this in turn; only the first one restarts anything."""
    applied.in_cluster(timeout)
    client = Client.from_kubeconfig(paths.ADMIN_KUBECONFIG)
    command.kubeadm(["init", "phase", "upload-config", "kubeadm"], documents)
    if "coredns" in parts and client.find(_COREDNS, timeout=5):
        command.kubeadm(["init", "phase", "addon", "coredns"], documents)
    if "kube-proxy" in parts and _proxy_settings(client.get(_KUBE_PROXY)) != digests["kube-proxy"]:
        command.kubeadm(["init", "phase", "addon", "kube-proxy"], documents)
        # kube-proxy reads its settings at start, and a changed template makes the DaemonSet roll.
        template = {"metadata": {"annotations": {_ANNOTATION: digests["kube-proxy"]}}}
        client.merge_patch(_KUBE_PROXY, {"spec": {"template": template}})
    if "kube-proxy" in parts:
        poll(lambda: _rolled_out(client.get(_KUBE_PROXY)), "kube-proxy to restart", Deadline(timeout), 0.5)


def _proxy_settings(daemon_set: Json) -> str | None:
    return dict(daemon_set["spec"]["template"]["metadata"].get("annotations", {})).get(_ANNOTATION)


def _rolled_out(daemon_set: Json) -> None:
    status = daemon_set["status"]
    wanted = status["desiredNumberScheduled"]
    updated, available = status.get("updatedNumberScheduled", 0), status.get("numberAvailable", 0)
    if status.get("observedGeneration") != daemon_set["metadata"]["generation"] or min(updated, available) < wanted:
        raise NotYet(f"of {wanted} pods, {updated} are new and {available} available")
