"""What one host needs from a bundle, and which of a bundle's files that is."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils.errors import KubeError
from ...module_utils.findings import Findings
from ..documents.values import lookup
from ..render.artifacts import artifacts
from ..render.containerd_layout import Config, Layout
from ..render.kubeadm import Document
from ..render.kubeadm_documents import KubeadmDocuments
from . import kubeadm_images, reference
from .kubeadm_images import Configuration
from .manifest import Image, Manifest, Program


@dataclass(frozen=True)
class Needs:
    """It holds no secret."""

    path: str
    architecture: str
    control_plane: bool
    # Each has name, version, file, sha256 if kube_checksums pins it, and is_kept if the host has it and no variable.
    programs: list[dict[str, Any]]
    # Of the host's own ClusterConfiguration, and of the live cluster's.
    own: Configuration
    live: Configuration | None
    addons: list[str]
    sandbox_image: str
    extra_images: list[str]
    snapshotter: str | None


def of(documents: KubeadmDocuments, containerd: Config, live: Document, kept: Collection[str] = ()) -> Needs:
    spec, settings, layout = documents.spec, documents.spec.settings, Layout(containerd["version"])
    try:
        extra_images = list(map(reference.normalised, settings.bundle_extra_images))
    except KubeError as error:
        raise KubeError(f"kube_bundle_extra_images: {error}") from None
    return Needs(
        path=settings.bundle_path or "",
        architecture=spec.architecture,
        control_plane=spec.control_plane,
        programs=[
            {
                "name": item.name,
                "version": item.version,
                "file": item.file_name,
                "sha256": item.sha256,
                "is_kept": item.name in kept,
            }
            for item in artifacts(settings, spec.version, spec.architecture)
        ],
        own=kubeadm_images.configuration(documents.cluster),
        live=kubeadm_images.configuration(live) if live.get("kubernetesVersion") else None,
        addons=["coredns"] if settings.proxy_mode == "none" else ["coredns", "kube-proxy"],
        sandbox_image=reference.normalised(lookup(containerd, *layout.sandbox_image) or documents.sandbox_image),
        extra_images=extra_images,
        snapshotter=lookup(containerd, *layout.snapshotter),
    )


def programs(manifest: Manifest, needs: Needs, findings: Findings) -> list[Program]:
    chosen = []
    for wanted in needs.programs:
        name, version = wanted["name"], wanted["version"]
        builds = [item for item in manifest.programs if (item.name, item.architecture) == (name, needs.architecture)]
        found = next((item for item in builds if (item.version, item.file) == (version, wanted["file"])), None)
        if not found and wanted["is_kept"]:
            continue
        if not found:
            others = ", ".join(item.file if item.version == version else item.version for item in builds)
            findings.problem(f"It lacks {name} {version} for {needs.architecture}, and has {others or 'no other'}.")
        elif wanted["sha256"] not in (None, found.sha256):
            findings.problem(f"Its {name} has checksum {found.sha256}, not the {wanted['sha256']} of kube_checksums.")
        else:
            chosen.append(found)
    return chosen


def images(manifest: Manifest, needs: Needs, clusters: Sequence[Configuration], findings: Findings) -> list[Image]:
    """`clusters` are the configurations of the run's control planes.

    A worker runs the cluster's kube-proxy and CoreDNS, whatever its own version.
    """
    names = [needs.sandbox_image, *needs.extra_images, *manifest.extra_images]
    for fields in [needs.own] if needs.control_plane else clusters or [needs.live or needs.own]:
        names += _of_cluster(manifest, fields, needs, findings)
    present = {item.name: item for item in manifest.images if item.architecture == needs.architecture}
    for name in names:
        if name not in present:
            kind = "sandbox image" if name == needs.sandbox_image else "image"
            findings.problem(f"It lacks the {kind} {name} for {needs.architecture}.")
    return [present[name] for name in dict.fromkeys(names) if name in present]


def _of_cluster(manifest: Manifest, fields: Mapping[str, str], needs: Needs, findings: Findings) -> list[str]:
    def relevant(found: Mapping[str, str]) -> Configuration:
        return dict(found) if needs.control_plane else kubeadm_images.without_etcd(found)

    def is_addon(name: str) -> bool:
        return reference.parse(name).repository.rpartition("/")[2] in needs.addons

    for known in manifest.kubeadm:
        if relevant(known.configuration) == relevant(fields):
            return [name for name in known.images if needs.control_plane or is_addon(name)]
    others = "; ".join(kubeadm_images.described(known.configuration) for known in manifest.kubeadm)
    findings.problem(
        f"It lacks the images of a cluster with {kubeadm_images.described(relevant(fields))}. "
        f"It was built for {others or 'none'}."
    )
    return []
