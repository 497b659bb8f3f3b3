"""containerd's config.toml: the host's original, then what Kubernetes needs, then the user's patches.

Every run starts from the original, so a patch that appends to a list appends once.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils import paths, versions
from ...module_utils.errors import KubeError
from ...module_utils.system import environment
from ...module_utils.system.changes import File
from ..documents import toml_text, yaml_text
from ..documents.patch import apply_operations, merge
from ..documents.values import lookup, nested, same
from ..findings import Findings
from ..settings import parsers
from ..settings.variables import Settings
from .kubelet import HEADER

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

    runtimes = lookup(document, *layout.runtime, "containerd")
    options = lookup(runtimes, "runtimes", str(lookup(runtimes, "default_runtime_name")), "options")
    if bool(lookup(options, "SystemdCgroup")) != systemd_cgroup:
        findings.problem(
            f"containerd's default runtime would not have SystemdCgroup = {str(systemd_cgroup).lower()}, to match "
            "the kubelet. Correct the containerd patches, or set cgroupDriver in kube_kubelet_config."
        )
    if lookup(document, *layout.images, "registry", "mirrors") and lookup(
        document, *layout.images, "registry", "config_path"
    ):
        findings.problem(
            f"containerd refuses registry.mirrors beside registry.config_path. Move the mirrors from "
            f"{paths.CONTAINERD_CONFIG} or the patches to kube_registries."
        )
    return document


def _base(settings: Settings, original: str) -> Config:
    newest = versions.containerd(settings.containerd_version).config_version
    try:
        document = toml_text.load(original)
    except KubeError as error:
        raise KubeError(f"Cannot build on this host's own {paths.CONTAINERD_CONFIG}. {error}") from None
    version = document.get("version", 1)
    if version == 1 and not document.get("plugins"):
        version = newest
    if version not in range(2, newest + 1):
        raise KubeError(
            f"This host's own {paths.CONTAINERD_CONFIG} has config version {version}, and containerd "
            f"{settings.containerd_version} is managed with 2 to {newest}. Convert the file, or move it away."
        )
    disabled = [name for name in document.pop("disabled_plugins", []) if not re.search(r"(^|\.)cri(\.|$)", name)]
    return {"version": version, **document, **({"disabled_plugins": disabled} if disabled else {})} | {
        "version": version
    }


def _required(
    settings: Settings, base: Config, layout: Layout, sandbox_image: str, systemd_cgroup: bool
) -> Iterator[Config]:
    runc = {"runtime_type": _RUNC, "options": {"SystemdCgroup": systemd_cgroup}}
    default = lookup(base, *layout.runtime, "containerd", "default_runtime_name") or "runc"
    present = lookup(base, *layout.runtime, "containerd", "runtimes") or {}
    runtimes = {}
    for name in dict.fromkeys(["runc", *present, *settings.containerd_runtimes]):
        given = settings.containerd_runtimes.get(name, {})
        kind = given.get("runtime_type") or lookup(present, name, "runtime_type") or _RUNC
        runtimes[name] = merge(runc if kind == _RUNC else {}, given)
    yield nested({"default_runtime_name": default, "runtimes": runtimes}, *layout.runtime, "containerd")

    has_list = layout.version > 2 and versions.containerd(settings.containerd_version).has_cni_bin_dirs
    directories = {"bin_dir": None, "bin_dirs": [paths.CNI_BIN_DIR]} if has_list else {"bin_dir": paths.CNI_BIN_DIR}
    yield nested({**directories, "conf_dir": paths.CNI_CONF_DIR}, *layout.runtime, "cni")
    yield nested(sandbox_image, *layout.sandbox_image)

    # Set even with no registries, so that adding one later needs no restart.
    registry = lookup(base, *layout.images, "registry") or {}
    if settings.registries or not (registry.get("mirrors") or registry.get("config_path")):
        yield nested(paths.REGISTRY_DIR, *layout.images, "registry", "config_path")


def apply_patches(document: Config, merges: Sequence[Any], json_patches: Sequence[Any], findings: Findings) -> Config:
    """A patch that declares another config version is skipped, so that one list serves a mixed fleet."""
    version = document.get("version")

    def fits(subject: str, declared: Any) -> bool:
        if declared is None or parsers.integer(1, 99)(declared) == version:
            return True
        findings.warn(f"{subject} is for config version {declared} and was skipped; this host has version {version}.")
        return False

    for index, given in enumerate(merges):
        with findings.about(subject := f"kube_containerd_patches[{index}]"):
            patch = toml_text.load(given) if isinstance(given, str) else given
            if not isinstance(patch, dict):
                raise KubeError("A patch is TOML text or a mapping.")
            if fits(subject, patch.get("version")):
                document = merge(document, {key: value for key, value in patch.items() if key != "version"})
    for index, given in enumerate(json_patches):
        with findings.about(subject := f"kube_containerd_json_patches[{index}]"):
            patch = yaml_text.load(given) if isinstance(given, str) else given
            is_versioned = isinstance(patch, dict) and "patch" in patch
            if not is_versioned or fits(subject, patch.get("version")):
                patch = patch["patch"] if is_versioned else patch
                patch = yaml_text.load(patch) if isinstance(patch, str) else patch
                result = apply_operations(document, [patch] if isinstance(patch, dict) else patch)
                if not isinstance(result, dict) or result.get("version") != version:
                    raise KubeError("A patch cannot change the config version.")
                document = result
    return document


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


def ignored_keys(document: Config, understood: str, complaints: str) -> list[str]:
    """Return the keys that containerd did not take, from the output of its `config dump`."""
    named = re.findall(r'Ignoring unknown key in TOML.*? key=(?:"([^"]*)"|(\S+))', complaints)
    keys = {quoted or bare for quoted, bare in named}
    dumped = toml_text.load(understood)
    if dumped.get("version") == document["version"]:
        missing = list(_missing(document, dumped, ()))
        keys = {".".join(path) for path in missing} | {k for k in keys if all(k.split()[-1] != p[-1] for p in missing)}
    return sorted(keys)


def _missing(given: Any, dumped: Any, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if isinstance(given, dict) and isinstance(dumped, dict):
        for key, value in given.items():
            if key in dumped:
                yield from _missing(value, dumped[key], (*path, key))
            elif value:
                yield (*path, key)
