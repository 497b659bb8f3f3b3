"""Checks the planned nodes against each other."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from ipaddress import ip_address

from ...module_utils import versions
from ...module_utils.errors import some_of
from ...module_utils.findings import by_text
from ...module_utils.kubeadm.enrolment import JOIN_CONTROL_PLANE
from ...module_utils.versions import parse_version
from . import links, pod_network
from .cluster import CONTROL_PLANES, WORKERS, Cluster
from .summary import NodePlan

Nodes = Mapping[str, NodePlan]

KUBESPRAY_GROUPS = {"kube_node": WORKERS, "kube-node": WORKERS, "kube-master": CONTROL_PLANES}


def _grouped(nodes: Nodes, values: Callable[[NodePlan], Sequence[str | None]]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for host, node in nodes.items():
        for value in filter(None, values(node)):
            groups[value].append(host)
    return groups


def problems(nodes: Nodes, cluster: Cluster, groups: Mapping[str, Sequence[str]], enrols: bool) -> Iterator[str]:
    for theirs, ours in KUBESPRAY_GROUPS.items():
        if set(groups.get(theirs, ())) - {*groups.get(ours, ()), *groups.get(CONTROL_PLANES, ())}:
            yield f"The group {theirs} is Kubespray's name, and has no effect here. Use {ours}."
    for what, values, remedy in (
        ("the node name", lambda node: [node.name], "Set kube_node_name, or change a host name."),
        (
            "the machine id",
            lambda node: [node.machine_id],
            "Empty /etc/machine-id on the clones, and reboot.",
        ),
        ("the address", lambda node: node.ips, "Each node needs its own."),
    ):
        for value, hosts in _grouped(nodes, values).items():
            if len(hosts) > 1 and value not in ("0.0.0.0", "::"):
                yield f"{some_of(hosts)} have {what} {value}. {remedy}"
    yield from _disagreements(nodes)
    if not cluster.ca_hashes:
        yield from _two_clusters(nodes)
    if not enrols:
        return
    yield from by_text(_unlinked(nodes))
    owners = {live["machine_id"]: name for name, live in cluster.live.get("nodes", {}).items() if live["machine_id"]}
    for host, node in nodes.items():
        if not node.is_member and owners.get(node.machine_id, node.name) != node.name:
            yield f"{host} has the machine id of the Node {owners[node.machine_id]}. Is it a clone, or renamed?"
    if len(_grouped(nodes, lambda node: [node.control_plane_settings])) > 1:
        yield (
            "The control planes differ in their ClusterConfiguration or KubeProxyConfiguration, of which kubeadm "
            "keeps one for each cluster. Give them the same variables and patches."
        )
    first = nodes.get(cluster.init_host or "")
    if first and not first.endpoint_given and len(groups.get(CONTROL_PLANES, ())) > 1:
        yield "Several control planes need one address for all: set kube_api_vip or kube_api_endpoint."


def _two_clusters(nodes: Nodes) -> Iterator[str]:
    """With no control plane in reach, the nodes have only each other to go by."""
    members = [host for host, node in nodes.items() if node.ca_hashes]
    if others := [host for host in members if not set(nodes[host].ca_hashes) & set(nodes[members[0]].ca_hashes)]:
        yield f"{members[0]} is a node of another cluster than {some_of(others)}. Correct the inventory."


def _disagreements(nodes: Nodes) -> Iterator[str]:
    by_variable: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for host, node in nodes.items():
        for variable, value in node.shared.items():
            by_variable[variable][json.dumps(value)].append(host)
    for variable, variants in by_variable.items():
        if len(variants) > 1:
            found = "; ".join(f"{value} on {some_of(hosts)}" for value, hosts in variants.items())
            yield f"{variable} must be the same on all nodes, and is {found}."


def warnings(nodes: Nodes) -> Iterator[str]:
    for host, node in nodes.items():
        if node.step == JOIN_CONTROL_PLANE and not node.endpoint_given:
            yield f"{host} joins through {node.endpoint}. If that is one host, the cluster depends on it."


def _unlinked(nodes: Nodes) -> dict[str, list[str]]:
    """Return, by host, the problem of each planned node that has no link to a new one."""
    bridged = {host: node for host, node in nodes.items() if node.cni.mode == "bridge" and node.interface}
    new = {
        node.name: [ip for ip in node.ips if not ip_address(ip).is_unspecified]
        for node in bridged.values()
        if not node.is_member
    }
    # Most hosts have the same links, and a node's own address is always on one of them.
    far = {own: links.out_of_reach(own, new) for own in {tuple(node.links) for node in bridged.values()}}
    return {
        host: [f"{links.ONE_NETWORK}, and this host has no link to {names}. {links.REMEDY}"]
        for host, node in bridged.items()
        if (names := far[tuple(node.links)])
    }


def unrouted(nodes: Nodes, cluster: Cluster) -> Iterator[str]:
    """The nodes in the run get their routes before a new one takes pods."""
    if not any(node.cni.needs_peers and not node.is_member for node in nodes.values()):
        return
    in_run = {node.name for node in nodes.values()}
    deaf = [
        name
        for name, live in cluster.live.get("nodes", {}).items()
        if live["ready"] and live["pod_cidrs"] and not live["follows_routes"] and name not in in_run
    ]
    if deaf:
        yield (
            f"{some_of(deaf)} would not learn the route to a new node's pods. Run the playbook "
            f"baremetal.kube.routes there once. {pod_network.OTHER_WAYS}"
        )


def upgrade_problems(nodes: Nodes, cluster: Cluster) -> Iterator[str]:
    if not cluster.api_host or cluster.is_down:
        yield f"An upgrade needs a healthy control plane that it can reach. {cluster.obstacle or ''}"
        return
    targets = {parse_version(node.version) for node in nodes.values() if node.control_plane}
    if len(targets) > 1:
        yield f"kube_version must be the same on all control planes, and is {', '.join(sorted(map(str, targets)))}."
        return
    kubelets = {
        name: parse_version(found["version"]) for name, found in cluster.live["nodes"].items() if found["version"]
    }
    in_run = {node.name for node in nodes.values()}
    outside = [kubelets[name] for name in kubelets.keys() - in_run if cluster.live["nodes"][name]["control_plane"]]
    oldest_api = min([*targets, *outside], default=None)
    for host, node in nodes.items():
        if oldest_api and not node.control_plane and parse_version(node.version).series > oldest_api.series:
            yield f"{host}: kube_version: {node.version} is newer than a control plane's {oldest_api}."
    for target in targets:
        if any(target.minor - version.minor > 1 for version in outside):
            yield f"A control plane outside this run would be two minor versions behind {target}. Upgrade it first."
        behind = [name for name, version in kubelets.items() if target.minor - version.minor > versions.KUBELET_SKEW]
        if behind:
            yield f"{', '.join(behind)} would be over {versions.KUBELET_SKEW} minor versions behind {target}."
