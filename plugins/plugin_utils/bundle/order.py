"""What a bundle must hold for an inventory, from its variables alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...module_utils.binaries.install import Artifact
from ...module_utils.host.packages import package_of
from ..render import host
from ..render.artifacts import artifacts
from ..spec import NodeSpec
from .kubeadm_images import Configuration
from .needs import Needs


class Host(NamedTuple):
    spec: NodeSpec
    needs: Needs


class ProgramKey(NamedTuple):
    name: str
    version: str
    architecture: str
    file: str


@dataclass
class Order:
    """Each item comes with the first host that needs it, whose URLs, registries and proxy fetch it."""

    programs: dict[ProgramKey, tuple[Artifact, NodeSpec]] = field(default_factory=dict)
    # Each with the file that has it for now.
    charts: dict[ProgramKey, str] = field(default_factory=dict)
    clusters: list[tuple[Configuration, NodeSpec]] = field(default_factory=list)
    # Those that kubeadm does not list, by name and architecture.
    images: dict[tuple[str, str], NodeSpec] = field(default_factory=dict)
    architectures: list[str] = field(default_factory=list)
    extra_images: list[str] = field(default_factory=list)
    packages: dict[str, list[str]] = field(default_factory=dict)


def union(hosts: Sequence[Host]) -> Order:
    order = Order(architectures=sorted({name for spec, _ in hosts for name in spec.settings.bundle_architectures}))
    for spec, wanted in hosts:
        for architecture in spec.settings.bundle_architectures:
            for artifact in artifacts(spec.settings, spec.version, architecture):
                key = ProgramKey(artifact.name, artifact.version, architecture, artifact.file_name)
                if key not in order.programs or (artifact.sha256 and not order.programs[key][0].sha256):
                    order.programs[key] = (artifact, spec)
            for name in (wanted.sandbox_image, *wanted.extra_images):
                order.images.setdefault((name, architecture), spec)
    for spec, wanted in [item for item in hosts if item.spec.control_plane] or hosts:
        if all(wanted.own != known for known, _ in order.clusters):
            order.clusters.append((wanted.own, spec))
    order.clusters.sort(key=lambda item: sorted(item[0].items()))
    order.extra_images = sorted(set.intersection(*(set(wanted.extra_images) for _, wanted in hosts)))
    programs = {"ip", "python3", *(name for spec, _ in hosts for name in host.programs(spec))}
    named = {"ca-certificates", *(name for spec, _ in hosts for name in spec.settings.host_packages)}
    order.packages = {tool: sorted(named | {package_of(name, tool) for name in programs}) for tool in ("apt", "dnf")}
    return order
