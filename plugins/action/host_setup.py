"""Fills host_setup's options from the NodeSpec."""

from __future__ import annotations

from ..plugin_utils.action import Action, Result
from ..plugin_utils.steps import host as host_step


class ActionModule(Action):
    def act(self) -> Result:
        return self.module("host_setup", **host_step.options(self))
