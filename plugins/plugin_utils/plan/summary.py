"""The part of a node's plan that tasks may see."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from datetime import date
from typing import Any

from ...module_utils.cluster.serving import Allowed
from ...module_utils.cluster.sync import WantedNode
from ...module_utils.errors import KubeError
from ...module_utils.findings import Findings
from ...module_utils.model.change import Finding
from ...module_utils.system.network import host_port
from ...module_utils.system.state import digest
from ...module_utils.unknown import UNKNOWN
from ..bundle import needs
from ..bundle.needs import Needs
from ..render import kubelet
from ..render.kubeadm_documents import KubeadmDocuments
from . import (
    adoption,
    benchmark,
    control_plane,
    encryption,
    endpoint,
    links,
    membership,
    pod_network,
    releases,
    shared,
    surroundings,
    upgrading,
)
from .containerd import containerd_config
from .kubelet import envfile_options
from .resolve import Resolved

# An agent lifts these once the node is set up. Setting them again would evict its pods.
_STARTUP_TAINTS = ("node.cilium.io/agent-not-ready", "node.cloudprovider.kubernetes.io/uninitialized")


@dataclass(frozen=True)
class PodNetworkPlan:
    mode: str
    mtu: int | None
    multicall_binary: str | None
    on_shadow: str
    timeout: int
    # Those of a live node on the bridge network.
    pod_cidrs: list[str]
    is_live: bool
    leaves_bridge: bool
    needs_peers: bool
    # Those, or what stands for them in check mode until the Node has some.
    predicted_cidrs: list[str]


@dataclass(frozen=True)
class NodePlan:
    """What the roles' tasks, the checks across hosts and the reports read. It holds no secret."""

    name: str
    ips: list[str]
    interface: str
    links: list[str]
    version: str
    resolv_conf: str
    # Where each detected value came from.
    sources: dict[str, str]
    machine_id: str
    control_plane: bool
    is_member: bool
    is_foreign: bool
    is_broken: bool
    is_rebuilt: bool
    has_expired: bool
    lost_its_state: bool
    lost_its_node: bool
    ca_hashes: list[str]
    as_adopted: bool
    # In an audit: those under which a foreign node could be adopted, and what is wrong with a control plane.
    variables: dict[str, Any] | None
    control_plane_findings: list[Finding]
    # In an audit too: whether it passes each check of the CIS benchmark.
    benchmark: dict[str, bool]
    upgrade: bool
    renew_certificates: bool
    # What is left of its enrolment.
    step: str | None
    has_token: bool
    # The parts of a control plane that change.
    reconfigure: list[str]
    endpoint_given: bool
    own_endpoint: str
    endpoint: str
    # The variables, and the digest of a control plane's settings, that must be the same on all nodes.
    shared: dict[str, Any]
    control_plane_settings: str | None
    node_object: WantedNode
    # The options of kubelet_envfile.
    envfile: dict[str, Any]
    cni: PodNetworkPlan
    bundle: Needs | None
    # What an operator should know, and no run changes.
    notices: list[str]
    # Of a control plane whose Secrets are encrypted, or are to be.
    keys: encryption.HostKeys | None
    around: surroundings.Surroundings

    @property
    def reads_nodes(self) -> bool:
        """Whether a unit of it follows the other Nodes."""
        return self.cni.mode == "bridge" or self.endpoint == endpoint.BALANCER

    @property
    def is_managed(self) -> bool:
        """Whether it has a Node that a run has set up."""
        return self.is_member and not (self.is_foreign or self.lost_its_node)


@dataclass(frozen=True)
class Planned:
    """A host whose problems leave no plan to make has none."""

    node: NodePlan | None
    problems: list[str]
    notes: list[str]


def summarise(node: Resolved, documents: KubeadmDocuments, flow: str | None) -> NodePlan:
    spec, settings, enrolment = node.spec, node.spec.settings, node.enrolment
    is_foreign, is_audit = adoption.is_foreign(node), flow == "audit"
    could_be_adopted = is_foreign and "running" in enrolment and not enrolment["lost_its_state"]
    return NodePlan(
        name=spec.name,
        ips=spec.ips,
        interface=spec.interface,
        links=links.attached(node),
        version=str(spec.version),
        resolv_conf=spec.resolv_conf,
        sources=node.sources,
        machine_id=node.host["machine_id"],
        control_plane=spec.control_plane,
        is_member=node.is_member,
        is_foreign=is_foreign,
        is_broken=node.is_broken,
        is_rebuilt=node.is_rebuilt,
        has_expired=node.has_expired,
        lost_its_state=enrolment["lost_its_state"],
        lost_its_node=node.lost_its_node,
        ca_hashes=enrolment["ca_hashes"] if enrolment.get("node") and node.is_member else [],
        as_adopted=adoption.is_as_adopted(node, documents),
        variables=adoption.variables(node) if is_audit and could_be_adopted else None,
        control_plane_findings=control_plane.audit_findings(node, documents) if is_audit else [],
        benchmark=_benchmark(node, documents) if is_audit and node.is_member else {},
        upgrade=upgrading.is_due(node, flow),
        renew_certificates=bool(upgrading.certificates_to_renew(node, flow)),
        step=membership.step(node),
        has_token=bool(enrolment.get("token_works")),
        reconfigure=[] if flow == "maintain" else membership.changed_parts(node, documents),
        endpoint_given=bool(endpoint.wanted(settings) or node.cluster.restored or spec.endpoint == endpoint.BALANCER),
        own_endpoint=host_port(spec.ips[0], settings.api_port),
        endpoint=spec.endpoint,
        shared=shared.values(spec),
        control_plane_settings=digest(documents.parts)[:16] if spec.control_plane else None,
        node_object=_node_object(node, documents),
        envfile=envfile_options(node, documents),
        cni=pod_network_plan(node),
        bundle=_bundle_needs(node, documents) if settings.bundle_path else None,
        notices=releases.notices(spec, date.today()),
        keys=encryption.of_host(node, documents),
        around=surroundings.of(node, documents.labels),
    )


def _benchmark(node: Resolved, documents: KubeadmDocuments) -> dict[str, bool]:
    """A file that cannot be read is a finding of its own."""
    with contextlib.suppress(KubeError):
        return benchmark.results(node, documents)
    return {}


def _node_object(node: Resolved, documents: KubeadmDocuments) -> WantedNode:
    spec, serving = node.spec, None
    if spec.settings.kubelet_serving_csr and kubelet.config(documents).get("serverTLSBootstrap"):
        has_names = {f"IP:{ip}" for ip in spec.ips} <= set(node.enrolment.get("serving_names", ()))
        serving = Allowed(spec.serving_names, is_awaited=not has_names)
    return WantedNode(
        name=spec.name,
        labels=documents.labels,
        kubelet_labels=kubelet.kubelet_labels(documents),
        taints=[taint.as_api() for taint in documents.taints if taint.key not in _STARTUP_TAINTS],
        runtime_handlers=sorted(spec.settings.containerd_runtimes),
        config=kubelet.verifiable(documents),
        serving=serving,
    )


def pod_network_plan(node: Resolved) -> PodNetworkPlan:
    settings = node.spec.settings
    cidrs = pod_network.pod_cidrs(node) if settings.cni == "bridge" else []
    earlier = node.enrolment.get("conflist_cidrs") if node.is_rebuilt else None
    return PodNetworkPlan(
        mode=settings.cni,
        mtu=settings.cni_mtu,
        multicall_binary=settings.cni_multicall_binary,
        on_shadow="move" if settings.cni_move_conflicts else "fail",
        timeout=settings.ready_timeout,
        pod_cidrs=cidrs,
        predicted_cidrs=(cidrs or earlier or [UNKNOWN]) if settings.cni == "bridge" else [],
        is_live=pod_network.is_live(node),
        leaves_bridge=pod_network.leaves_bridge(node),
        needs_peers=pod_network.needs_peers(node),
    )


def _bundle_needs(node: Resolved, documents: KubeadmDocuments) -> Needs:
    config = containerd_config(node, documents, node.containerd_files, Findings())
    settings, installed = node.spec.settings, node.enrolment["installed"]
    kept = [name for name in releases.PROGRAMS if installed.get(name) and f"{name}_version" not in settings.given]
    return needs.of(documents, config, node.known.configuration, kept)
