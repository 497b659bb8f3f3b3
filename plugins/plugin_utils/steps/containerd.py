"""The options of the step that converges containerd."""

from __future__ import annotations

from typing import Any

from ...module_utils import paths
from ...module_utils.system.state import digest
from ...module_utils.transport import pack_files
from ..action import Action, Options
from ..documents import toml_text
from ..plan.containerd import containerd_config, uses_systemd_cgroup
from ..render import containerd as containerd_files
from ..render import host as host_needs
from ..render import registries


def options(action: Action) -> tuple[Options, dict[str, Any]]:
    """Also return the configuration as data."""
    node, settings = action.node, action.settings
    present = node.containerd_files
    config = containerd_config(node, action.stream, present, action.findings)
    action.findings.stop_if_any(action.host)
    config_file = containerd_files.config_file(config, present.get(paths.CONTAINERD_CONFIG))
    options = {
        "files": pack_files([config_file, *containerd_files.unit_files(host_needs.proxy_environment(node.spec))]),
        "meaning": digest(toml_text.dump(_sorted(config))),
        "registry_files": pack_files(registries.files(settings.registries)),
        "imports": containerd_files.import_patterns(settings, config),
        "systemd_cgroup": uses_systemd_cgroup(action.stream),
        "timeout": settings.service_timeout,
    }
    return options, config


def _sorted(value: Any) -> Any:
    return {key: _sorted(value[key]) for key in sorted(value)} if isinstance(value, dict) else value
