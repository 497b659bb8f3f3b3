"""Fills kubelet_service's options from the NodeSpec."""

from __future__ import annotations

from ..plugin_utils.action import Action, Result
from ..plugin_utils.steps import kubelet as kubelet_step


class ActionModule(Action):
    def act(self) -> Result:
        return self.module("kubelet_service", **kubelet_step.options(self), **self.args)
