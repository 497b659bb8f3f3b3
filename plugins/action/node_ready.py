"""Waits for the node to be Ready. Check mode has nothing to wait for, and spares the call."""

from __future__ import annotations

from ..plugin_utils.action import Action, Result


class ActionModule(Action):
    def act(self) -> Result:
        return {"changed": False} if self.check_mode else self.module("node_ready", **self.args)
