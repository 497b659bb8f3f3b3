"""Checks the kubelet's settings against its host, and says what tasks may see of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...module_utils import paths
from ..render import kubelet
from ..render.kubeadm_documents import KubeadmDocuments
from . import adoption, kubelet_places, kubelet_sources
from .resolve import Resolved


def problems(node: Resolved, documents: KubeadmDocuments) -> Iterator[str]:
    spec = node.spec
    overridden = kubelet.switch(documents, "failCgroupV1") is False
    if node.host["cgroup_version"] == 1 and spec.row.refuses_cgroup_v1 and not overridden:
        yield (
            f"kube_version: the kubelet of {spec.version} does not start on this host's cgroup v1. Boot with "
            "systemd.unified_cgroup_hierarchy=1, or set failCgroupV1: false in kube_kubelet_config and add "
            "SystemVerification to kube_kubeadm_ignore_preflight_errors."
        )
    if spec.settings.swap == "allow" and kubelet.switch(documents, "failSwapOn"):
        yield "kube_swap is allow, and the kubelet is told failSwapOn: true, so swap would stop it. Remove either."
    # A node that runs on another's files is not restarted.
    if not adoption.is_as_adopted(node, documents) and (adoption.is_wanted(node) or not adoption.is_foreign(node)):
        after = kubelet_sources.after(node, documents)
        yield from kubelet_sources.overridden(documents, after)
        yield from kubelet_places.problems(node, documents, after)


def envfile_options(node: Resolved, documents: KubeadmDocuments) -> dict[str, Any]:
    """What the kubelet role gives kubelet_envfile. Tasks see it."""
    spec = node.spec
    return {
        "path": paths.KUBELET_ENV_FILE,
        "variable": paths.KUBELET_ENV_VARIABLE,
        "kubernetes_version": str(spec.version),
        "node_name": spec.name,
        "node_ips": spec.ips,
        "labels": kubelet.kubelet_labels(documents),
        # The resolver file, the taints and the runtime's socket are fields of the drop-ins.
        "resolv_conf": "omit",
        "cloud_provider": spec.settings.cloud_provider or "",
        "extra_args": kubelet.extra_args(documents),
    }
