"""Ends a run with its plan: a table, a JSON file and AWX's statistics."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.action import DRIFT, PLAN, Result
from ..plugin_utils.documents.values import plain
from ..plugin_utils.report import plan, table
from ..plugin_utils.report.action import ReportAction

# The results of the steps that follow the rollout.
_LATER = ("_kube_vip", "_kube_network", "_kube_conflist")
_SYNCS = ("_kube_sync", "_kube_own_sync")


class ActionModule(ReportAction):
    def act(self) -> Result:
        rows = {str(host): self._row(host) for host in self.variables["ansible_play_hosts_all"]}
        lines = table.table(plan.HEADER, [(host, row["change"], row["because"]) for host, row in rows.items()])
        return self.publish(table.document("plan" if self.check_mode else "run", rows), lines)

    def _row(self, host: str) -> dict[str, Any]:
        variables = self.variables["hostvars"][host]
        if host not in self.variables["ansible_play_hosts"]:
            return {"name": None, "change": "failed", "restarts": [], "because": ["see this host's error above"]}
        node = plain(variables[PLAN]["node"])
        later = [_result_in(variables[name]) for name in _LATER if name in variables]
        syncs = [_result_in(variables[name]) for name in _SYNCS if name in variables]
        later += [
            {"actions": [a for a in sync.get("actions", ()) if a.endswith(f" of {node['name']}")]} for sync in syncs
        ]
        return plan.row(node, plain(variables[DRIFT]), later)


def _result_in(registered: Any) -> dict[str, Any]:
    return {key: plain(registered[key]) for key in ("actions", "paths", "restarts") if key in registered}
