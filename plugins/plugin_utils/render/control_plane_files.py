"""The files of kube_control_plane_files, their volumes, and the files of kube_static_pod_patches."""

from __future__ import annotations

import json

from ...module_utils import paths
from ...module_utils.errors import KubeError
from ...module_utils.system.changes import File
from ...module_utils.system.state import digest
from ..settings import sources
from ..settings.variables import Settings
from ..spec import NodeSpec
from .components import SECTIONS, Component, covers
from .kubeadm import Document


def given(settings: Settings) -> list[File]:
    """A file from `src` keeps its bytes, whatever they are."""

    def read(path: str, source: str) -> str:
        try:
            return sources.file(source, lambda content: content.decode(errors="surrogateescape"))
        except KubeError as error:
            raise KubeError(f"kube_control_plane_files: In {path}: {error}") from None

    return [
        File(path, read(path, entry["src"]) if "src" in entry else entry["content"], entry["mode"])
        for path, entry in settings.control_plane_files.items()
    ]


def mount(spec: NodeSpec, cluster: Document, files: list[File]) -> dict[str, list[str]]:
    """Give each component the files that its flags name, and those that these name. Return their paths."""
    texts, named = {file.path: file.content or "" for file in files}, {}
    certificates = str(cluster.get("certificatesDir") or paths.PKI_DIR)
    for name in SECTIONS if files else ():
        component = Component(name, spec, cluster)
        values = {path for value in component.flags.values() for path in value.partition(":")[0].split(",")}
        found = named[name] = [path for path in texts if path in values]
        for path in found:
            found += [other for other in texts if other not in found and other in texts[path]]
        # kubeadm has no volumes for etcd.
        for path in found if name != "etcd" else ():
            there = [*component.mount_points, *([certificates] if name != "kube-scheduler" else [])]
            if not any(covers(directory, path) for directory in there):
                component.mount(f"file-{digest(path)[:12]}", path, "File")
    return named


def patch_files(settings: Settings) -> dict[str, str] | None:
    """Return them by name, as kubeadm takes them."""
    found = {
        f"{part}{number:04}+{'json' if isinstance(patch, list) else 'strategic'}.json": json.dumps(patch, indent=2)
        + "\n"
        for part, patches in settings.static_pod_patches.items()
        for number, patch in enumerate(patches)
    }
    return found or None
