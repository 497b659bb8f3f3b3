"""Reads the route table of the whole cluster, once."""

from __future__ import annotations

from ..module_utils.cluster import peers
from ..module_utils.errors import KubeError
from ..plugin_utils.action import Action, Result


class ActionModule(Action):
    def act(self) -> Result:
        if not self.cluster.has_admin:
            raise KubeError(
                "A node cannot list its peers. Make a control plane reachable, or give kube_api_kubeconfig."
            )
        nodes = [node["name"] for node in self.planned_nodes().values() if node["is_member"] or "kubeadm" in self.roles]
        return self.as_administrator("cluster_routes", peers.read, nodes=nodes, exists=self.cluster.exists, **self.args)
