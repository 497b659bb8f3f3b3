"""Builds the bundle for an inventory from its variables, without connecting to a host."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible import constants

from ..module_utils.errors import KubeError, problem_list
from ..module_utils.findings import Findings
from ..module_utils.redact import redact
from ..module_utils.system.changes import Changes
from ..plugin_utils.action import ControllerAction, Result
from ..plugin_utils.bundle import order
from ..plugin_utils.bundle.build import build
from ..plugin_utils.plan import slices
from ..plugin_utils.plan.cluster import CONTROL_PLANES, WORKERS
from ..plugin_utils.plan.fleet import by_text
from ..plugin_utils.settings.read import read
from ..plugin_utils.settings.variables import Settings


class ActionModule(ControllerAction):
    def act(self) -> Result:
        self._secrets: list[str] = []
        slices.require_whole("bundle", self.sliced)
        hosts = self._hosts()
        paths = sorted({host.needs.path for host in hosts} - {""}) or list(filter(None, [self.settings.bundle_path]))
        if len(paths) != 1:
            found = f"differs between hosts ({', '.join(paths)})" if paths else "is not set"
            raise KubeError(f"kube_bundle_path {found}. Give one directory or .tar file: -e kube_bundle_path=PATH")

        def step(_: dict[str, Any], changes: Changes) -> Result:
            changes.secrets += self._secrets
            wanted = order.union(hosts)
            build(paths[0], wanted, constants.DEFAULT_LOCAL_TMP, changes)
            return {"path": paths[0], "packages": wanted.packages}

        return self.on_controller(step)

    def redact(self, text: str) -> str:
        return redact(text, [*self._secrets, *self.settings.secrets])

    def _hosts(self) -> list[order.Host]:
        """The inventory's nodes or, if it has none, one node with the controller's variables."""
        members = {group: set(self.variables["groups"].get(group, ())) for group in (CONTROL_PLANES, WORKERS)}
        names = sorted(map(str, members[CONTROL_PLANES] | members[WORKERS]))
        hosts, findings = [], {name: Findings() for name in names or [self.host]}
        for name, found in findings.items():
            settings = self._settings_of(self.variables["hostvars"][name] if names else self.variables, found)
            self._secrets += settings.secrets
            if not settings.bundle_architectures:
                found.problem("kube_bundle_architectures is empty. Give amd64, arm64 or both.")
            groups = [group for group, within in members.items() if name in within or not names]
            with found.about():
                hosts.append(order.imagined(settings, groups, found))
        for note in by_text({name: found.warnings for name, found in findings.items()}):
            self.warn(note)
        if problems := by_text({name: found.problems for name, found in findings.items()}):
            raise KubeError(problem_list("This run", problems))
        return hosts

    def _settings_of(self, variables: Mapping[str, Any], findings: Findings) -> Settings:
        names = (name for name in variables if name not in order.UNUSED_VARIABLES)
        return read(names, lambda name: self.evaluated(variables, name), findings)
