"""Ends a run with where each node stands: a table, a JSON file and AWX's statistics."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ..plugin_utils import journal
from ..plugin_utils.action import DRIFT, PLAN, SCHEDULE, Result
from ..plugin_utils.documents.values import plain
from ..plugin_utils.journal import Entry
from ..plugin_utils.report import plan, table
from ..plugin_utils.report.action import ReportAction


class ActionModule(ReportAction):
    def act(self) -> Result:
        done, variables = journal.by_host(), self.variables
        hosts = (
            self.registered(SCHEDULE)["hosts"]
            if variables.get("_kube_in_rollout")
            else variables["ansible_play_hosts_all"]
        )
        finished = set() if self.args.get("stopped") else set(variables["ansible_play_hosts"])
        shared = _by_node(done[None])
        rows = {str(host): self._row(host, done[host], shared, host in finished) for host in hosts}
        lines = table.table(plan.HEADER, [(host, row["change"], row["because"]) for host, row in rows.items()])
        succeeded = len(finished) == len(rows) and not any(row["change"] in plan.UNFINISHED for row in rows.values())
        result = self.publish(table.document("plan" if self.check_mode else "run", rows, succeeded=succeeded), lines)
        if skipped := [host for host in rows if host in finished and rows[host]["change"] in plan.UNFINISHED]:
            return {
                **result,
                "failed": True,
                "msg": f"The plan had a turn for {', '.join(skipped)}, which did not run.",
            }
        return result

    def _row(self, host: str, done: list[Entry], shared: dict[str, list[Entry]], is_finished: bool) -> dict[str, Any]:
        variables, steps = self.variables["hostvars"][host], {entry.step for entry in done if not entry.failed}
        node = plain(variables[PLAN]["node"]) if "node_plan" in steps else None
        drift = plain(variables[DRIFT]) if "node_inspect" in steps else None
        own = [
            dataclasses.replace(e, failed=True, problems=None) if e.step == "node_sync" and e.problems else e
            for e in done
        ]
        return plan.row(node, drift, own + shared[node["name"]] if node else own, is_finished)


def _by_node(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Give each Node its part of the step that labels them all."""
    parts = defaultdict(list)
    for entry in (entry for entry in entries if entry.step == "node_sync"):
        for action in entry.actions:
            parts[action.rpartition(" of ")[2]].append(Entry(None, entry.step, entry.task, False, actions=[action]))
        for name in entry.problems or ():
            parts[name].append(Entry(None, entry.step, entry.task, False, failed=True))
    return parts
