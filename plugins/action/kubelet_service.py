"""Fills kubelet_service's options from the NodeSpec."""

from __future__ import annotations

from ..plugin_utils import steps
from ..plugin_utils.action import Action, Result


class ActionModule(Action):
    def act(self) -> Result:
        return self.module("kubelet_service", **steps.kubelet(self), **self.args)
