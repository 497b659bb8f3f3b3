"""Where the kubelet serves the health endpoint that every check of it asks."""

from __future__ import annotations

from collections.abc import Iterator
from ipaddress import ip_address

from ..render import kubelet
from ..render.kubeadm_documents import KubeadmDocuments
from .resolve import Resolved


def address(documents: KubeadmDocuments) -> str:
    given = kubelet.extra_args(documents).get("healthz-bind-address") or kubelet.config(documents).get(
        "healthzBindAddress"
    )
    return str(given or "127.0.0.1")


def problems(node: Resolved, documents: KubeadmDocuments) -> Iterator[str]:
    """A kubelet that cannot listen there runs on, and never answers."""
    text, own = address(documents), [found["ip"] for found in node.host["addresses"]]
    try:
        wanted = ip_address(text)
    except ValueError:
        wanted = None
    if not wanted or not (wanted.is_loopback or wanted.is_unspecified or wanted in map(ip_address, own)):
        yield (
            f"kube_kubelet_config: healthzBindAddress is {text}, which is not an address of this host, so the "
            f"kubelet's health could not be checked. Use one of {', '.join(['127.0.0.1', *own])}."
        )
