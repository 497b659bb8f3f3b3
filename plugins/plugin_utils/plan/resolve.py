"""Resolves settings and one probe of the host into its NodeSpec."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...module_utils import names
from ...module_utils.findings import Findings
from ...module_utils.kubeadm.enrolment import INIT, JOIN
from ...module_utils.model.observed import Address, Enrolment, HostFacts, Observed
from ...module_utils.names import family_of
from ...module_utils.versions import Version
from ..documents.values import lookup
from ..settings.structures import ARCHITECTURES
from ..settings.variables import Settings
from ..spec import NodeSpec
from . import addresses, endpoint, machine, protections, releases, resolver, subnets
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
    def is_rebuilt(self) -> bool:
        """Whether this is a control plane whose files are set aside, so that it can enrol anew."""
        return bool(self.enrolment["rebuild"] and not self.enrolment["record"])

    @property
    def has_expired(self) -> bool:
        """Whether a certificate has ended that no turn replaces."""
        is_kubelets = "expired" in self.enrolment and not self.spec.issued
        return self.is_member and bool(is_kubelets or self.host["static_pods"].get("expired"))

    @property
    def former_endpoint(self) -> str | None:
        """While the cluster moves to another."""
        return endpoint.in_use(self.known, self.spec.settings) if self.cluster.moving_to else None

    @property
    def containerd_files(self) -> dict[str, str]:
        """The host's config.toml and its saved original, where they exist."""
        return {path: text for path, text in self.host["containerd_files"].items() if text is not None}

    @property
    def installed_version(self) -> Version | None:
        return installed_version(self.enrolment)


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
        settings=releases.completed(settings, version, releases.present(enrolment)),
        name=name,
        control_plane=CONTROL_PLANES in groups,
        worker=WORKERS in groups,
        version=version,
        ips=[address["ip"] for address in chosen],
        pod_subnets=pods,
        service_subnets=services,
        endpoint=endpoint.of_node(settings, known, cluster, CONTROL_PLANES in groups, findings),
        first=first,
        dns_domain=lookup(known.configuration, "networking", "dnsDomain"),
        allocates_pod_cidrs=not known.configuration or bool(lookup(known.configuration, "networking", "podSubnet")),
        architecture=ARCHITECTURES.get(host["machine"], "amd64"),
        interface=chosen[0]["interface"],
        networks=[addresses.network_of(address) for address in chosen],
        resolv_conf=resolv_conf,
        kernel_ra_interfaces=host["kernel_ra_interfaces"],
        standing=protections.standing(cluster, known, host["static_pods"]),
    )
    return Resolved(spec, host, enrolment, cluster, known, sources, host_name)
