"""Ends a run or an audit with where each node stands: a table, a JSON file and AWX's statistics."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ansible.utils.display import Display

from ..module_utils.findings import Findings, by_text
from ..module_utils.system.files import write_text
from ..plugin_utils import slots
from ..plugin_utils.action import Action
from ..plugin_utils.approval import binding
from ..plugin_utils.documents import yaml_text
from ..plugin_utils.report import plan, table
from ..plugin_utils.report.audit import Row
from ..plugin_utils.report.fate import FATE
from ..plugin_utils.report.journal import JOURNAL, Entry
from ..plugin_utils.settings import approved_plan
from ..plugin_utils.settings.read import read
from ..plugin_utils.steps import approval, audit
from ..plugin_utils.task import Result


class ActionModule(Action):
    _requires_connection = False

    def finished(self) -> Result:
        return self._of_run(set(self.batch))

    def stopped(self) -> Result:
        return self._of_run(set())

    def _of_run(self, finished: set[str]) -> Result:
        by_node = defaultdict(list)
        for entry in JOURNAL.all():
            for change in entry.changes:
                by_node[change.node].append(Entry(entry.task, changes=[change]))
        rows = {}
        for host in slots.HOSTS.find() or map(str, self.variables["ansible_play_hosts_all"]):
            planned, entries = slots.PLANNED.find(host), JOURNAL.all(host)
            if planned and planned.node:
                entries += by_node[planned.node.name]
            drift, turn = slots.DRIFT.find(host), slots.TURN.find(host)
            history = plan.History(planned, drift, entries, turn, host in finished, FATE.find(host))
            rows[host] = plan.row(history)
        unfinished = [host for host, row in rows.items() if row.change in plan.UNFINISHED]
        nodes = {host: vars(row) for host, row in rows.items()}
        succeeded = len(finished) == len(rows) and not unfinished
        result = self._publish(self._document(nodes, succeeded), plan.lines(rows))
        if skipped := [host for host in unfinished if host in finished]:
            return {
                **result,
                "failed": True,
                "msg": f"The plan had a turn for {', '.join(skipped)}, which did not run.",
            }
        return result

    def foreseen(self) -> Result:
        """The plan of a reset or a recovery. A real one has no report."""
        if not self.check_mode:
            return {}
        found = approval.BINDING.get()
        rows = {
            host: plan.Row(None, found.flow if part.steps else "no change", [], [each.text for each in part.steps], [])
            for host, part in found.parts.items()
            if host != binding.CLUSTER
        }
        nodes, succeeded = {host: vars(row) for host, row in rows.items()}, rows.keys() <= set(self.batch)
        return self._publish(self._document(nodes, succeeded), plan.lines(rows))

    def _document(self, nodes: Mapping[str, Any], succeeded: bool) -> dict[str, Any]:
        report = table.document("plan" if self.check_mode else "run", binding.inert(nodes), succeeded=succeeded)
        if found := self.check_mode and succeeded and approval.BINDING.find():
            report[approved_plan.SECTION] = binding.document(found)
        return report

    def audit(self) -> Result:
        audited = audit.gather(self)
        result = self._publish(audited.report, audited.lines)
        self._write_variables(audited.rows)
        if audited.faults and self._fails_on_drift():
            return {**result, "verdict": f"The audit is not clean: {', '.join(audited.faults)}"}
        return result

    def _fails_on_drift(self) -> bool:
        """A value that cannot be read must not let a scheduled audit pass."""
        findings, names = Findings(), {"kube_audit_fail_on_drift"} & self.variables.keys()
        settings = read(names, lambda name: self.evaluated(self.variables, name), findings)
        return settings.audit_fail_on_drift or bool(findings.problems)

    def _write_variables(self, rows: Mapping[str, Row]) -> None:
        directory = self.settings.adoption_path
        for host, row in rows.items():
            path = f"{directory}/{host}.yml"
            if directory and row.variables:
                if os.path.exists(path):
                    self.changes.warn(f"{path} exists, and was left as it is.")
                else:
                    write_text(path, yaml_text.dump_all([row.variables]))

    def _publish(self, report: Mapping[str, Any], lines: Sequence[str]) -> Result:
        """The file is the run's output, as the table is: it is written in check mode too, and is no change."""
        notices = by_text({host: node["notices"] for host, node in report["nodes"].items()})
        Display().display(self.redact("\n".join([*lines, *(f"Notice for {text}" for text in notices)])))
        path = self.settings.report_path
        if path and approval.is_stored_at(self, path):
            self.changes.warn(f"kube_report_path: {path} is the approved plan, and was left as it is.")
        elif path:
            table.store(path, report)
        statistics = {"data": {"kube_report": approved_plan.as_artifact(report)}, "per_host": False, "aggregate": False}
        return {"report": report, "ansible_stats": statistics}
