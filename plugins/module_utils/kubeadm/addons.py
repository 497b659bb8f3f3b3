"""Puts changed settings where the rest of the cluster reads them."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence

from .. import paths
from ..clients.patient import PatientClient
from ..cluster import api_servers, kube_proxy
from ..poller import Deadline, NotYet, poll
from . import applied, command, static_pods
from .command import Document

_COREDNS = "/apis/apps/v1/namespaces/kube-system/deployments/coredns"
_ANNOTATION = "kube.baremetal/settings"


def publish(
    parts: Sequence[str], digests: Mapping[str, str], documents: Sequence[Document], node: str, timeout: float
) -> None:
    """Every control plane does this in turn; only the first one restarts anything."""
    applied.in_cluster(timeout)
    client = PatientClient.from_kubeconfig(paths.ADMIN_KUBECONFIG)
    command.kubeadm(["init", "phase", "upload-config", "kubeadm"], documents)
    if "coredns" in parts and client.find(_COREDNS, timeout=5):
        command.kubeadm(["init", "phase", "addon", "coredns"], documents)
    if "kube-proxy" in parts:
        if kube_proxy.mark_of(client.get(kube_proxy.DAEMON_SET), _ANNOTATION) != digests["kube-proxy"]:
            _await_watches(node, timeout)
            command.kubeadm(["init", "phase", "addon", "kube-proxy"], documents)
            kube_proxy.restart(client, _ANNOTATION, digests["kube-proxy"])
        kube_proxy.await_restart(client.hasty(), timeout)


def _await_watches(node: str, timeout: float) -> None:
    """Until a kubelet watches the ConfigMap again, it gives a new kube-proxy the old text, and that reads it only once.

    The API does not tell which kubelets watch, so the age of this host's API server has to.
    """

    def is_old_enough() -> None:
        began = static_pods.started("kube-apiserver", node)
        if not began:
            raise NotYet("the API server does not run")
        if (age := time.time() - began) < api_servers.RETURN:
            raise NotYet(f"the API server started {age:.0f} s ago")

    deadline = Deadline(timeout + api_servers.RETURN)
    poll(is_old_enough, "the kubelets to watch kube-proxy's settings again", deadline, 1)
