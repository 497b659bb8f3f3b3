"""Gathers what each Node should be, for one call as administrator or one per node as its kubelet."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils import paths
from ..module_utils.cluster import sync
from ..module_utils.kubeadm.enrolment import ISSUED
from ..plugin_utils.action import DRIFT, PLAN, SCHEDULE, Action, Result
from ..plugin_utils.documents.values import plain
from ..plugin_utils.steps import sync as sync_step
from ..plugin_utils.steps.sync import is_audited

_NOTHING: Result = {"changed": False, "problems": {}}


class ActionModule(Action):
    def act(self) -> Result:
        if self.flow == "audit" and (seen := self._seen_in_inspection()):
            return self.failed_in_audit(seen["msg"]) if seen.get("failed") else seen
        if self.check_mode and self.cluster.is_down:
            return dict(_NOTHING)
        if self.variables.get("_kube_in_rollout"):
            return self._in_turn()
        if self.cluster.has_admin:
            return self._converge([node for host, node in self.planned_nodes().items() if self._is_due(host, node)])
        node = plain(self.registered(PLAN)["node"])
        return self._converge([node] if self._is_due(self.host, node) else [])

    def failed_in_audit(self, message: str) -> Result:
        return {**_NOTHING, "error": f"The Nodes were not audited: {message}"}

    def _in_turn(self) -> Result:
        node = plain(self.registered(PLAN)["node"])
        back_to = self.node.enrolment["node_metadata"] if self.args.get("state") == "restored" else None
        result = self._converge([node], back_to)
        problem = result.get("problems", {}).get(node["name"])
        return {**result, "problems": {}, "failed": True, "msg": problem} if problem else result

    def _converge(self, nodes: list[dict[str, Any]], back_to: object = None) -> Result:
        if not nodes:
            return dict(_NOTHING)
        options = {**sync_step.options(self, nodes), "back_to": back_to}
        if self.cluster.has_admin:
            return self.as_administrator("node_sync", sync.converge, **options)
        own = {"as_kubelet": True, "exists": nodes[0]["is_member"] and nodes[0]["step"] != ISSUED}
        result = self.module("node_sync", kubeconfig=paths.KUBELET_KUBECONFIG, **options | own)
        if not (result.get("failed") or back_to):
            undone = [*result["undone"], "checking the kubelet's effective settings"]
            self.warn(f"{self.host}: Left undone for want of kube_api_kubeconfig: {'; '.join(undone)}.")
        return result

    def _seen_in_inspection(self) -> Result | None:
        """A control plane that is audited itself has answered this already."""
        host = self.cluster.api_host
        is_in_run = host in self.variables["ansible_play_batch"]
        return dict(plain(self.registered(DRIFT, host)["cluster"]) or {}) if is_in_run else None

    def _is_due(self, host: str, node: Mapping[str, Any]) -> bool:
        """A node that had a turn in the rollout was brought in line there, if it had an API server."""
        if self.flow == "audit":
            return is_audited(node)
        return (
            not self.flow
            or not self.registered(DRIFT, host)["has_turn"]
            or host in self.registered(SCHEDULE)["without_api"]
        )
