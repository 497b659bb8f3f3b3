"""Rehearses an upgrade before any node changes."""

from __future__ import annotations

from collections.abc import Mapping

from ..action import Action
from ..plan.rollout import Schedule
from ..plan.summary import NodePlan


def upgrade(action: Action, nodes: Mapping[str, NodePlan], schedule: Schedule) -> None:
    """The task is delegated to the control plane that speaks for the cluster."""
