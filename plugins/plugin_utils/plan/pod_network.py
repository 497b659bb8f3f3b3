"""Decides when a node's pod network changes, and refuses a node that its peers could not reach."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils.cluster import node_readers
from ...module_utils.errors import some_of
from .cluster import Cluster
from .resolve import Resolved

_OTHER_WAYS = "If something else routes between the nodes' pods, set kube_trial_skip: peers, or kube_cni: external."


def pod_cidrs(node: Resolved) -> list[str]:
    """Those of a live node. While the API is away, its conflist has them."""
    if not node.is_member or node.lost_its_node:
        return []
    return list((node.enrolment.get("node") or {}).get("pod_cidrs") or node.enrolment.get("conflist_cidrs") or ())


def is_live(node: Resolved) -> bool:
    """Whether pods may be on the node's bridge, so that it changes in the node's turn."""
    return node.spec.settings.cni == "bridge" and bool(node.host["has_our_conflist"] and pod_cidrs(node))


def leaves_bridge(node: Resolved) -> bool:
    """Under kube_cni: external, the operator says when, by removing the conflist."""
    mode, has_conflist = node.spec.settings.cni, node.host["has_our_conflist"]
    if not node.is_member or mode == "bridge":
        return False
    return bool(mode == "cilium" if has_conflist else node.enrolment.get("keeps_routes"))


def needs_peers(node: Resolved) -> bool:
    settings = node.spec.settings
    return settings.cni == "bridge" and "peers" not in settings.trial_skip


def problems(node: Resolved) -> Iterator[str]:
    can_grant = node.cluster.live.get("shares_nodes") is False
    if needs_peers(node) and node.enrolment.get("may_list_nodes") is False and not can_grant:
        yield (
            "Nodes of this cluster may not list each other, and so cannot route to each other's pods. Give "
            f"kube_api_kubeconfig, or have an administrator run {node_readers.BY_HAND}. {_OTHER_WAYS}"
        )


def fleet_problems(nodes: Mapping[str, Mapping[str, Any]], cluster: Cluster) -> Iterator[str]:
    """The nodes in the run get their routes before a new one takes pods."""
    if not any(node["cni"]["needs_peers"] and not node["is_member"] for node in nodes.values()):
        return
    in_run = {node["name"] for node in nodes.values()}
    deaf = [
        name
        for name, node in cluster.live.get("nodes", {}).items()
        if node["ready"] and node["pod_cidrs"] and not node["follows_routes"] and name not in in_run
    ]
    if deaf:
        yield (
            f"{some_of(deaf)} would not learn the route to a new node's pods. Run the playbook "
            f"baremetal.kube.routes there once. {_OTHER_WAYS}"
        )
