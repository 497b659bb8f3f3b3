"""Fills host_setup's options from the NodeSpec."""

from __future__ import annotations

from ..plugin_utils import steps
from ..plugin_utils.action import Action, Result


class ActionModule(Action):
    def act(self) -> Result:
        return self.module("host_setup", **steps.host(self))
