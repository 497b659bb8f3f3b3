"""Predicts what the run's drains do to the workloads."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils.findings import Refused
from ...module_utils.resources.kubelet import Kubelet, KubeletFlags
from ...module_utils.rollout.evictions import Terms
from ...module_utils.workloads import forecast
from ...module_utils.workloads.fate import Forecast, Rollout, Turn
from .. import slots
from ..action import Action
from ..plan.drift import Drift
from ..plan.maintenance import OUT
from ..plan.rollout import Schedule
from ..plan.summary import NodePlan
from ..report import workloads
from ..report.fate import FATE, Fate


def foresee(action: Action, nodes: Mapping[str, NodePlan], schedule: Schedule) -> None:
    """Leave each host's fate for the report, and refuse a drain that is certain to fail."""
    found = Forecast()
    if drains := {terms.name: terms for terms in schedule.drains}:
        batches = [
            [_turn(nodes[host], slots.DRIFT.get(host), drains.get(nodes[host].name)) for host in batch]
            for batch in schedule.batches
        ]
        asked = Rollout(action.admin_kubeconfig, batches, action.settings.drain_timeout)
        found = action.as_administrator(forecast.foresee, asked, forecast.AWAITED)
    servers = [name for name, facts in action.cluster.live.get("nodes", {}).items() if facts["control_plane"]]
    for host, node in nodes.items():
        drained = found.drains.get(node.name)
        is_held = drained is not None and any(hold["certain"] for hold in drained["budgets"])
        fate = Fate(drained, is_held or bool(found.losses.get(node.name)), servers == [node.name])
        if fate != Fate():
            FATE.add(fate, host)
    if problems := [*(text for texts in found.losses.values() for text in texts), *workloads.refusals(found.drains)]:
        raise Refused("This run", problems)


def _turn(node: NodePlan, drift: Drift, drain: Terms | None) -> Turn:
    return Turn(
        node.name,
        drain,
        labels=node.node_object.labels if drift.labels else None,
        taints=node.node_object.taints if drift.labels else [],
        lifts_cordon=drift.cordon is not None,
        stays_cordoned=any(change.resource == OUT for change in drift.changes),
        may_grow=any(change.keys for change in drift.changes if change.resource in (Kubelet.name, KubeletFlags.name)),
    )
