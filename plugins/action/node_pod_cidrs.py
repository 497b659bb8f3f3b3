"""Waits for this node's pod CIDRs. Check mode spares the call to a host that has yet to join."""

from __future__ import annotations

from ..module_utils import paths
from ..module_utils.unknown import UNKNOWN
from ..plugin_utils.action import PLAN, Action, Result


class ActionModule(Action):
    def act(self) -> Result:
        node = self.registered(PLAN)["node"]
        if self.check_mode and not node["is_member"]:
            return {"changed": False, "pod_cidrs": [UNKNOWN]}
        if self.check_mode and self.cluster.is_down:
            return {"changed": False, "pod_cidrs": list(node["cni"]["pod_cidrs"]) or [UNKNOWN]}
        return self.module("podcidr_wait", kubeconfig=paths.KUBELET_KUBECONFIG, **self.args)
