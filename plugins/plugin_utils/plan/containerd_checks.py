"""What containerd would pass over or fail on, as far as that is known without it."""

from __future__ import annotations

import difflib
from collections.abc import Iterator

from ...module_utils import paths
from ...module_utils.containerd.in_use import RUNC, one_name
from ...module_utils.containerd.verdict import CRI_PLUGINS, Path, dotted
from ..documents.values import lookup, same
from ..render.containerd import Built, Recipe, old_registry_setting, reads_our_registries
from ..render.containerd_imports import Effective
from ..render.containerd_layout import CRI, IMAGES, RUNC_TYPE, Layout, leaves

_TOP_LEVEL = (
    *("cgroup", "debug", "disabled_plugins", "grpc", "imports", "metrics", "oom_score", "plugin_dir", "plugins"),
    *("proxy_plugins", "required_plugins", "root", "state", "stream_processors", "temp", "timeouts", "ttrpc"),
)
# containerd does not check these. It matches them in any letter case.
_RUNC_OPTIONS = (
    *("BinaryName", "CriuImagePath", "CriuPath", "CriuWorkPath", "IoGid", "IoUid", "NoNewKeyring", "NoPivotRoot"),
    *("Root", "ShimCgroup", "SystemdCgroup", "TaskApiAddress", "TaskApiVersion"),
)
# All that is left of the old plugin from config version 3.
_STREAMING = (
    *("disable_tcp_service", "enable_tls_streaming", "stream_idle_timeout", "stream_server_address"),
    *("stream_server_port", "x509_key_pair_streaming"),
)
_WHOLE_TABLE = " Before containerd 2.0, an imported file replaces all settings of a plugin that it mentions."


def problems(recipe: Recipe, built: Built, effective: Effective) -> Iterator[str]:
    yield from _ignored(recipe, built)
    yield from _shadowed(recipe, built, effective)
    yield from _overridden(recipe, built, effective)
    yield from _of_files(built, effective)
    yield from _fatal(recipe, built, effective)


def source_of(path: Path, built: Built, effective: Effective, otherwise: str = paths.CONTAINERD_CONFIG) -> str:
    """Name the place at which the operator can change a key. `otherwise` serves if no import or patch sets it."""
    if name := effective.overrider(path):
        return name
    is_patched = any(key[: len(path)] == path for key in built.asked)
    return "kube_containerd_patches or kube_containerd_json_patches" if is_patched else otherwise


def _ignored(recipe: Recipe, built: Built) -> Iterator[str]:
    found = filter(None, (_unknown_part(path, recipe, built) for path in built.asked))
    if keys := ", ".join(sorted(set(map(dotted, found)))):
        yield (
            f"containerd {recipe.settings.containerd_version} ignores these keys of the containerd patches or "
            f"kube_containerd_runtimes: {keys}. Correct them for config version {built.document['version']}, or give "
            "their patch the `version` that it is for."
        )


def _unknown_part(path: Path, recipe: Recipe, built: Built) -> Path | None:
    layout = Layout(built.document["version"])
    if path[0] not in _TOP_LEVEL:
        return path[:1]
    if path[0] != "plugins" or len(path) < 3:
        return None
    if path[1] not in CRI_PLUGINS:
        is_misspelt = "." not in path[1] or difflib.get_close_matches(path[1], CRI_PLUGINS, cutoff=0.92)
        return path[:2] if is_misspelt else None
    if path[1] != CRI and recipe.newest_version == 2:
        return path[:2]
    if path[1] == CRI and layout.version > 2 and path[2] not in _STREAMING:
        return path[:3]
    if path[1] == IMAGES and layout.version == 2:
        # In the conversion, the old plugin's image settings replace the new one's.
        old = lookup(built.document, *layout.images) or {}
        key = "sandbox_image" if path[2:] == ("pinned_images", "sandbox") else path[2]
        is_replaced = key in old or lookup(old, "containerd", key) is not None
        return path[:3] if is_replaced else None
    if path[:4] == layout.runtimes and path[5:6] == ("options",) and len(path) > 6:
        is_runc = lookup(built.document, *path[:5], "runtime_type") == RUNC_TYPE
        return path[:7] if is_runc and path[6].lower() not in map(str.lower, _RUNC_OPTIONS) else None
    return None


def _shadowed(recipe: Recipe, built: Built, effective: Effective) -> Iterator[str]:
    """When containerd 2 converts a file of version 2, a table of runtimes in the new form replaces the old one."""
    document, old, new = effective.document, Layout(2).runtimes, Layout(3).runtimes
    found = lookup(document, *new) if document["version"] == 2 < recipe.newest_version else None
    needed = [path for path, value in leaves(lookup(document, *old) or {}) if value]
    if found is not None and any(lookup(found, *path) is None for path in needed):
        yield (
            f"{dotted(new)} is of config version 3, and would hide {dotted(old)} in this file of version 2. Use the "
            f"second name in {source_of(new, built, effective)}."
        )


def _overridden(recipe: Recipe, built: Built, effective: Effective) -> Iterator[str]:
    layout, lost = Layout(built.document["version"]), list[Path]()
    for path in built.asked:
        wanted, found = lookup(built.document, *path), lookup(effective.document, *path)
        # containerd joins the lists of the top level, and an empty table asks for nothing.
        if not same(wanted, found) and wanted != {} and not (len(path) == 1 and isinstance(wanted, list)):
            lost.append(path)
    registry = (*layout.images, "registry")
    if recipe.settings.registries and not reads_our_registries(lookup(effective.document, *registry)):
        lost.append((*registry, "config_path"))
    for name in filter(None, dict.fromkeys(map(effective.overrider, lost))):
        keys = ", ".join(dotted(path) for path in lost if effective.overrider(path) == name)
        yield (
            f"The imported {name} overrides what the containerd patches, kube_containerd_runtimes or kube_registries "
            f"set: {keys}.{_WHOLE_TABLE if effective.replaces_plugins else ''} Give them the same values in that "
            "file, or move its settings to kube_containerd_patches and remove it."
        )


def _of_files(built: Built, effective: Effective) -> Iterator[str]:
    layout = Layout(built.document["version"])
    imports = {f"the imported {name}": imported for name, imported in effective.files.items()}
    for name, document in {"the containerd patches": built.document, **imports}.items():
        disabled = document.get("disabled_plugins")
        if isinstance(disabled, list) and any(plugin in disabled for plugin in CRI_PLUGINS):
            yield f"The kubelet needs the CRI plugins, and disabled_plugins is set in {name}. Take them out of it."
    for name, imported in effective.files.items():
        if isinstance(version := imported.get("version"), int) and version > layout.version:
            yield (
                f"The imported {name} has config version {version}, and containerd takes none above the "
                f"{layout.version} of {paths.CONTAINERD_CONFIG}. Convert one of the two, or remove the first."
            )


def _fatal(recipe: Recipe, built: Built, effective: Effective) -> Iterator[str]:
    """What `containerd config dump` lets through, and the CRI plugin or the kubelet then fails on."""
    document = effective.document
    layout = Layout(document["version"])
    default = lookup(document, *layout.runtime, "containerd", "default_runtime_name") or "runc"
    driver = (*layout.runtimes, str(default), "options", "SystemdCgroup")
    if (lookup(document, *driver) or False) is not recipe.systemd_cgroup:
        needed = f"SystemdCgroup = {str(recipe.systemd_cgroup).lower()}"
        problem = f"containerd's default runtime would not have {needed}, to match the kubelet."
        if culprit := effective.overrider(driver) or effective.overrider((*layout.runtimes, str(default))):
            yield (
                f"{problem} It is overridden in {culprit}.{_WHOLE_TABLE if effective.replaces_plugins else ''} Set it "
                "in that file, or move its settings to kube_containerd_patches and remove it."
            )
        else:
            where = source_of((*layout.runtime, "containerd"), built, effective)
            yield f"{problem} Correct that runtime in {where}, or set cgroupDriver in kube_kubelet_config."
    if recipe.newest_version == 2 and lookup(document, *layout.runtime, "systemd_cgroup"):
        where = source_of((*layout.runtime, "systemd_cgroup"), built, effective)
        yield f"containerd's CRI plugin does not start with the outdated systemd_cgroup = true. Remove it from {where}."

    binary, chooser = str(lookup(document, *layout.runc_binary)), effective.overrider(layout.runc_binary)
    if chooser and binary.endswith("/runc") and binary != RUNC and layout.runc_binary not in built.asked:
        yield (
            f"The imported {chooser} has containerd use {binary} in place of {RUNC}, the runc of kube_runc_version. "
            "Take BinaryName out of that file, or choose the same in kube_containerd_patches."
        )

    registry = lookup(document, *layout.images, "registry")
    if lookup(registry, "config_path") and (old := old_registry_setting(registry)):
        where = source_of((*layout.images, "registry", old.partition(".")[0]), built, effective)
        yield (
            f"containerd refuses registry.{old} beside registry.config_path. Move that setting from {where} to "
            "kube_registries."
        )
    if all(lookup(document, *layout.runtime, "cni", key) for key in ("bin_dir", "bin_dirs")):
        surplus = "bin_dirs" if layout.version == 2 else "bin_dir"
        where = source_of((*layout.runtime, "cni", surplus), built, effective)
        yield f"containerd refuses cni.bin_dir beside cni.bin_dirs. Remove {surplus} from {where}."

    socket = layout.place_of(("grpc", "address"))
    if (address := lookup(document, *socket)) and one_name(str(address)) != paths.CONTAINERD_SOCKET:
        yield (
            f"containerd would listen on {address}, and the kubelet calls it at {paths.CONTAINERD_SOCKET}. Remove "
            f"{dotted(socket)} from {source_of(socket, built, effective)}."
        )
