"""The options of each step on a node. The roles apply these; the plan and the audit only inspect them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ..module_utils import paths, versions
from ..module_utils.kubeadm.enrolment import ISSUED
from ..module_utils.system.changes import File
from ..module_utils.system.state import digest
from ..module_utils.transport import pack, pack_files
from .action import Action
from .bundle.delivery import BundleAction
from .documents import toml_text
from .plan import membership
from .plan.node import containerd_config, uses_systemd_cgroup
from .render import containerd as containerd_files
from .render import host as host_needs
from .render import kubelet as kubelet_files
from .render import registries
from .render.artifacts import artifacts

Options = dict[str, Any]

_SYNCED = ("name", "labels", "kubelet_labels", "taints", "runtime_handlers", "config", "serving")


def host(action: Action) -> Options:
    spec, settings = action.node.spec, action.settings
    return {
        "programs": host_needs.programs(spec),
        "packages": settings.host_packages,
        "os_family": settings.os_family,
        "lock_timeout": settings.package_lock_timeout,
        "proxy": pack(host_needs.proxy_environment(spec)),
        "kernel_modules": host_needs.kernel_modules(spec),
        "sysctls": [list(pair) for pair in host_needs.sysctls(spec).items()],
        "disable_swap": settings.swap == "disable",
        "firewall": host_needs.firewall(spec) if settings.firewall == "open" else None,
    }


def binaries(action: Action) -> Options:
    spec = action.node.spec
    return {
        "artifacts": pack([vars(item) for item in artifacts(action.settings, spec.version, spec.architecture)]),
        "proxy": pack(host_needs.proxy_environment(spec)),
        "timeout": action.settings.download_timeout,
    }


def containerd(action: Action) -> tuple[Options, dict[str, Any]]:
    """Also return the configuration as data."""
    node, settings = action.node, action.settings
    has_secrets = any(file and file["redacted"] for file in node.host["containerd_files"].values())
    present = action.read_sealed(list(node.containerd_files)) if has_secrets else node.containerd_files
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


def images(action: BundleAction) -> Options:
    settings = action.settings
    return {
        "images": {image.name: image.id for image in action.bundled_images()},
        "architecture": action.needs.architecture,
        "snapshotter": action.needs.snapshotter,
        "local": versions.containerd(settings.containerd_version).imports_through_transfer,
        "timeout": settings.service_timeout,
        "import_timeout": settings.download_timeout,
    }


def kubelet(action: Action) -> Options:
    node, stream = action.node, action.stream
    reason = None
    if membership.step(node) == ISSUED:
        reason = "it has new certificates"
    elif node.lost_its_node:
        # A kubelet registers only when it starts.
        reason = "its Node was deleted"
    elif edited := node.enrolment.get("edited_since_start"):
        reason = f"{', '.join(edited)} changed after it started"
    return {
        "files": pack_files(kubelet_files.files(stream)),
        "registration_files": pack_files(kubelet_files.registration_files(stream)),
        "enrolled": node.is_member or bool(reason),
        "restart_reason": reason,
        "manager_policies": kubelet_files.manager_policies(kubelet_files.config(stream)),
        "will_drain": action.flow is not None,
        "timeout": action.settings.service_timeout,
    }


def applied_configuration(action: Action) -> File:
    """What a live control plane stores once its kubeadm configuration is applied."""
    node = action.node
    return action.stream.stored(() if node.spec.first else tuple(node.enrolment["ca_hashes"]))


def sync(action: Action, nodes: Iterable[Mapping[str, Any]]) -> Options:
    """`nodes` are summaries. These options are an administrator's."""
    return {
        "nodes": pack([{field: node[field] for field in _SYNCED} for node in nodes]),
        "exists": action.cluster.exists,
        "as_kubelet": False,
        "audit": action.flow == "audit",
        "timeout": action.settings.service_timeout,
    }


def is_audited(node: Mapping[str, Any]) -> bool:
    """Whether the audit compares this node's Node and asks its kubelet."""
    return bool(node["is_member"] and not node["is_foreign"] and not node["lost_its_node"])
