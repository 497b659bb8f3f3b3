"""Renders keepalived's files."""

from __future__ import annotations

from ..plugin_utils.action import Action, Result
from ..plugin_utils.steps import network


class ActionModule(Action):
    def act(self) -> Result:
        return self.module("api_vip", **network.vip_options(self))
