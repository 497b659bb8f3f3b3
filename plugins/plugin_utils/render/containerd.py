"""containerd's config.toml: the settings of the host and of other software, what Kubernetes needs, then the patches.

Every run starts from the first of these, so a patch that appends to a list appends once.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils import paths, versions
from ...module_utils.containerd.facts import ENV_FILE, UNIT_FILE
from ...module_utils.containerd.in_use import RUNC
from ...module_utils.containerd.verdict import Path
from ...module_utils.errors import KubeError
from ...module_utils.findings import Findings
from ...module_utils.system import environment
from ...module_utils.system.changes import File
from ...module_utils.system.files import HEADER
from ...module_utils.system.state import digest
from ...module_utils.system.systemd import awaiting_mounts
from ..documents import toml_text
from ..documents.patch import merge
from ..documents.values import lookup, nested, same
from ..settings.variables import Settings
from .containerd_layout import RUNC_TYPE, Config, Layout, leaves, relocated
from .containerd_patches import apply_patches

DROP_INS = "/etc/containerd/conf.d/*.toml"
_UNIT = f"""{HEADER}\
[Unit]
Description=containerd container runtime
Documentation=https://containerd.io
After=network.target local-fs.target dbus.service
StartLimitIntervalSec=0

[Service]
Type=notify
EnvironmentFile=-{ENV_FILE}
# The installed runc and shim come before any that the host has.
Environment=PATH={paths.BIN_DIR}:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin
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
class Built:
    """`asked` has the keys of the document that the patches and kube_containerd_runtimes set."""

    document: Config
    asked: list[Path]


@dataclass(frozen=True)
class Recipe:
    """All that goes into config.toml from the inventory."""

    settings: Settings
    sandbox_image: str
    systemd_cgroup: bool

    @property
    def newest_version(self) -> int:
        return versions.containerd(self.settings.containerd_version).config_version

    def build(self, base: Config, findings: Findings, kept_imports: Sequence[str] = ()) -> Built:
        """No patch takes conf.d or `kept_imports` out of the imports."""
        settings, document = self.settings, _with_imports(self._usable(base), [DROP_INS])
        layout = Layout(document["version"])
        for patch in _required(settings, document, layout, self.sandbox_image, self.systemd_cgroup):
            document = merge(document, patch)
        patched = apply_patches(document, settings.containerd_patches, settings.containerd_json_patches, findings)
        runtimes = nested(settings.containerd_runtimes, *layout.runtimes)
        alone = apply_patches({"version": layout.version, **runtimes}, settings.containerd_patches, (), Findings())
        asked = [
            path
            for path, value in leaves(patched)
            if path[0] not in ("version", "imports")
            and (lookup(alone, *path) is not None or not same(lookup(document, *path), value))
        ]
        return Built(*relocated(_with_imports(patched, [*kept_imports, DROP_INS]), asked))

    def _usable(self, base: Config) -> Config:
        document, newest = dict(base), self.newest_version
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
                f"{self.settings.containerd_version} is managed with 2 to {newest}. Convert the file, or move it away."
            )
        return {"version": version, **document, **({"disabled_plugins": disabled} if disabled else {})}


def _with_imports(document: Config, more: Sequence[str]) -> Config:
    imports = document.get("imports", [])
    if not isinstance(imports, list) or not all(isinstance(pattern, str) for pattern in imports):
        raise KubeError(f"imports must be a list of paths. Correct it in the patches or {paths.CONTAINERD_CONFIG}.")
    return {**document, "imports": list(dict.fromkeys([*imports, *more]))}


def old_registry_setting(registry: Any) -> str | None:
    configs = lookup(registry, "configs")
    if lookup(registry, "mirrors"):
        return "mirrors"
    has_tls = isinstance(configs, dict) and any(lookup(entry, "tls") is not None for entry in configs.values())
    return "configs.*.tls" if has_tls else None


def reads_our_registries(registry: Any) -> bool:
    return paths.REGISTRY_DIR in map(os.path.normpath, str(lookup(registry, "config_path")).split(":"))


def _required(
    settings: Settings, base: Config, layout: Layout, sandbox_image: str, systemd_cgroup: bool
) -> Iterator[Config]:
    if settings.containerd_root_dir:
        yield {"root": settings.containerd_root_dir}
    binary = str(lookup(base, *layout.runc_binary))
    if os.path.basename(binary) == "runc" and binary != "runc":
        yield nested(RUNC, *layout.runc_binary)
    runc = {"runtime_type": RUNC_TYPE, "options": {"SystemdCgroup": systemd_cgroup}}
    default = lookup(base, *layout.runtime, "containerd", "default_runtime_name") or "runc"
    present = lookup(base, *layout.runtimes)
    runtimes = {}
    for name in dict.fromkeys(["runc", *(present if isinstance(present, dict) else ()), *settings.containerd_runtimes]):
        given = settings.containerd_runtimes.get(name, {})
        kind = given.get("runtime_type") or lookup(present, name, "runtime_type") or RUNC_TYPE
        runtimes[name] = merge(runc if kind == RUNC_TYPE else {}, given)
    yield nested({"default_runtime_name": default, "runtimes": runtimes}, *layout.runtime, "containerd")

    has_list = layout.version > 2 and versions.containerd(settings.containerd_version).has_cni_bin_dirs
    directories = {"bin_dir": None, "bin_dirs": [paths.CNI_BIN_DIR]} if has_list else {"bin_dir": paths.CNI_BIN_DIR}
    yield nested({**directories, "conf_dir": paths.CNI_CONF_DIR}, *layout.runtime, "cni")
    yield nested(sandbox_image, *layout.sandbox_image)

    # Set even with no registries, so that adding one later needs no restart.
    registry = lookup(base, *layout.images, "registry")
    theirs = old_registry_setting(registry) or lookup(registry, "config_path")
    if not theirs or (settings.registries and not reads_our_registries(registry)):
        yield nested(paths.REGISTRY_DIR, *layout.images, "registry", "config_path")


def config_file(document: Config, present: str | None) -> File:
    """A file that means the same stays as it is, comments and all."""
    try:
        unchanged = present is not None and same(toml_text.load(present), document)
    except KubeError:
        unchanged = False
    text = present if unchanged else HEADER + toml_text.dump(document)
    return File(paths.CONTAINERD_CONFIG, text, 0o600, shared=True)


def unit_files(proxy: dict[str, str], root: str | None) -> list[File]:
    lines = "".join(environment.assign(name.upper(), value) + "\n" for name, value in proxy.items())
    return [
        File(ENV_FILE, HEADER + lines if lines else None, 0o600),
        File(UNIT_FILE, _UNIT + awaiting_mounts(root)),
    ]


def meaning(document: Config) -> str:
    """A digest that neither layout nor comments change."""
    return digest(toml_text.dump(_sorted(document)))


def _sorted(value: Any) -> Any:
    return {key: _sorted(value[key]) for key in sorted(value)} if isinstance(value, dict) else value
