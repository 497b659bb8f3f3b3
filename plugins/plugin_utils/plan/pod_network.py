"""Decides when a node's pod network changes, and refuses a node that its peers could not reach."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils.cluster import node_readers
from .endpoint import BALANCER
from .resolve import Resolved

OTHER_WAYS = "If something else routes between the nodes' pods, set kube_trial_skip: peers, or kube_cni: external."


def pod_cidrs(node: Resolved) -> list[str]:
    """Those of a live node. While the API is away, its conflist has them."""
    if not node.is_member or node.lost_its_node:
        return []
    live = node.enrolment.get("node")
    return list((live and live["pod_cidrs"]) or node.enrolment.get("conflist_cidrs") or ())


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
    if node.spec.endpoint == BALANCER and node.enrolment.get("may_list_nodes") is False and not can_grant:
        yield f"The local balancer follows the Nodes, which nodes may not list. Run {node_readers.BY_HAND}."
    elif needs_peers(node) and node.enrolment.get("may_list_nodes") is False and not can_grant:
        yield (
            "Nodes of this cluster may not list each other, and so cannot route to each other's pods. Give "
            f"kube_api_kubeconfig, or have an administrator run {node_readers.BY_HAND}. {OTHER_WAYS}"
        )
