"""Predicts what the run's drains do to the workloads."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils.cluster import cordon
from ...module_utils.rollout import drain
from .. import owner
from ..action import Action
from ..plan.rollout import Schedule
from ..plan.summary import NodePlan


def foresee(action: Action, nodes: Mapping[str, NodePlan], schedule: Schedule) -> None:
    """Refuse a drain that is certain to fail."""
    if schedule.drains:
        mark = cordon.mark_of(owner.this_run())
        asked = drain.Drains(action.admin_kubeconfig, schedule.drains, mark, action.settings.drain_timeout)
        action.as_administrator(drain.check, asked)
