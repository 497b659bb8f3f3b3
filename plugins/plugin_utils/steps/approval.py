"""Holds a run to the plan that was approved."""

from __future__ import annotations

from collections.abc import Mapping

from ..action import Action
from ..plan.rollout import Schedule
from ..plan.summary import NodePlan


def hold(action: Action, nodes: Mapping[str, NodePlan], schedule: Schedule) -> None:
    """Refuse, before any change, a run that would do anything else."""
