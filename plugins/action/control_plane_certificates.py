"""Has a control plane share its certificates under this run's key."""

from __future__ import annotations

from ..plugin_utils.action import Action, Result


class ActionModule(Action):
    def act(self) -> Result:
        return self.module(
            "control_plane_certificates",
            certificate_key=self.registered("_kube_secrets")["certificate_key"],
            timeout=self.settings.join_timeout,
        )
