"""What a bundle must hold for an inventory, from its variables alone."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...module_utils.binaries.install import Artifact
from ...module_utils.findings import Findings
from ...module_utils.host.packages import package_of
from ...module_utils.names import family_of
from ..plan import subnets
from ..plan.cluster import CONTROL_PLANES, WORKERS
from ..plan.containerd import uses_systemd_cgroup
from ..render import containerd, host
from ..render.artifacts import artifacts
from ..render.kubeadm_documents import KubeadmDocuments
from ..settings.variables import DEFAULT_VERSION, Settings
from ..spec import NodeSpec
from . import needs
from .kubeadm_images import Configuration
from .needs import Needs

# These decide nothing about a bundle, and often come from facts or secrets that its builder does not have.
UNUSED_VARIABLES = (
    "kube_api_endpoint",
    "kube_api_kubeconfig",
    "kube_join_ca_hash",
    "kube_join_token",
    "kube_node_interface",
    "kube_node_ips",
    "kube_node_name",
    "kube_node_provider_id",
)
_STAND_IN_ADDRESSES = {4: "198.51.100.1", 6: "2001:db8::1"}


class Host(NamedTuple):
    spec: NodeSpec
    needs: Needs


class ProgramKey(NamedTuple):
    name: str
    version: str
    architecture: str
    file: str


@dataclass
class Order:
    """Each item comes with the first host that needs it, whose URLs, registries and proxy fetch it."""

    programs: dict[ProgramKey, tuple[Artifact, NodeSpec]] = field(default_factory=dict)
    clusters: list[tuple[Configuration, NodeSpec]] = field(default_factory=list)
    # Those that kubeadm does not list, by name and architecture.
    images: dict[tuple[str, str], NodeSpec] = field(default_factory=dict)
    architectures: list[str] = field(default_factory=list)
    extra_images: list[str] = field(default_factory=list)
    packages: dict[str, list[str]] = field(default_factory=dict)


def imagined(settings: Settings, groups: Collection[str], findings: Findings) -> Host:
    """A blank host with these variables, and stand-ins for what a probe would tell."""
    pods, services = subnets.decide(settings, {}, findings)
    spec = NodeSpec(
        settings=settings,
        name="bundle",
        control_plane=CONTROL_PLANES in groups,
        worker=WORKERS in groups,
        version=settings.version or DEFAULT_VERSION,
        ips=[_STAND_IN_ADDRESSES[family_of(subnet)] for subnet in services],
        pod_subnets=pods,
        service_subnets=services,
        endpoint=f"bundle.invalid:{settings.api_port}",
    )
    stream = KubeadmDocuments(spec, findings)
    config = containerd.Recipe(settings, stream.sandbox_image, uses_systemd_cgroup(stream)).build({}, findings).document
    return Host(spec, needs.of(stream, config, {}))


def union(hosts: Sequence[Host]) -> Order:
    order = Order(architectures=sorted({name for spec, _ in hosts for name in spec.settings.bundle_architectures}))
    for spec, wanted in hosts:
        for architecture in spec.settings.bundle_architectures:
            for artifact in artifacts(spec.settings, spec.version, architecture):
                key = ProgramKey(artifact.name, artifact.version, architecture, artifact.file_name)
                if key not in order.programs or (artifact.sha256 and not order.programs[key][0].sha256):
                    order.programs[key] = (artifact, spec)
            for name in (wanted.sandbox_image, *wanted.extra_images):
                order.images.setdefault((name, architecture), spec)
    for spec, wanted in [item for item in hosts if item.spec.control_plane] or hosts:
        if all(wanted.own != known for known, _ in order.clusters):
            order.clusters.append((wanted.own, spec))
    order.clusters.sort(key=lambda item: sorted(item[0].items()))
    order.extra_images = sorted(set.intersection(*(set(wanted.extra_images) for _, wanted in hosts)))
    programs = {"ip", "python3", *(name for spec, _ in hosts for name in host.programs(spec))}
    named = {"ca-certificates", *(name for spec, _ in hosts for name in spec.settings.host_packages)}
    order.packages = {tool: sorted(named | {package_of(name, tool) for name in programs}) for tool in ("apt", "dnf")}
    return order
