"""Decides by which endpoint a node reaches the API, and checks a move of a live cluster to another."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ...module_utils.balancer import servers
from ...module_utils.errors import some_of
from ...module_utils.findings import Findings
from ...module_utils.system.network import host_port
from ...module_utils.unknown import UNKNOWN
from ..settings import parsers
from ..settings.variables import Settings
from .cluster import Cluster, ClusterView

BALANCER = servers.ENDPOINT
_VARIABLES = "kube_api_endpoint, kube_api_vip or kube_api_local_balancer"
_MOVES = "Only the playbook baremetal.kube.bootstrap moves it, with all hosts and a healthy control plane"


def given(settings: Settings) -> str | None:
    """The one that works from outside the cluster too."""
    if settings.api_endpoint:
        host, port = settings.api_endpoint
        return host_port(host, port or settings.api_port)
    return host_port(settings.api_vip, settings.api_port) if settings.api_vip else None


def wanted(settings: Settings) -> str | None:
    return BALANCER if settings.api_local_balancer else given(settings)


def in_use(known: ClusterView, settings: Settings) -> str | None:
    if not (text := known.configuration.get("controlPlaneEndpoint") or known.published_endpoint):
        return None
    host, port = parsers.endpoint(text)
    return host_port(host, port or settings.api_port)


def host_of(endpoint: str) -> str:
    return endpoint.rpartition(":")[0].strip("[]")


def of_node(settings: Settings, known: ClusterView, cluster: Cluster, control_plane: bool, findings: Findings) -> str:
    own, target = wanted(settings), cluster.moving_to or in_use(known, settings)
    if control_plane and own and target and own != target:
        remedy = "Restore with that, and move afterwards" if cluster.restored else _MOVES
        findings.problem(f"{_VARIABLES}: {own} is not the cluster's {target}. {remedy}.")
    elif settings.api_local_balancer and target not in (None, BALANCER):
        findings.problem(f"kube_api_local_balancer: the cluster's endpoint is {target}. {_MOVES}.")
    # A worker may reach the same cluster by another name.
    if target == BALANCER:
        return target
    return own or target or known.server or cluster.first_endpoint or f"{UNKNOWN}:{settings.api_port}"


def move_problems(
    cluster: Cluster, flow: str | None, planned: Collection[str], hosts: Collection[str]
) -> Iterator[str]:
    """The old endpoint may end with the move, so no node may stay behind."""
    if cluster.moving_to and flow != "audit" and (absent := [host for host in hosts if host not in planned]):
        yield (
            f"The API's endpoint is to move to {cluster.moving_to}, which takes every host, and this run lacks "
            f"{some_of(absent)}. Run it without --limit, and repair or reset hosts that are out of reach."
        )


def for_outside(kubeconfig: str | None, settings: Settings, cluster: Cluster) -> str | None:
    """The controller has no local balancer."""
    outside = given(settings) or cluster.api_address or cluster.first_endpoint
    return kubeconfig and kubeconfig.replace(f"https://{BALANCER}", f"https://{outside}")
