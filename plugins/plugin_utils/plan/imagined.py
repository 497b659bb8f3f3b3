"""Plans a host from its variables alone, for a bundle that is built without connecting to it."""

from __future__ import annotations

from collections.abc import Collection

from ...module_utils.findings import Findings
from ...module_utils.names import family_of
from ..bundle import needs
from ..bundle.order import Host
from ..render.containerd import Recipe
from ..render.kubeadm_documents import KubeadmDocuments
from ..settings.variables import STAND_IN_VERSION, Settings
from ..spec import NodeSpec
from . import releases, subnets
from .cluster import CONTROL_PLANES, WORKERS
from .containerd import uses_systemd_cgroup

# These decide nothing about a bundle, and often come from facts or secrets that its builder does not have.
UNUSED_VARIABLES = (
    "kube_api_endpoint",
    "kube_api_kubeconfig",
    "kube_audit_policy",
    "kube_authentication",
    "kube_control_plane_files",
    "kube_join_ca_hash",
    "kube_join_token",
    "kube_node_interface",
    "kube_node_ips",
    "kube_node_name",
    "kube_node_provider_id",
)
_STAND_IN_ADDRESSES = {4: "198.51.100.1", 6: "2001:db8::1"}


def host(settings: Settings, groups: Collection[str], findings: Findings) -> Host:
    """A blank host with these variables, and stand-ins for what a probe would tell."""
    if not settings.version:
        findings.problem(releases.unnamed())
    version = settings.version or STAND_IN_VERSION
    settings = releases.completed(settings, version, {})
    pods, services = subnets.decide(settings, {}, findings)
    spec = NodeSpec(
        settings=settings,
        name="bundle",
        control_plane=CONTROL_PLANES in groups,
        worker=WORKERS in groups,
        version=version,
        ips=[_STAND_IN_ADDRESSES[family_of(subnet)] for subnet in services],
        pod_subnets=pods,
        service_subnets=services,
        endpoint=f"bundle.invalid:{settings.api_port}",
    )
    documents = KubeadmDocuments(spec, findings)
    recipe = Recipe(settings, documents.sandbox_image, uses_systemd_cgroup(documents))
    config = recipe.build({}, findings).document
    return Host(spec, needs.of(documents, config, {}))
