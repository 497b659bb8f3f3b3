"""Puts changed settings where the rest of the cluster reads them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .. import paths
from ..clients.client import Client
from ..cluster import kube_proxy
from . import applied, command
from .command import Document

_COREDNS = "/apis/apps/v1/namespaces/kube-system/deployments/coredns"
_ANNOTATION = "kube.baremetal/settings"


def publish(parts: Sequence[str], digests: Mapping[str, str], documents: Sequence[Document], timeout: float) -> None:
    """Every control plane does this in turn; only the first one restarts anything."""
    applied.in_cluster(timeout)
    client = Client.from_kubeconfig(paths.ADMIN_KUBECONFIG)
    command.kubeadm(["init", "phase", "upload-config", "kubeadm"], documents)
    if "coredns" in parts and client.find(_COREDNS, timeout=5):
        command.kubeadm(["init", "phase", "addon", "coredns"], documents)
    if "kube-proxy" in parts:
        if kube_proxy.mark_of(client.get(kube_proxy.DAEMON_SET), _ANNOTATION) != digests["kube-proxy"]:
            command.kubeadm(["init", "phase", "addon", "kube-proxy"], documents)
            kube_proxy.restart(client, _ANNOTATION, digests["kube-proxy"])
        kube_proxy.await_restart(client, timeout)
