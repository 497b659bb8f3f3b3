"""Orders the live nodes that change: broken control planes, a canary, each control plane, then batches."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...module_utils.errors import KubeError, some_of
from ...module_utils.findings import Refused, by_text
from ...module_utils.rollout.evictions import Terms
from ..settings.variables import Settings
from .cluster import Cluster
from .drift import Drift
from .summary import NodePlan


@dataclass(frozen=True)
class Schedule:
    batches: list[list[str]]
    drains: list[Terms]
    # The name of the snapshot of etcd that comes first.
    snapshot: str | None
    # etcd may have no quorum, and so the cluster no API, until the last broken control plane is repaired.
    without_api: list[str]


def schedule(
    nodes: Mapping[str, NodePlan], drifts: Mapping[str, Drift], cluster: Cluster, settings: Settings, workers: int
) -> Schedule:
    """`workers` is the number of those in the inventory."""
    problems = {host: drift.refusals for host, drift in drifts.items()}
    for host, drift in drifts.items():
        if drift.drain and not cluster.has_admin:
            problems[host].append(f"This node needs a drain ({drift.drain}). Give kube_api_kubeconfig.")
    changing = [host for host in nodes if drifts[host].has_turn]
    for host in changing:
        around = nodes[host].around
        if around.domain_label and around.domain is None and not nodes[host].control_plane:
            problems[host].append(f"kube_rollout_domain: this Node has no label {around.domain_label}. Give it one.")
    repairs = [host for host in changing if nodes[host].is_broken]
    found = by_text(problems)
    if cluster.is_down and not repairs:
        found.append(f"The API is down, and this run has no change for a control plane. {cluster.obstacle}")
    if found:
        raise Refused("This run", found)
    upgrades = [node for node in nodes.values() if node.control_plane and node.upgrade]
    # A node that an earlier run has left drained comes back before another is drained.
    resumed = dict.fromkeys(host for host in changing if drifts[host].maintenance and drifts[host].is_interrupted)
    fresh = [host for host in changing if host not in resumed]
    size = batch_size(settings.rollout_batch, workers)
    return Schedule(
        batches=[[host] for host in resumed] + batches(nodes, fresh, size, bool(cluster.moving_to)),
        drains=[drift.terms for drift in drifts.values() if drift.drain and drift.terms and not cluster.is_down],
        snapshot=f"before-v{upgrades[0].version}" if upgrades and not settings.etcd_external else None,
        without_api=repairs[:-1] if cluster.is_down else [],
    )


def has_work_afterwards(node: NodePlan, drift: Drift) -> bool:
    """Whether anything but its turn is left to do on a node."""
    if not node.is_member or node.step or drift.needs_trial or node.cni.mode == "cilium":
        return True
    # A control plane's admin kubeconfig is renewed with its certificates.
    has_new_credential = node.control_plane and (node.upgrade or node.renew_certificates)
    return node.is_foreign or has_new_credential or len(drift.in_turn) < len(drift.changes)


def batch_size(setting: str, workers: int) -> int:
    """`setting` is a count, or a percentage of the cluster's workers."""
    return max(1, math.floor(workers * int(setting[:-1]) / 100) if setting.endswith("%") else int(setting))


def batches(
    nodes: Mapping[str, NodePlan], changing: Sequence[str], size: int, is_move: bool = False
) -> list[list[str]]:
    """A worker is the cheaper canary, but no kubelet may be newer than a control plane, and those serve a new endpoint.

    Broken control planes go before all, as the others' turns need an API server and a quorum.
    """
    broken = [[host] for host in changing if nodes[host].is_broken]
    control_planes = [[host] for host in changing if nodes[host].control_plane and not nodes[host].is_broken]
    workers = [host for host in changing if not nodes[host].control_plane]
    canary = [workers[:1]] if workers else []
    domains: dict[str | None, list[str]] = {nodes[host].around.domain: [] for host in workers}
    for host in workers[1:]:
        domains[nodes[host].around.domain].append(host)
    rest = [hosts[start : start + size] for hosts in domains.values() for start in range(0, len(hosts), size)]
    is_upgrade = any(nodes[host].upgrade for host in changing)
    return broken + (control_planes + canary if is_upgrade or is_move else canary + control_planes) + rest


def require_one_batch(nodes: Mapping[str, NodePlan]) -> None:
    """In an operator's own play, these nodes take their turns together."""
    if len(nodes) > 1 and any(node.control_plane for node in nodes.values()):
        raise KubeError(
            f"{some_of(list(nodes))} are in one batch, and a control plane goes alone. Give the play `serial: 1`."
        )
    if len({node.around.domain for node in nodes.values()}) > 1:
        raise KubeError(f"{some_of(list(nodes))} are in one batch, and differ in the label of kube_rollout_domain.")
