"""containerd's config.toml: the host's original, then what Kubernetes needs, then the user's patches.

Every run starts from the original, so a patch that appends to a list appends once.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...module_utils import paths, versions
from ...module_utils.errors import KubeError
from ...module_utils.system import environment
from ...module_utils.system.changes import File
from ...module_utils.system.files import HEADER
from ..documents import toml_text
from ..documents.patch import merge
from ..documents.values import lookup, nested, same
from ..findings import Findings
from ..settings.variables import Settings
from .containerd_patches import apply_patches

Config = dict[str, Any]

_CRI = "io.containerd.grpc.v1.cri"
_RUNC = "io.containerd.runc.v2"
_ENV_FILE = f"{paths.CONFIG_DIR}/containerd.env"
_UNIT = f"""{HEADER}\
[Unit]
Description=containerd container runtime
Documentation=https://containerd.io
After=network.target local-fs.target dbus.service
StartLimitIntervalSec=0

[Service]
Type=notify
EnvironmentFile=-{_ENV_FILE}
ExecStart={paths.CONTAINERD}
Restart=always
RestartSec=2
# Containers outlive a restart of the daemon.
KillMode=process
Delegate=yes
LimitCORE=infinity
LimitNOFILE=1048576
LimitNPROC=infinity
TasksMax=infinity
OOMScoreAdjust=-999

[Install]
WantedBy=multi-user.target
"""


@dataclass(frozen=True)
class Layout:
    """Where a config version keeps the CRI settings."""

    version: int

    @property
    def runtime(self) -> tuple[str, ...]:
        return ("plugins", _CRI if self.version == 2 else "io.containerd.cri.v1.runtime")

    @property
    def images(self) -> tuple[str, ...]:
        return ("plugins", _CRI if self.version == 2 else "io.containerd.cri.v1.images")

    @property
    def sandbox_image(self) -> tuple[str, ...]:
        return (*self.images, "sandbox_image") if self.version == 2 else (*self.images, "pinned_images", "sandbox")


def config(settings: Settings, original: str, sandbox_image: str, systemd_cgroup: bool, findings: Findings) -> Config:
    document = _base(settings, original)
    layout = Layout(document["version"])
    for patch in _required(settings, document, layout, sandbox_image, systemd_cgroup):
        document = merge(document, patch)
    document = apply_patches(document, settings.containerd_patches, settings.containerd_json_patches, findings)
    for problem in _problems(document, layout, systemd_cgroup):
        findings.problem(problem)
    return document


def _problems(document: Config, layout: Layout, systemd_cgroup: bool) -> Iterator[str]:
    """What `containerd config dump` lets through, and the CRI plugin or the kubelet then fails on."""
    runtimes = lookup(document, *layout.runtime, "containerd")
    options = lookup(runtimes, "runtimes", str(lookup(runtimes, "default_runtime_name")), "options")
    if (lookup(options, "SystemdCgroup") or False) is not systemd_cgroup:
        yield (
            f"containerd's default runtime would not have SystemdCgroup = {str(systemd_cgroup).lower()}, to match "
            "the kubelet. Correct the containerd patches, or set cgroupDriver in kube_kubelet_config."
        )
    registry = lookup(document, *layout.images, "registry")
    if lookup(registry, "config_path") and (old := _old_registry_setting(registry)):
        yield (
            f"containerd refuses registry.{old} beside registry.config_path. Move that setting from "
            f"{paths.CONTAINERD_CONFIG} or the patches to kube_registries."
        )
    if all(lookup(document, *layout.runtime, "cni", key) for key in ("bin_dir", "bin_dirs")):
        yield "containerd refuses cni.bin_dir beside cni.bin_dirs. Set only bin_dirs in the containerd patches."
    if not isinstance(document.get("imports", []), list):
        yield "containerd's imports must be a list of paths."


def _old_registry_setting(registry: Any) -> str | None:
    configs = lookup(registry, "configs")
    if lookup(registry, "mirrors"):
        return "mirrors"
    has_tls = isinstance(configs, dict) and any(lookup(entry, "tls") is not None for entry in configs.values())
    return "configs.*.tls" if has_tls else None


def _base(settings: Settings, original: str) -> Config:
    newest = versions.containerd(settings.containerd_version).config_version
    try:
        document = toml_text.load(original)
    except KubeError as error:
        raise KubeError(f"Cannot build on this host's own {paths.CONTAINERD_CONFIG}. {error}") from None
    version, disabled = document.pop("version", 1), document.pop("disabled_plugins", [])
    if not isinstance(disabled, list):
        raise KubeError(f"disabled_plugins in this host's own {paths.CONTAINERD_CONFIG} is not a list. Correct it.")
    disabled = [name for name in disabled if not re.search(r"(^|\.)cri(\.|$)", str(name))]
    # Version 1 differs only in how it names plugins.
    if version == 1 and not (disabled or document.get("plugins") or document.get("required_plugins")):
        version = newest
    if not isinstance(version, int) or not 2 <= version <= newest:
        raise KubeError(
            f"This host's own {paths.CONTAINERD_CONFIG} has config version {version!r}, and containerd "
            f"{settings.containerd_version} is managed with 2 to {newest}. Convert the file, or move it away."
        )
    return {"version": version, **document, **({"disabled_plugins": disabled} if disabled else {})}


def _required(
    settings: Settings, base: Config, layout: Layout, sandbox_image: str, systemd_cgroup: bool
) -> Iterator[Config]:
    runc = {"runtime_type": _RUNC, "options": {"SystemdCgroup": systemd_cgroup}}
    default = lookup(base, *layout.runtime, "containerd", "default_runtime_name") or "runc"
    present = lookup(base, *layout.runtime, "containerd", "runtimes")
    runtimes = {}
    for name in dict.fromkeys(["runc", *(present if isinstance(present, dict) else ()), *settings.containerd_runtimes]):
        given = settings.containerd_runtimes.get(name, {})
        kind = given.get("runtime_type") or lookup(present, name, "runtime_type") or _RUNC
        runtimes[name] = merge(runc if kind == _RUNC else {}, given)
    yield nested({"default_runtime_name": default, "runtimes": runtimes}, *layout.runtime, "containerd")

    has_list = layout.version > 2 and versions.containerd(settings.containerd_version).has_cni_bin_dirs
    directories = {"bin_dir": None, "bin_dirs": [paths.CNI_BIN_DIR]} if has_list else {"bin_dir": paths.CNI_BIN_DIR}
    yield nested({**directories, "conf_dir": paths.CNI_CONF_DIR}, *layout.runtime, "cni")
    yield nested(sandbox_image, *layout.sandbox_image)

    # Set even with no registries, so that adding one later needs no restart.
    registry = lookup(base, *layout.images, "registry")
    if settings.registries or not (_old_registry_setting(registry) or lookup(registry, "config_path")):
        yield nested(paths.REGISTRY_DIR, *layout.images, "registry", "config_path")


def config_file(document: Config, present: str | None) -> File:
    """A file that means the same stays as it is, comments and all."""
    try:
        unchanged = present is not None and same(toml_text.load(present), document)
    except KubeError:
        unchanged = False
    return File(paths.CONTAINERD_CONFIG, present if unchanged else HEADER + toml_text.dump(document), 0o600)


def unit_files(proxy: dict[str, str]) -> list[File]:
    lines = "".join(environment.assign(name.upper(), value) + "\n" for name, value in proxy.items())
    return [
        File(_ENV_FILE, HEADER + lines if lines else None, 0o600),
        File(f"{paths.UNIT_DIR}/containerd.service", _UNIT),
    ]


def import_patterns(settings: Settings, document: Config) -> list[str]:
    default = ["conf.d/*.toml"] if versions.containerd(settings.containerd_version).imports_conf_d else []
    directory = os.path.dirname(paths.CONTAINERD_CONFIG)
    return [os.path.join(directory, str(pattern)) for pattern in document.get("imports", default)]
