"""Renders containerd's files, and reports the keys that containerd did not take."""

from __future__ import annotations

from ..module_utils import paths
from ..module_utils.transport import pack_files
from ..plugin_utils.action import Action, Result
from ..plugin_utils.plan.node import containerd_config, uses_systemd_cgroup
from ..plugin_utils.render import containerd, registries
from ..plugin_utils.render.host import proxy_environment


class ActionModule(Action):
    def act(self) -> Result:
        probed = {path: file for path, file in self.node.host["containerd_files"].items() if file}
        has_secrets = any(file["redacted"] for file in probed.values())
        present = self.read_sealed(list(probed)) if has_secrets else {p: file["text"] for p, file in probed.items()}
        config = containerd_config(self.node, self.stream, present, self.findings)
        self.findings.stop_if_any(self.host)
        config_file = containerd.config_file(config, present.get(paths.CONTAINERD_CONFIG))
        result = self.module(
            "containerd_service",
            files=pack_files([config_file, *containerd.unit_files(proxy_environment(self.node.spec))]),
            registry_files=pack_files(registries.files(self.settings.registries)),
            imports=containerd.import_patterns(self.settings, config),
            systemd_cgroup=uses_systemd_cgroup(self.stream),
            replaced=self.args.get("replaced"),
            timeout=self.settings.service_timeout,
        )
        if "understood" in result:
            result["ignored"] = containerd.ignored_keys(config, result.pop("understood"), result.pop("complaints"))
            if result["ignored"]:
                version = self.settings.containerd_version
                self.warn(f"{self.host}: containerd {version} ignores these keys: {', '.join(result['ignored'])}")
        return result
