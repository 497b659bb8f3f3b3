"""Drains a node, or gives it back, with the cluster's credential."""

from __future__ import annotations

from ..module_utils.rollout import drain
from ..plugin_utils.action import Action, Result


class ActionModule(Action):
    def act(self) -> Result:
        options = {"drained": False, "wait": True, **self.args}
        limits = {"force": self.settings.drain_force, "timeout": self.settings.drain_timeout}
        return self.as_administrator("node_drain", drain.converge, **options, **limits)
