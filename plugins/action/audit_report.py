"""Ends an audit with its findings, and with the variables of the nodes that could be adopted."""

from __future__ import annotations

import os
from typing import Any

from ..module_utils.rollout.restore import STATE_FILE
from ..module_utils.system.files import write_text
from ..plugin_utils.action import DRIFT, PLAN, PROBE, RUN, SURVEY, Result
from ..plugin_utils.documents import yaml_text
from ..plugin_utils.documents.values import plain
from ..plugin_utils.plan.removal import node_of
from ..plugin_utils.report import audit, table
from ..plugin_utils.report.action import ReportAction


class ActionModule(ReportAction):
    def act(self) -> Result:
        hosts = plain(self.variables["ansible_play_hosts_all"])
        reached = [host for host in hosts if "found" in self.registered(PROBE, host)]
        live = plain(self.registered(SURVEY, reached[0])["cluster"]["live"]) if reached else {}
        rows = {host: self._row(host, live) if host in reached else self._unreachable(host) for host in hosts}
        general = plain(self.registered(RUN, reached[0])["problems"]) if reached else []
        for name in ("_kube_bundle", "_kube_audited") if reached else ():
            if error := self.variables["hostvars"][reached[0]].get(name, {}).get("error"):
                general.append(str(error))
        if reached and not live:
            general.append("No control plane or kube_api_kubeconfig answered, so the Nodes were not audited.")
        # The other slices' Nodes have no host here either.
        strays = [] if self.sliced else self._strays(rows, live.get("nodes", {}))

        cells = [
            (
                host,
                row["state"],
                row["version"] or "",
                row["certificates_end"] or "",
                [f["detail"] for f in row["findings"]],
            )
            for host, row in rows.items()
        ] + [(name, "no host", "", "", ["this Node is not in the inventory"]) for name in strays]
        drifted = [cell[0] for cell in cells if cell[1] != "ok"]
        report = table.document(
            "audit",
            rows,
            nodes_without_host=strays,
            problems=general,
            drift=bool(drifted or general),
            slice=bool(self.sliced),
        )
        remarks = ["This is a slice of the inventory, so Nodes without a host were not looked for."] * report["slice"]
        result = self.publish(report, table.table(audit.HEADER, cells) + general + remarks)
        self._write_variables(rows)
        if report["drift"] and self.settings.audit_fail_on_drift:
            return {**result, "verdict": f"The audit is not clean: {', '.join(drifted + general)}"}
        return result

    def _unreachable(self, host: str) -> dict[str, Any]:
        probe = self.registered(PROBE, host)
        state, reason = str(probe["state"]), str(probe["reason"]).strip().rpartition("\n")[2]
        found = [{"kind": state, "detail": reason}]
        return {"name": None, "state": state, "version": None, "certificates_end": None, "findings": found}

    def _row(self, host: str, live: dict[str, Any]) -> dict[str, Any]:
        planned, enrolment = (
            plain(self.registered(PLAN, host)),
            self.probe_of(host)["enrolment"],
        )
        node, state = planned["node"], "drift"
        found = [("inventory", problem) for problem in planned["problems"]]
        if node and not node["is_member"]:
            state, found = "not a node", [("node", "this host has not joined"), *found]
        elif node and node["lost_its_state"]:
            found.append(("file", f"{STATE_FILE} is missing, empty or damaged; a run makes it anew"))
        elif node and node["is_foreign"]:
            state, found = "not adopted", [("node", "plain kubeadm made this node; the report has its variables")]
        elif node:
            drift = plain(self.registered(DRIFT, host))
            # A problem of the inventory may be why the host could not be inspected.
            found += audit.findings(node, enrolment, {**drift, "errors": []} if found else drift, live.get("version"))
            sync = plain(self.variables["hostvars"][host].get("_kube_audited", {}))
            found += [("process", text) for name, text in sync.get("problems", {}).items() if name == node["name"]]
            found += [
                ("node", f"a run would {a}") for a in sync.get("pending", ()) if a.endswith(f" of {node['name']}")
            ]
        return {
            "name": node and node["name"],
            "state": state if found else "ok",
            "version": (enrolment.get("node") or {}).get("version"),
            "certificates_end": min(enrolment.get("certificates", {}).values(), default=None),
            "findings": [{"kind": kind, "detail": detail} for kind, detail in found],
            **({"variables": node["variables"]} if node and node["variables"] else {}),
        }

    def _strays(self, rows: dict[str, Any], nodes: dict[str, Any]) -> list[str]:
        """Hosts that were not asked, or did not answer, claim their Node by the inventory's name or address."""
        claimed = {row["name"] for row in rows.values()}
        for host in self.inventory_hosts if nodes.keys() - claimed else ():
            if not rows.get(host, {}).get("name"):
                claimed.add(node_of(self.hints_for(host), nodes))
        return sorted(nodes.keys() - claimed)

    def _write_variables(self, rows: dict[str, Any]) -> None:
        directory = self.settings.adoption_path
        for host, row in rows.items():
            path = f"{directory}/{host}.yml"
            if directory and "variables" in row:
                if os.path.exists(path):
                    self.warn(f"{path} exists, and was left as it is.")
                else:
                    write_text(path, yaml_text.dump_all([row["variables"]]))
