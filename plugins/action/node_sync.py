"""Gathers what each Node should be, for one call as administrator or one per node as its kubelet."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ..module_utils import paths
from ..module_utils.cluster import sync
from ..module_utils.kubeadm.enrolment import ISSUED
from ..module_utils.transport import pack
from ..plugin_utils.action import DRIFT, PLAN, Action, Result
from ..plugin_utils.documents.values import plain

_FIELDS = ("name", "labels", "kubelet_labels", "taints", "runtime_handlers", "config", "serving")


def _packed(nodes: Iterable[Mapping[str, Any]]) -> str:
    return pack([{field: node[field] for field in _FIELDS} for node in nodes])


class ActionModule(Action):
    def act(self) -> Result:
        timeout = self.settings.service_timeout
        if self.cluster.has_admin:
            nodes = [node for host, node in self.planned_nodes().items() if self._is_due(host, node)]
            if not nodes:
                return {"changed": False, "problems": {}}
            options = {"nodes": _packed(nodes), "exists": self.cluster.exists, "as_kubelet": False, "timeout": timeout}
            return self.as_administrator("node_sync", sync.converge, audit=self.flow == "audit", **options)

        node = plain(self.registered(PLAN)["node"])
        if not self._is_due(self.host, node):
            return {"changed": False, "problems": {}}
        result = self.module(
            "node_sync",
            kubeconfig=paths.KUBELET_KUBECONFIG,
            nodes=_packed([node]),
            exists=node["is_member"] and node["step"] != ISSUED,
            as_kubelet=True,
            timeout=timeout,
        )
        if not result.get("failed"):
            result["undone"].append("checking the kubelet's effective settings")
            result["undone"] += ["routes between its pods and other nodes' pods"] * (node["cni"]["mode"] == "bridge")
            self.warn(f"{self.host}: Left undone for want of kube_api_kubeconfig: {'; '.join(result['undone'])}.")
        return result

    def _is_due(self, host: str, node: Mapping[str, Any]) -> bool:
        """A node that had a turn in the rollout was brought in line there."""
        if self.flow == "audit":
            return bool(node["is_member"] and not node["is_foreign"] and not node["lost_its_node"])
        return not self.flow or bool(self.registered(DRIFT, host)["has_turn"]) == bool(
            self.variables.get("_kube_in_rollout")
        )
