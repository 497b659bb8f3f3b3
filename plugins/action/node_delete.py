"""Deletes a Node with the cluster's credential."""

from __future__ import annotations

from ..module_utils.removal import member
from ..plugin_utils.action import Action, Result


class ActionModule(Action):
    def act(self) -> Result:
        return self.as_administrator("node_delete", member.delete_node, timeout=self.settings.join_timeout, **self.args)
