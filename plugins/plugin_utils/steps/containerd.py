"""The options of the step that converges containerd."""

from __future__ import annotations

from typing import Any

from ...module_utils import paths
from ...module_utils.containerd.record import Record
from ...module_utils.system.state import digest
from ...module_utils.transport import pack, pack_files
from ..action import Action, Options
from ..documents import toml_text
from ..documents.values import lookup
from ..plan import containerd as planning
from ..render import containerd as containerd_files
from ..render import host as host_needs
from ..render.containerd_layout import Layout


def options(action: Action) -> tuple[Options, dict[str, Any]]:
    """Also return config.toml as data."""
    node, settings = action.node, action.settings
    present = node.containerd_files
    planned = planning.plan(node, action.stream, present, action.findings)
    action.findings.stop_if_any(action.host)
    merged, config = planned.merged, planned.merged.built.document
    config_file = containerd_files.config_file(config, present.get(paths.CONTAINERD_CONFIG))
    registry_files, own_registries, replaced = planned.history.registry_files(settings.registries)
    if merged.replaced:
        replaced[paths.CONTAINERD_CONFIG] = merged.replaced
    questions = planning.questions(settings)
    shared = (paths.CONTAINERD_CONFIG, *questions["hosts_files"], *planned.history.hosts_files)
    plan = {
        "questions": questions,
        "seen": {path: digest(present.get(path)) for path in shared},
        "record": vars(Record(toml_text.dump(merged.base), toml_text.dump(config), own_registries)),
        "replaced_edits": replaced,
        "version": config["version"],
        "asked": [(path, not lookup(config, *path)) for path in merged.built.asked],
        "chooses_runc": Layout(config["version"]).runc_binary in merged.built.asked,
    }
    options = {
        "files": pack_files([config_file, *containerd_files.unit_files(host_needs.proxy_environment(node.spec))]),
        "meaning": containerd_files.meaning(config),
        "plan": pack(plan),
        "registry_files": pack_files(registry_files),
        "imports": config["imports"],
        "systemd_cgroup": planned.recipe.systemd_cgroup,
        "timeout": settings.service_timeout,
    }
    return options, config
