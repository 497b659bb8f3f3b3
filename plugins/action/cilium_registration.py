"""Runs cilium_node for this host with the cluster's credential, which a kubelet's cannot replace."""

from __future__ import annotations

from ..module_utils.cilium.node import converge
from ..plugin_utils.action import Action, Result
from ..plugin_utils.plan import cilium


class ActionModule(Action):
    def act(self) -> Result:
        if not self.cluster.has_admin:
            self.warn(f"{self.host}: Left undone for want of kube_api_kubeconfig: registering its CiliumNode.")
            return {"changed": False}
        return self.as_administrator("cilium_node", converge, **cilium.options(self.node.spec))
