"""The settings that are the cluster's and not a host's, and so must be the same on all nodes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...module_utils.system.state import digest
from ..documents import yaml_text
from ..documents.values import lookup
from ..render.kubeadm import PROXY, of_kind
from ..render.kubeadm_documents import KubeadmDocuments
from ..spec import NodeSpec
from .resolve import Resolved
from .run import Run

# A control plane's value is the one that counts, so a worker may leave these unset. It may not say otherwise.
_OF_CONTROL_PLANES = (
    "cluster_name",
    "dns_domain",
    "proxy_mode",
    "runtime_config",
    "api_cert_sans",
    "api_vip_router_id",
    "api_local_balancer",
    "etcd_external",
    "encryption",
    # A run reads these once, from its first host.
    "api_kubeconfig",
    "admin_kubeconfig_path",
    "rollout_batch",
    "rollout_max_failures",
    "report_path",
    "adoption_path",
    "audit_fail_on_drift",
)
# These may be long, or hold secrets.
_AS_DIGESTS = (
    *("audit_policy", "pod_security", "authentication"),
    *("manifests", "helm_releases", "cilium_version", "cilium_chart", "cilium_values"),
)
# Each variable with its place in a ClusterConfiguration, and kubeadm's default.
_LIVE = {
    "cluster_name": (("clusterName",), "kubernetes"),
    "dns_domain": (("networking", "dnsDomain"), "cluster.local"),
}


def values(spec: NodeSpec) -> dict[str, Any]:
    """By variable. Tasks see these, so none may be a secret."""
    settings = spec.settings
    stated = [name for name in _OF_CONTROL_PLANES if spec.control_plane or name in settings.given]
    found = {f"kube_{name}": getattr(settings, name) for name in stated}
    if found.get("kube_etcd_external"):
        found["kube_etcd_external"] = found["kube_etcd_external"]["endpoints"]
    for name in _AS_DIGESTS if spec.control_plane else ():
        found[f"kube_{name}"] = f"the value {digest(repr(getattr(settings, name)))[:4]}"
    return {
        "kube_pod_subnets": spec.pod_subnets,
        "kube_service_subnets": spec.service_subnets,
        "kube_cni": settings.cni,
        **found,
    }


def problems(node: Resolved, documents: KubeadmDocuments, run: Run) -> Iterator[str]:
    """Compare a worker with its live cluster, as it may be alone in the run."""
    settings, cluster, live = node.spec.settings, node.cluster, node.known.configuration
    if node.spec.control_plane or not live:
        return
    for name, (path, default) in _LIVE.items():
        wanted, in_use = lookup(documents.cluster, *path) or default, lookup(live, *path) or default
        if name in settings.given and wanted != in_use:
            yield (
                f"kube_{name}: {wanted} is not the cluster's {in_use}, which cannot change. "
                f"Set it to {in_use}, or unset it on this worker."
            )
    # A control plane in the run may be about to change the mode.
    if "proxy_mode" in settings.given and "proxy_configuration" in cluster.live and cluster.api_host not in run.hosts:
        wanted = _mode(of_kind(documents.all, PROXY))
        in_use = _mode(yaml_text.load(cluster.live["proxy_configuration"]))
        if wanted != in_use:
            yield (
                f"kube_proxy_mode: {wanted} is not the cluster's {in_use}, and a worker cannot change that. "
                f"Set it to {in_use}, or run the control planes too."
            )


def _mode(configuration: Any) -> str:
    return str(lookup(configuration, "mode") or "iptables") if configuration else "none"
