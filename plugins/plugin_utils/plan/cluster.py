"""Decides, from every host's probe, whether a cluster exists and who speaks for it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from ...module_utils.errors import KubeError
from ...module_utils.findings import Findings
from ...module_utils.kubeadm.enrolment import DONE, INIT, STARTED
from ...module_utils.model.observed import Enrolment, LiveCluster
from ...module_utils.system.network import host_port
from ...module_utils.versions import Version, reported_version
from ..documents import yaml_text
from ..render.kubeadm import CLUSTER, Document, of_kind
from . import machine

CONTROL_PLANES, WORKERS = "kube_control_plane", "kube_workers"
_WITNESSES = 3


@dataclass
class Cluster:
    """What a run knows about the cluster."""

    exists: bool = False
    # The host that runs `kubeadm init`, if there is no cluster yet.
    init_host: str | None = None
    # The control plane whose admin.conf serves the cluster-wide steps.
    api_host: str | None = None
    # Whether kube_api_kubeconfig serves them instead.
    uses_kubeconfig: bool = False
    # The context of that file that is this cluster's.
    api_context: str = ""
    # Why no new node can join, unless it brings a token that works.
    obstacle: str | None = None
    live: LiveCluster = field(default_factory=LiveCluster)
    # The digests of the settings that api_host runs with, if this collection set it up.
    parts: dict[str, str] | None = None
    # The default endpoint of a cluster that is about to be made.
    first_endpoint: str | None = None
    # Whether no API server answers. api_host is then a control plane in the run, which may serve once it is repaired.
    is_down: bool = False
    # The hashes of the control planes' CA, which they have even while the cluster is down.
    ca_hashes: list[str] = field(default_factory=list)
    # Where api_host's own API server listens.
    api_address: str | None = None
    # The cluster as its backup has it, in a restore.
    restored: LiveCluster | None = None
    # The endpoint that the control planes' variables ask for, if the live cluster has another.
    moving_to: str | None = None

    @property
    def has_admin(self) -> bool:
        return self.uses_kubeconfig or self.api_host is not None


@dataclass
class Survey:
    """The Nodes of the cluster are kept apart from this, as most tasks need none of them."""

    cluster: Cluster
    # Those that are no host's own.
    problems: list[str]
    # Whether the API is down, and a control plane of the run has certificates that have expired.
    is_asleep: bool = False


def is_member(enrolment: Enrolment) -> bool:
    record = enrolment["record"]
    return record["phase"] == DONE if record else bool(enrolment["traces"])


def outsiders(groups: Mapping[str, Sequence[str]], in_play: Sequence[str], may_initialise: bool) -> list[str]:
    """The hosts outside the run to ask. Before an init, a few workers tell whether a cluster has lost its head."""
    present = set(in_play)
    workers = (host for host in groups.get(WORKERS, ()) if host not in present)
    control_planes = [host for host in groups.get(CONTROL_PLANES, ()) if host not in present]
    witnesses = list(islice(workers, _WITNESSES)) if may_initialise else []
    return list(dict.fromkeys(map(str, [*control_planes, *witnesses])))


def survey(
    control_planes: Sequence[str],
    in_play: Sequence[str],
    enrolments: Mapping[str, Enrolment],
    through_kubeconfig: LiveCluster | None,
) -> Cluster:
    """A control plane that is not in `enrolments` could not be reached."""
    cluster = _found(control_planes, in_play, enrolments, through_kubeconfig)
    members = _members(control_planes, enrolments)
    cluster.ca_hashes = cluster.live.get("ca_hashes") or [
        pin for host in members for pin in enrolments[host]["ca_hashes"]
    ]
    repairable = [host for host in members if host in in_play and "admin_error" in enrolments[host]]
    if repairable and not cluster.has_admin:
        cluster.api_host, cluster.is_down = repairable[0], True
    if cluster.api_host and (record := enrolments[cluster.api_host]["record"]):
        cluster.api_address = host_port(record["address"], record["port"])
    return cluster


def _members(hosts: Sequence[str], enrolments: Mapping[str, Enrolment]) -> list[str]:
    return [host for host in hosts if host in enrolments and is_member(enrolments[host])]


def rivals(control_planes: Sequence[str], enrolments: Mapping[str, Enrolment]) -> Iterator[str]:
    members = _members(control_planes, enrolments)
    for host in members[1:]:
        if machine.of_other_cluster(enrolments[host], enrolments[members[0]]["ca_hashes"]):
            yield (
                f"{members[0]} and {host} are control planes of two clusters: their CAs differ. They are "
                f"{machine.whose(enrolments[members[0]])} and {machine.whose(enrolments[host])}. Correct the inventory."
            )


def _found(
    control_planes: Sequence[str],
    in_play: Sequence[str],
    enrolments: Mapping[str, Enrolment],
    through_kubeconfig: LiveCluster | None,
) -> Cluster:
    administering = [host for host in control_planes if "administered" in enrolments.get(host, ())]
    healthy = min(administering, key=lambda host: enrolments[host].get("api_is_down", False), default=None)
    if live := through_kubeconfig or (enrolments[healthy]["administered"] if healthy else None):
        record = enrolments[healthy]["record"] if healthy else None
        parts = record.get("parts") if record else None
        return Cluster(True, None, healthy, bool(through_kubeconfig), live.get("context", ""), live=live, parts=parts)

    silent = [host for host in control_planes if host not in enrolments]
    members = [host for host, found in enrolments.items() if is_member(found)]
    half_made = [host for host in control_planes if _is_half_initialised(enrolments.get(host))]
    joining = [host for host, found in enrolments.items() if found["record"] and host not in half_made]
    if len(half_made) == 1 and half_made[0] in in_play and not members:
        return Cluster(init_host=half_made[0], api_host=half_made[0])
    if members or half_made or joining:
        causes = [f"{host} cannot be reached" for host in silent]
        causes += [f"{host} has not finished `kubeadm init`" for host in half_made]
        answering = [host for host in control_planes if host in enrolments]
        causes += [f"{host}: {error}" for host in answering if (error := enrolments[host].get("admin_error"))]
        known = (members or half_made or joining)[0]
        return _closed(f"{known} belongs to a cluster, but no control plane of it answers", causes)
    if silent:
        return _closed(f"{', '.join(silent)} cannot be reached, and may hold a cluster", [])
    if any(found.get("endpoint_answers") or found.get("token_works") for found in enrolments.values()):
        return _closed("An API server answers at the endpoint, but none of the inventory's control planes is it", [])
    first = next((host for host in control_planes if host in in_play), None)
    if not first:
        return Cluster(
            obstacle=f"There is no cluster to join: no host of {CONTROL_PLANES} has one or is in this run. {_WAYS_IN}"
        )
    return Cluster(init_host=first, api_host=first)


_WAYS_IN = "To join without a control plane's help, give kube_api_endpoint, kube_join_token and kube_join_ca_hash."


def _closed(reason: str, causes: Sequence[str]) -> Cluster:
    detail = f" ({'; '.join(causes)})" if causes else ""
    obstacle = f"{reason}{detail}. A second cluster is never initialised: bring a control plane back. {_WAYS_IN}"
    return Cluster(exists=True, obstacle=obstacle)


def _is_half_initialised(enrolment: Enrolment | None) -> bool:
    record = enrolment["record"] if enrolment else None
    return bool(record and record["phase"] == STARTED and record["action"] == INIT)


@dataclass(frozen=True)
class ClusterView:
    """What one host can tell about an existing cluster; all is empty if there is none."""

    configuration: Document
    version: Version | None
    server: str | None
    ca_hashes: tuple[str, ...]
    # That of cluster-info, which a cluster has even if its configuration names none.
    published_endpoint: str | None = None


def known_to(cluster: Cluster, enrolment: Enrolment, findings: Findings) -> ClusterView:
    """Ask the cluster's administrator, else the host's own credential, else what the host last applied."""
    live: LiveCluster = (cluster.restored if cluster.init_host else cluster.live or enrolment.get("cluster")) or {}
    text = live.get("configuration") or (enrolment["stored_configuration"] if is_member(enrolment) else "")
    configuration: Document = {}
    with findings.about("The cluster's kubeadm-config"):
        configuration = of_kind([item for item in yaml_text.load_all(text) if isinstance(item, dict)], CLUSTER)
    try:
        version = reported_version(live["version"])
    except (KeyError, KubeError):
        version = None
    server = live.get("server", "").removeprefix("https://") or None
    return ClusterView(configuration, version, server, tuple(live.get("ca_hashes", ())), live.get("published_endpoint"))
