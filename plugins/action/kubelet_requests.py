"""Tells the host which names to request certificates for."""

from __future__ import annotations

from ..plugin_utils.action import Action, Result


class ActionModule(Action):
    def act(self) -> Result:
        spec = self.node.spec
        return self.module(
            "kubelet_requests",
            directory=spec.credentials_directory,
            node_name=spec.name,
            serving_names=spec.serving_names,
        )
