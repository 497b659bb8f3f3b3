"""Tells cilium_host which CNI takes over."""

from __future__ import annotations

from ..plugin_utils.action import Action, Result


class ActionModule(Action):
    def act(self) -> Result:
        return self.module("cilium_host", cni=self.settings.cni)
