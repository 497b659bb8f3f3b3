"""Fills kubelet_service's options from the NodeSpec."""

from __future__ import annotations

from ..module_utils.errors import KubeError
from ..module_utils.transport import pack
from ..plugin_utils import sealing
from ..plugin_utils.action import Action, Result
from ..plugin_utils.steps import kubelet as kubelet_step
from ..plugin_utils.steps import trial


class ActionModule(Action):
    def act(self) -> Result:
        # Otherwise the playbook has asked this in its plan.
        is_unasked = not self.flow or (trial.room_waits_for_api(self) and not self.check_mode)
        if is_unasked and (room := trial.room_options(self)):
            asked = self.module("node_probe", steps=pack({"room": room}), cluster=pack(None), key=sealing.KEY)
            if problem := asked.get("msg") or asked["steps"]["room"]["msg"]:
                raise KubeError(problem)
        return self.module("kubelet_service", **kubelet_step.options(self), **self.args)
