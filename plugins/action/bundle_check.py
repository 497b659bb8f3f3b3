"""Verifies the bundles of a run, once for all hosts, before any host changes."""

from __future__ import annotations

from ..plugin_utils.action import ControllerAction, Result
from ..plugin_utils.bundle.check import verified
from ..plugin_utils.bundle.needs import Needs


class ActionModule(ControllerAction):
    def act(self) -> Result:
        if not self.roles & {"binaries", "containerd"}:
            return {"changed": False}
        hosts = {host: Needs(**node["bundle"]) for host, node in self.planned_nodes().items() if node["bundle"]}
        distinct = {tuple(sorted(needs.own.items())): needs.own for needs in hosts.values() if needs.control_plane}
        clusters = list(distinct.values())
        manifests = {path: manifest.text() for path, manifest in verified(hosts, clusters).items()}
        return {"changed": False, "manifests": manifests, "clusters": clusters}

    def failed_in_audit(self, message: str) -> Result:
        return {"error": message}
