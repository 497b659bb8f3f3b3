"""Resolves settings and one probe of the host into its NodeSpec."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...module_utils import names
from ...module_utils.findings import Findings
from ...module_utils.kubeadm.enrolment import INIT, JOIN
from ...module_utils.model.observed import Address, Enrolment, HostFacts, Observed
from ...module_utils.names import family_of
from ...module_utils.system.network import host_port
from ...module_utils.unknown import UNKNOWN
from ...module_utils.versions import Version
from ..documents.values import lookup
from ..settings import parsers
from ..settings.structures import ARCHITECTURES
from ..settings.variables import Settings
from ..spec import NodeSpec
from . import addresses, machine, resolver, subnets
from .cluster import CONTROL_PLANES, WORKERS, Cluster, ClusterView, is_member, known_to
from .version import installed_version, wanted_version


@dataclass(frozen=True)
class Resolved:
    """A NodeSpec with what it was made from. `sources` tells where each detected value came from."""

    spec: NodeSpec
    host: HostFacts
    enrolment: Enrolment
    cluster: Cluster
    known: ClusterView
    sources: dict[str, str]
    inventory_name: str

    @property
    def is_member(self) -> bool:
        return is_member(self.enrolment)

    @property
    def lost_its_node(self) -> bool:
        """The cluster answered, and has no such Node."""
        return self.is_member and self.enrolment.get("node", True) is None

    @property
    def is_broken(self) -> bool:
        """Whether this is a control plane that does not serve the API."""
        return (
            self.is_member
            and self.spec.control_plane
            and (self.cluster.is_down or self.enrolment.get("api_is_down", False))
        )

    @property
    def containerd_files(self) -> dict[str, str]:
        """The host's config.toml and its saved original, where they exist."""
        return {path: text for path, text in self.host["containerd_files"].items() if text is not None}

    @property
    def installed_version(self) -> Version | None:
        return installed_version(self.enrolment)


def given_endpoint(settings: Settings) -> str | None:
    if settings.api_endpoint:
        host, port = settings.api_endpoint
        return host_port(host, port or settings.api_port)
    return host_port(settings.api_vip, settings.api_port) if settings.api_vip else None


def resolve(
    host_name: str,
    groups: Sequence[str],
    settings: Settings,
    observed: Observed,
    cluster: Cluster,
    findings: Findings,
) -> Resolved:
    """What cannot be resolved is a problem, and gets a stand-in so that the other checks still run."""
    host, enrolment = observed.host, observed.enrolment
    known, record = known_to(cluster, enrolment, findings), enrolment["record"] or {}
    pods, services = subnets.decide(settings, known.configuration, findings)
    sources: dict[str, str] = {}

    in_use = live["ips"] if (live := enrolment.get("node")) and is_member(enrolment) else None
    chosen = []
    for family in map(family_of, services):
        address = Address(ip="0.0.0.0" if family == 4 else "::", prefix=32, interface="", mtu=0, stable=False)
        with findings.about():
            recorded = in_use or [record.get("address", "")]
            address, sources[f"ipv{family}"] = addresses.choose(settings, family, host["addresses"], recorded)
        chosen.append(address)

    # A worker whose join failed may take another name, as its old one may be the cause.
    joined_as = machine.joined_as(enrolment) if is_member(enrolment) or record.get("action") != JOIN else None
    name = settings.node_name or joined_as or host["hostname"].strip().lower()
    sources["name"] = "kube_node_name" if settings.node_name else "its Node" if joined_as else "the host name"
    with findings.about("The host name cannot be the node's name; set kube_node_name"):
        names.node_name(name)
    if name.partition(".")[0] == "localhost":
        findings.problem(f"The host name is {name}. Give the host a name of its own, or set kube_node_name.")
    if host["machine"] not in ARCHITECTURES:
        findings.problem(f"This host is {host['machine']}. Only {' and '.join(ARCHITECTURES)} are supported.")

    first = record["action"] == INIT if record else cluster.init_host == host_name
    resolv_conf = "/etc/resolv.conf"
    with findings.about("kube_resolv_conf"):
        resolv_conf = resolver.choose(settings, host, first)
    version, sources["version"] = wanted_version(settings, enrolment, known)
    spec = NodeSpec(
        settings=settings,
        name=name,
        control_plane=CONTROL_PLANES in groups,
        worker=WORKERS in groups,
        version=version,
        ips=[address["ip"] for address in chosen],
        pod_subnets=pods,
        service_subnets=services,
        endpoint=_endpoint(settings, known, cluster, CONTROL_PLANES in groups, findings),
        first=first,
        dns_domain=lookup(known.configuration, "networking", "dnsDomain"),
        allocates_pod_cidrs=not known.configuration or bool(lookup(known.configuration, "networking", "podSubnet")),
        architecture=ARCHITECTURES.get(host["machine"], "amd64"),
        interface=chosen[0]["interface"],
        networks=[addresses.network_of(address) for address in chosen],
        resolv_conf=resolv_conf,
        kernel_ra_interfaces=host["kernel_ra_interfaces"],
    )
    return Resolved(spec, host, enrolment, cluster, known, sources, host_name)


def _endpoint(settings: Settings, known: ClusterView, cluster: Cluster, control_plane: bool, findings: Findings) -> str:
    given, in_use = given_endpoint(settings), known.configuration.get("controlPlaneEndpoint")
    if in_use:
        host, port = parsers.endpoint(in_use)
        in_use = host_port(host, port or settings.api_port)
    # A worker may reach the same cluster by another name.
    if control_plane and given and in_use and given != in_use:
        findings.problem(
            f"kube_api_endpoint or kube_api_vip: {given} is not the cluster's {in_use}. The endpoint of a live "
            "cluster cannot change, because every node's kubeconfig holds it."
        )
    return given or in_use or known.server or cluster.first_endpoint or f"{UNKNOWN}:{settings.api_port}"
