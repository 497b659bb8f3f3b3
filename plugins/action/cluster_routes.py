"""Lets the cluster's nodes read each other, with the cluster's credential."""

from __future__ import annotations

from ..module_utils.cluster import node_readers
from ..plugin_utils.action import Action, Result


class ActionModule(Action):
    def act(self) -> Result:
        if self.check_mode and self.cluster.is_down:
            return {"changed": False}
        return self.as_administrator("cluster_routes", node_readers.grant, exists=self.cluster.exists)
