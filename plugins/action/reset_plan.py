"""Checks that a reset is meant and safe, and orders its hosts."""

from __future__ import annotations

from typing import Any

from ..plugin_utils import api_context, sealing
from ..plugin_utils.action import ControllerAction, Result
from ..plugin_utils.documents.values import plain
from ..plugin_utils.plan import machine, removal, slices
from ..plugin_utils.plan.cluster import CONTROL_PLANES, WORKERS, rivals, survey


class ActionModule(ControllerAction):
    def act(self) -> Result:
        slices.require_whole("reset", self.sliced)
        groups = self.variables["groups"]
        control_planes = plain(groups.get(CONTROL_PLANES, []))
        everyone = plain(self.inventory_hosts)
        named = self.settings.reset_hosts
        self._require_intent(named, everyone)
        if not self.args.get("probed"):
            return {"changed": False, "ask": list(dict.fromkeys([*named, *control_planes]))}

        probes: dict[str, Any] = {
            str(item["item"]): sealing.unseal(item["found"])["enrolment"] if "found" in item else None
            for item in self.args["probed"]
        }
        others = [host for host in everyone if host not in named]
        for host in (host for host in others if probes.get(host)):
            if problem := machine.mistaken(self.claim_of(host), probes[host], {}):
                probes[host] = None
                self.warn(f"{host} counts as out of reach. {problem}")
        live = None
        if self.settings.api_kubeconfig and (others or not control_planes):
            live = api_context.administered(self.settings, [host for host in control_planes if host in others], probes)
        staying = {host: found for host, found in probes.items() if found and host in others}
        cluster = survey([host for host in control_planes if host in others], [], staying, live)
        for problem in rivals(control_planes, staying):
            self.findings.problem(problem)
        targets = [
            removal.Target(self.claim_of(host), host in control_planes, probes[host], self.hints_for(host))
            for host in named
        ]
        steps = removal.plan(targets, others, cluster, self.findings, self.settings.join_ca_hash)
        self.findings.stop_if_any("This reset")
        for warning in self.findings.warnings:
            self.warn(warning)
        cluster.live = {}
        reset = {
            "hosts": [step["host"] for step in steps],
            "steps": {step["host"]: step for step in steps},
        }
        api_host = cluster.api_host or self.host
        return {
            "changed": False,
            "cluster": cluster.as_result(),
            "api_host": api_host,
            "reset": reset,
        }

    def _require_intent(self, named: list[str], everyone: list[str]) -> None:
        if not named:
            self.findings.problem("kube_reset_hosts is empty. Name the hosts to reset; there is no default.")
        for host in named:
            if host not in everyone:
                self.findings.problem(f"kube_reset_hosts: {host} is in neither {CONTROL_PLANES} nor {WORKERS}.")
            elif host not in self.variables["ansible_play_hosts_all"]:
                self.findings.problem(f"kube_reset_hosts: {host} is outside --limit.")
        if not self.settings.reset_confirm and not self.check_mode:
            self.findings.problem(
                "kube_reset_confirm is not true. A reset deletes the hosts' pods and their etcd data."
            )
        self.findings.stop_if_any("This reset")
