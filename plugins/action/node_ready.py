"""Waits for the node to work. Check mode has nothing to wait for, and spares the call."""

from __future__ import annotations

from ..plugin_utils.action import Action, Result
from ..plugin_utils.steps import trial


class ActionModule(Action):
    def act(self) -> Result:
        if self.check_mode:
            return {"changed": False}
        node, settings, runtime_only = self.node, self.settings, self.args.get("runtime_only", False)
        return self.module(
            "node_ready",
            node_name=node.spec.name,
            on_bridge=settings.cni == "bridge" and not runtime_only,
            api_server=node.is_broken and not runtime_only,
            trial=trial.options(self, after="kubelet" in self.roles),
            service_subnets=node.spec.service_subnets,
            timeout=settings.ready_timeout,
        )
