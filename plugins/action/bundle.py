"""Builds the bundle for an inventory from its variables, without connecting to a host."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible import constants

from ..module_utils.errors import KubeError
from ..module_utils.findings import Findings, Refused, by_text
from ..plugin_utils import job_disk
from ..plugin_utils.action import Action
from ..plugin_utils.bundle import order
from ..plugin_utils.bundle.addons import added
from ..plugin_utils.bundle.build import build
from ..plugin_utils.plan import addons, imagined, slices
from ..plugin_utils.plan.cluster import CONTROL_PLANES, WORKERS
from ..plugin_utils.settings.read import read
from ..plugin_utils.settings.variables import Settings
from ..plugin_utils.task import Result
from ..plugin_utils.waiting import announced


class ActionModule(Action):
    _requires_connection = False

    def build(self) -> Result:
        slices.require_whole("bundle", self.sliced)
        hosts = self._hosts()
        paths = sorted({host.needs.path for host in hosts} - {""}) or list(filter(None, [self.settings.bundle_path]))
        if len(paths) != 1:
            found = f"differs between hosts ({', '.join(paths)})" if paths else "is not set"
            raise KubeError(f"kube_bundle_path {found}. Give one directory or .tar file: -e kube_bundle_path=PATH")
        wanted = order.union(hosts)
        spec, findings = min((host.spec for host in hosts), key=lambda spec: not spec.control_plane), Findings()
        extras = addons.plan(spec, None, len(hosts), findings)
        findings.check("kube_bundle_path", job_disk.require_lasting, paths[0])
        findings.stop_if_any("This run")
        with (
            announced(self.host, "the downloads of binaries and images (kube_download_timeout)"),
            added(wanted, extras.objects or [], extras.releases, spec, paths[0]),
        ):
            build(paths[0], wanted, constants.DEFAULT_LOCAL_TMP, self.changes)
        return {"path": paths[0], "packages": wanted.packages}

    def _hosts(self) -> list[order.Host]:
        """The inventory's nodes or, if it has none, one node with the controller's variables."""
        members = {group: set(self.group(group)) for group in (CONTROL_PLANES, WORKERS)}
        names = sorted(self.inventory_hosts)
        hosts, findings = [], {name: Findings() for name in names or [self.host]}
        for name, found in findings.items():
            settings = self._settings_of(self.variables["hostvars"][name] if names else self.variables, found)
            self.changes.secrets += settings.secrets
            if not settings.bundle_architectures:
                found.problem("kube_bundle_architectures is empty. Give amd64, arm64 or both.")
            groups = [group for group, within in members.items() if name in within or not names]
            with found.about():
                hosts.append(imagined.host(settings, groups, found))
        self.changes.warnings += by_text({name: found.warnings for name, found in findings.items()})
        if problems := by_text({name: found.problems for name, found in findings.items()}):
            raise Refused("This run", problems)
        return hosts

    def _settings_of(self, variables: Mapping[str, Any], findings: Findings) -> Settings:
        names = (name for name in variables if name not in imagined.UNUSED_VARIABLES)
        return read(names, lambda name: self.evaluated(variables, name), findings)
