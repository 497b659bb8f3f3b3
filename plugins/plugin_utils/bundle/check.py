"""Finds all that would keep a run from installing out of its bundles."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...module_utils.errors import KubeError
from ...module_utils.findings import Findings, by_text
from . import needs
from .kubeadm_images import Configuration
from .manifest import Image, Manifest, Program, parse
from .needs import Needs
from .reader import Reader


@dataclass(frozen=True)
class Verified:
    """The text of each bundle's manifest by its path, and the configurations of the run's control planes."""

    manifests: dict[str, str]
    clusters: list[Configuration]

    def binaries(self, wanted: Needs) -> list[Program]:
        return needs.programs(parse(self.manifests[wanted.path]), wanted, Findings())

    def images(self, wanted: Needs) -> list[Image]:
        return needs.images(parse(self.manifests[wanted.path]), wanted, self.clusters, Findings())


def verify(hosts: Mapping[str, Needs]) -> Verified:
    distinct = {tuple(sorted(wanted.own.items())): wanted.own for wanted in hosts.values() if wanted.control_plane}
    clusters = list(distinct.values())
    return Verified({path: manifest.text() for path, manifest in verified(hosts, clusters).items()}, clusters)


def verified(hosts: Mapping[str, Needs], clusters: Sequence[Configuration]) -> dict[str, Manifest]:
    """Return the manifest of each bundle by its path. Each is hashed once, however many hosts use it."""
    manifests = {}
    for path in sorted({wanted.path for wanted in hosts.values()}):
        reader, findings = Reader(path), Findings()
        with findings.about():
            manifests[path] = manifest = reader.manifest()
            findings.problems += reader.damage(manifest.entries).values()
            findings.problems += by_text(
                {host: _lacking(manifest, wanted, clusters) for host, wanted in hosts.items() if wanted.path == path}
            )
        try:
            findings.stop_if_any(f"The bundle {path} (kube_bundle_path)")
        except KubeError as error:
            if path not in manifests:
                raise
            remedy = "Copy the bundle again, or run baremetal.kube.bundle with this inventory's variables."
            raise KubeError(f"{error}\n{remedy}") from None
    return manifests


def _lacking(manifest: Manifest, wanted: Needs, clusters: Sequence[Configuration]) -> list[str]:
    if all(entry.architecture != wanted.architecture for entry in manifest.entries):
        return [f"It has nothing for {wanted.architecture}. Add that to kube_bundle_architectures."]
    findings = Findings()
    needs.programs(manifest, wanted, findings)
    needs.images(manifest, wanted, clusters, findings)
    return findings.problems
