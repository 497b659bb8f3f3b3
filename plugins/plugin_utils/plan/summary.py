"""The part of a node's plan that tasks may see."""

from __future__ import annotations

from typing import Any

from ...module_utils.findings import Findings
from ...module_utils.system.network import host_port
from ...module_utils.system.state import digest
from ..bundle import needs
from ..render import kubelet
from ..render.host import holds_vip
from ..render.kubeadm_documents import KubeadmDocuments
from . import adoption, control_plane, links, membership, pod_network, shared, upgrading
from .containerd import containerd_config
from .kubelet import envfile_options, verifiable
from .resolve import Resolved, given_endpoint

# An agent lifts these once the node is set up. Setting them again would evict its pods.
_STARTUP_TAINTS = ("node.cilium.io/agent-not-ready", "node.cloudprovider.kubernetes.io/uninitialized")


def _bundle_needs(node: Resolved, stream: KubeadmDocuments) -> dict[str, Any]:
    config = containerd_config(node, stream, node.containerd_files, Findings())
    return vars(needs.of(stream, config, node.known.configuration))


def _serving(node: Resolved, config: dict[str, Any]) -> dict[str, Any] | None:
    """What this kubelet may ask the cluster to sign, and whether it is about to."""
    spec = node.spec
    if not spec.settings.kubelet_serving_csr or not config.get("serverTLSBootstrap"):
        return None
    awaits = not {f"IP:{ip}" for ip in spec.ips} <= set(node.enrolment.get("serving_names", ()))
    return {"names": spec.serving_names, "awaits": awaits}


def summarise(node: Resolved, stream: KubeadmDocuments, flow: str | None) -> dict[str, Any]:
    """What the roles' tasks and the checks across hosts read. It holds no secret."""
    spec, settings = node.spec, node.spec.settings
    config, is_foreign = kubelet.config(stream), adoption.is_foreign(node)
    return {
        "name": spec.name,
        "ips": spec.ips,
        "interface": spec.interface,
        "links": links.attached(node),
        "version": str(spec.version),
        "resolv_conf": spec.resolv_conf,
        "sources": node.sources,
        "machine_id": node.host["machine_id"],
        "control_plane": spec.control_plane,
        "is_member": node.is_member,
        "is_foreign": is_foreign,
        "lost_its_state": node.enrolment["lost_its_state"],
        "is_broken": node.is_broken,
        "ca_hashes": node.enrolment["ca_hashes"] if node.enrolment.get("node") and node.is_member else [],
        "as_adopted": adoption.is_as_adopted(node, stream),
        "variables": adoption.variables(node)
        if is_foreign and "running" in node.enrolment and flow == "audit" and not node.enrolment["lost_its_state"]
        else None,
        "lost_its_node": node.lost_its_node,
        "upgrade": upgrading.is_due(node, flow),
        "renew_certificates": flow == "upgrade" and upgrading.renews_certificates(node),
        "step": membership.step(node),
        "has_token": bool(node.enrolment.get("token_works")),
        "reconfigure": membership.changed_parts(node, stream),
        "control_plane_findings": control_plane.audit_findings(node, stream) if flow == "audit" else [],
        "holds_vip": holds_vip(spec),
        "endpoint_given": given_endpoint(settings) is not None,
        "own_endpoint": host_port(spec.ips[0], settings.api_port),
        "endpoint": spec.endpoint,
        "shared": shared.values(spec),
        "control_plane_settings": digest(stream.parts)[:16] if spec.control_plane else None,
        "labels": stream.labels,
        "kubelet_labels": kubelet.kubelet_labels(stream),
        "taints": [taint.as_api() for taint in stream.taints if taint.key not in _STARTUP_TAINTS],
        "runtime_handlers": sorted(settings.containerd_runtimes),
        "serving": _serving(node, config),
        "config": verifiable(stream),
        "envfile": envfile_options(node, stream),
        "cni": {
            "mode": settings.cni,
            "mtu": settings.cni_mtu,
            "multicall_binary": settings.cni_multicall_binary,
            "on_shadow": "move" if settings.cni_move_conflicts else "fail",
            "timeout": settings.ready_timeout,
            "pod_cidrs": pod_network.pod_cidrs(node),
            "is_live": pod_network.is_live(node),
            "leaves_bridge": pod_network.leaves_bridge(node),
            "needs_peers": pod_network.needs_peers(node),
        },
        "bundle": _bundle_needs(node, stream) if settings.bundle_path else None,
        "fetch_kubeconfig": settings.admin_kubeconfig_path is not None,
    }
