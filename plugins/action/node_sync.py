"""Gathers what each Node should be, for one call as administrator or one per node as its kubelet."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils import paths
from ..module_utils.cluster import sync
from ..module_utils.kubeadm.enrolment import ISSUED
from ..plugin_utils.action import DRIFT, PLAN, Action, Result
from ..plugin_utils.documents.values import plain
from ..plugin_utils.steps import sync as sync_step
from ..plugin_utils.steps.sync import is_audited


class ActionModule(Action):
    def act(self) -> Result:
        if self.flow == "audit" and (seen := self._seen_in_inspection()):
            return seen
        if self.cluster.has_admin:
            nodes = [node for host, node in self.planned_nodes().items() if self._is_due(host, node)]
            if not nodes:
                return {"changed": False, "problems": {}}
            return self.as_administrator("node_sync", sync.converge, **sync_step.options(self, nodes))

        node = plain(self.registered(PLAN)["node"])
        if not self._is_due(self.host, node):
            return {"changed": False, "problems": {}}
        own = {"as_kubelet": True, "exists": node["is_member"] and node["step"] != ISSUED}
        result = self.module("node_sync", kubeconfig=paths.KUBELET_KUBECONFIG, **sync_step.options(self, [node]) | own)
        if not result.get("failed"):
            result["undone"].append("checking the kubelet's effective settings")
            result["undone"] += ["routes between its pods and other nodes' pods"] * (node["cni"]["mode"] == "bridge")
            self.warn(f"{self.host}: Left undone for want of kube_api_kubeconfig: {'; '.join(result['undone'])}.")
        return result

    def _seen_in_inspection(self) -> Result | None:
        """A control plane that is audited itself has answered this already."""
        host = self.cluster.api_host
        is_in_run = host in self.variables["ansible_play_batch"]
        return dict(plain(self.registered(DRIFT, host)["cluster"]) or {}) if is_in_run else None

    def _is_due(self, host: str, node: Mapping[str, Any]) -> bool:
        """A node that had a turn in the rollout was brought in line there."""
        if self.flow == "audit":
            return is_audited(node)
        return not self.flow or bool(self.registered(DRIFT, host)["has_turn"]) == bool(
            self.variables.get("_kube_in_rollout")
        )
