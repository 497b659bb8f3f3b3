"""The binaries of Kubernetes, containerd, runc and the CNI plugins."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..binaries import install
from ..binaries.chunks import ChunkedFile
from ..binaries.install import Artifact
from ..system.changes import Changes
from ..system.state import exclusive
from .resource import LacksFiles, Resource

if TYPE_CHECKING:
    from ...plugin_utils.plan.desired import Desired


@dataclass(frozen=True)
class BinariesConfig:
    artifacts: list[Artifact]
    proxy: dict[str, str]
    timeout: int
    # With a bundle, what the controller has copied of it, by artifact.
    copied: dict[str, ChunkedFile] | None
    drain: str | None
    looks_for_downloads: bool


class Binaries(Resource[BinariesConfig]):
    name = role = "binaries"
    awaited = "the downloads of its binaries (kube_download_timeout)"
    finding = "binary"
    outlives_reset = True

    def desired(self, node: Desired) -> BinariesConfig | None:
        return None if node.keeps_own_files else node.binaries()

    def converge(self, config: BinariesConfig, changes: Changes) -> None:
        if config.drain:
            changes.need_drain(config.drain)
        with exclusive(changes.check_mode) as state:
            if config.copied is None:
                install.install(
                    config.artifacts, state, changes, config.timeout, config.proxy, config.looks_for_downloads
                )
            elif lacking := install.install_copied(config.artifacts, state, changes, config.copied):
                raise LacksFiles(lacking)
