"""Fills kubeadm_upgrade's options from the NodeSpec."""

from __future__ import annotations

from ..module_utils.transport import pack_files
from ..plugin_utils.action import PLAN, Action, Result
from ..plugin_utils.plan import membership, upgrading
from ..plugin_utils.steps.control_plane import applied_configuration


class ActionModule(Action):
    def act(self) -> Result:
        node, planned = self.node, self.registered(PLAN)["node"]
        # With other settings changed too, the step that applies them stores the file.
        is_current = node.spec.control_plane and not planned["reconfigure"]
        return self.module(
            "kubeadm_upgrade",
            version=str(node.spec.version),
            due=planned["upgrade"],
            record=membership.record(node, self.stream),
            certificates=upgrading.certificates_to_renew(node) if planned["renew_certificates"] else [],
            patch_directory=self.stream.patch_directory,
            ignore_preflight_errors=self.settings.kubeadm_ignore_preflight_errors,
            files=pack_files([applied_configuration(self)] if is_current else []),
            timeout=self.settings.control_plane_timeout,
        )
