"""Fills kubeadm_upgrade's options from the NodeSpec."""

from __future__ import annotations

from ..module_utils.transport import pack_files
from ..plugin_utils.action import PLAN, Action, Result
from ..plugin_utils.steps.control_plane import applied_configuration


class ActionModule(Action):
    def act(self) -> Result:
        node = self.node
        # With other settings changed too, the step that applies them stores the file.
        is_current = node.spec.control_plane and not self.registered(PLAN)["node"]["reconfigure"]
        return self.module(
            "kubeadm_upgrade",
            version=str(node.spec.version),
            renew_certificates=self.registered(PLAN)["node"]["renew_certificates"],
            files=pack_files([applied_configuration(self)] * is_current),
            timeout=self.settings.control_plane_timeout,
        )
