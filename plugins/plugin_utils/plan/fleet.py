"""Checks the planned nodes against each other."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ...module_utils.errors import some_of
from ...module_utils.kubeadm.enrolment import JOIN, JOIN_CONTROL_PLANE
from . import links
from .cluster import CONTROL_PLANES, WORKERS, Cluster

Nodes = Mapping[str, Mapping[str, Any]]

KUBESPRAY_GROUPS = {"kube_node": WORKERS, "kube-node": WORKERS, "kube-master": CONTROL_PLANES}


def _grouped(nodes: Nodes, values: Callable[[Mapping[str, Any]], Sequence[str]]) -> dict[str, list[str]]:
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
        ("the node name", lambda node: [node["name"]], "Set kube_node_name, or change a host name."),
        (
            "the machine id",
            lambda node: [node["machine_id"]],
            "Empty /etc/machine-id on the clones, and reboot.",
        ),
        ("the address", lambda node: node["ips"], "Each node needs its own."),
    ):
        for value, hosts in _grouped(nodes, values).items():
            if len(hosts) > 1 and value not in ("0.0.0.0", "::"):
                yield f"{some_of(hosts)} have {what} {value}. {remedy}"
    yield from _disagreements(nodes)
    if not cluster.ca_hashes:
        yield from _two_clusters(nodes)
    if not enrols:
        return
    yield from by_text(links.across(nodes))
    owners = {node["machine_id"]: name for name, node in cluster.live.get("nodes", {}).items() if node["machine_id"]}
    for host, node in nodes.items():
        if not node["is_member"] and owners.get(node["machine_id"], node["name"]) != node["name"]:
            yield f"{host} has the machine id of the Node {owners[node['machine_id']]}. Is it a clone, or renamed?"
    if len(_grouped(nodes, lambda node: [node["control_plane_settings"]])) > 1:
        yield (
            "The control planes differ in their ClusterConfiguration or KubeProxyConfiguration, of which kubeadm "
            "keeps one for each cluster. Give them the same variables and patches."
        )
    first = nodes.get(cluster.init_host or "")
    if first and not first["endpoint_given"] and len(groups.get(CONTROL_PLANES, ())) > 1:
        yield "Several control planes need one address for all: set kube_api_vip or kube_api_endpoint."


def _two_clusters(nodes: Nodes) -> Iterator[str]:
    """With no control plane in reach, the nodes have only each other to go by."""
    members = [host for host, node in nodes.items() if node["ca_hashes"]]
    if others := [host for host in members if not set(nodes[host]["ca_hashes"]) & set(nodes[members[0]]["ca_hashes"])]:
        yield f"{members[0]} is a node of another cluster than {some_of(others)}. Correct the inventory."


def _disagreements(nodes: Nodes) -> Iterator[str]:
    by_variable: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for host, node in nodes.items():
        for variable, value in node["shared"].items():
            by_variable[variable][json.dumps(value)].append(host)
    for variable, variants in by_variable.items():
        if len(variants) > 1:
            found = "; ".join(f"{value} on {some_of(hosts)}" for value, hosts in variants.items())
            yield f"{variable} must be the same on all nodes, and is {found}."


def warnings(nodes: Nodes) -> Iterator[str]:
    for host, node in nodes.items():
        if node["step"] == JOIN_CONTROL_PLANE and not node["endpoint_given"]:
            yield f"{host} joins through {node['endpoint']}. If that is one host, the cluster depends on it."


def by_text(by_host: Mapping[str, Sequence[str]]) -> list[str]:
    """Tell once what several hosts have in common."""
    hosts_of = defaultdict(list)
    for host, texts in by_host.items():
        for text in texts:
            hosts_of[text].append(host)
    return [f"{some_of(hosts)}: {text}" for text, hosts in hosts_of.items()]


def agenda(nodes: Nodes, has_turns: bool) -> dict[str, Any]:
    """Which cluster-wide steps the run needs, and which control planes go one at a time.

    A broken one gets its settings earlier, in its turn.
    """
    joining = [host for host, node in nodes.items() if node["step"] in (JOIN, JOIN_CONTROL_PLANE)]
    return {
        "uses_bundle": any(node["bundle"] for node in nodes.values()),
        "joins": bool(joining),
        "needs_token": any(not nodes[host]["has_token"] for host in joining),
        "reconfigure": [
            host for host, node in nodes.items() if node["reconfigure"] and not (has_turns and node["is_broken"])
        ],
        "new_control_planes": [host for host in joining if nodes[host]["control_plane"]],
    }
