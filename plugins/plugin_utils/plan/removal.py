"""Decides how the named hosts leave the cluster, and refuses what would break the rest of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils.kubeadm.enrolment import INIT, JOIN_CONTROL_PLANE
from ..findings import Findings
from ..settings import parsers
from .cluster import Cluster, Enrolment


@dataclass(frozen=True)
class Target:
    """A host to remove. `hints` are the names and addresses that the inventory has for it."""

    host: str
    control_plane: bool
    enrolment: Enrolment | None
    hints: Sequence[str]


def node_of(hints: Sequence[str], nodes: Mapping[str, Mapping[str, Any]]) -> str | None:
    """Find the Node of a host that cannot say: by name, else by address."""
    by_address = (name for name, node in nodes.items() if set(node["ips"]) & set(hints))
    return next((hint for hint in hints if hint in nodes), None) or next(by_address, None)


def plan(
    targets: Sequence[Target], others: Sequence[str], staying: Cluster, findings: Findings
) -> list[dict[str, Any]]:
    """`staying` is the cluster as the hosts that stay see it. With no `others` and no kubeconfig, all of it goes."""
    if others and not staying.has_admin:
        findings.problem(
            f"No control plane that stays can be reached to take the hosts out of the cluster, and "
            f"{', '.join(others[:5])} would be left behind. Bring one back, or name every host to end the cluster."
        )
    nodes = staying.live.get("nodes", {})
    steps, in_cluster = [], bool(others) or staying.has_admin
    for target in sorted(targets, key=lambda target: (target.control_plane, target.enrolment is not None)):
        known = target.enrolment and ((target.enrolment["record"] or {}).get("name") or target.enrolment.get("name"))
        name = known or node_of(target.hints, nodes)
        node = nodes.get(name or "", {})
        if not target.enrolment and node.get("ready"):
            findings.problem(f"{target.host} cannot be reached, and yet its Node {name} is Ready. Is it really dead?")
        elif node.get("ready") and not _owns(target, node, bool(known), staying):
            findings.problem(
                f"{target.host} is not a node of this cluster, and yet the Node {name} is Ready. If that was this "
                "host a moment ago, run again in a minute. If it is another machine, set kube_node_name."
            )
        # The groups may have changed since it joined.
        joined_by = ((target.enrolment or {}).get("record") or {}).get("action")
        control_plane = target.control_plane or node.get("control_plane") or joined_by in (INIT, JOIN_CONTROL_PLANE)
        if control_plane and staying.has_admin:
            _check_control_plane(target, node, staying, findings)
        steps.append(
            {
                "host": target.host,
                "name": name or target.hints[0],
                "in_cluster": in_cluster,
                "leaves_etcd": in_cluster and control_plane,
                "reachable": target.enrolment is not None,
                "is_running": bool(node.get("ready")) and bool(known),
            }
        )
    return steps


def _owns(target: Target, node: Mapping[str, Any], has_joined: bool, staying: Cluster) -> bool:
    """A host that was just reinstalled knows nothing of its Node, but still has its address."""
    trusted = set((target.enrolment or {}).get("ca_hashes", ()))
    is_member = has_joined and (not trusted or trusted & set(staying.live["ca_hashes"]))
    return bool(is_member or set(node["ips"]) & set(target.hints))


def _check_control_plane(target: Target, node: Mapping[str, Any], staying: Cluster, findings: Findings) -> None:
    if not staying.api_host:
        findings.problem(f"{target.host} is a control plane, and only another one can take it out of etcd.")
    elif parsers.endpoint(staying.live["server"])[0] in node.get("ips", ()):
        findings.problem(f"{target.host} has the cluster's endpoint, {staying.live['server']}, so the rest needs it.")
