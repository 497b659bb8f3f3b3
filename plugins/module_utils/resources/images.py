"""Imports a bundle's images into containerd, pins them, and checks that CRI has them."""

from __future__ import annotations

import functools
import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .. import paths
from ..binaries.chunks import ChunkedFile, receive
from ..clients import cri
from ..poller import Deadline, NotYet, poll
from ..system.changes import Changes
from ..system.commands import run
from ..system.files import make_directory
from ..system.state import exclusive
from .resource import LacksFiles, Resource

if TYPE_CHECKING:
    from ...plugin_utils.plan.desired import Desired

# The kubelet never collects an image with the first label. The second tells our pins from others'.
_PINNED, _OURS = "io.cri-containerd.pinned", "baremetal.kube.bundled"


@dataclass(frozen=True)
class ImagesConfig:
    # The id of each image, by its name.
    images: dict[str, str]
    # What the controller has copied of them.
    copied: dict[str, ChunkedFile]
    architecture: str
    snapshotter: str | None
    local: bool
    timeout: int
    import_timeout: int


class Images(Resource[ImagesConfig]):
    name, role = "images", "containerd"
    awaited = "containerd to import the bundle's images (kube_download_timeout)"

    def desired(self, node: Desired) -> ImagesConfig | None:
        return None if node.keeps_own_files else node.images()

    def converge(self, config: ImagesConfig, changes: Changes) -> None:
        with exclusive(changes.check_mode) as state:
            load(config, state.directory, changes)


def load(config: ImagesConfig, scratch: str, changes: Changes) -> None:
    wanted = config.images
    present, pinned = _observe(config.timeout, changes.check_mode)
    needed = [name for name, identifier in wanted.items() if present.get(name) != identifier]
    if not changes.check_mode and (lacking := [name for name in needed if name not in config.copied]):
        raise LacksFiles(lacking)
    for name in wanted:
        if name in needed:
            changes.do(f"import {name}", functools.partial(_import, name, config, scratch))
        if name in needed or name not in pinned:
            changes.do(f"pin {name}", functools.partial(_label, name, "pinned"))
    for name in sorted(pinned - wanted.keys()):
        changes.do(f"unpin {name}", functools.partial(_label, name, ""))
    if needed and not changes.check_mode:
        poll(lambda: _require(wanted), "CRI to have the imported images", Deadline(config.timeout))


def absent(config: ImagesConfig) -> list[str]:
    present = cri.images()
    return [name for name in config.images if name not in present]


def import_unpinned(config: ImagesConfig, scratch: str) -> None:
    """Add those that are absent, and leave the rest as they are."""
    wanted = {name: config.images[name] for name in absent(config)}
    for name in wanted:
        _import(name, config, scratch)
    poll(lambda: _require(wanted), "CRI to have the imported images", Deadline(config.timeout))


def _ctr(*arguments: str, timeout: float = 30) -> str:
    program = os.path.join(os.path.dirname(paths.CONTAINERD), "ctr")
    return run([program, "--address", paths.CONTAINERD_SOCKET, "--namespace", "k8s.io", "images", *arguments], timeout)


def _observe(timeout: float, check_mode: bool) -> tuple[dict[str, str], set[str]]:
    """Return the ids of CRI's images by name, and the names that we pinned."""
    try:
        present = cri.images() if check_mode else poll(cri.images, "containerd's images", Deadline(timeout))
    except NotYet:
        # An earlier task would have started containerd.
        return {}, set()
    ours = f'labels."{_PINNED}"==pinned,labels."{_OURS}"==pinned'
    return present, set(_ctr("list", "--quiet", ours).split()) if present else set()


def _import(name: str, config: ImagesConfig, scratch: str) -> None:
    options = [f"--platform=linux/{config.architecture}"]
    options += ["--local"] if config.local else []
    options += [f"--snapshotter={config.snapshotter}"] if config.snapshotter else []
    make_directory(scratch)
    # The file has no name, so a killed run leaves nothing behind.
    with tempfile.TemporaryFile(dir=scratch) as archive:
        receive(config.copied[name], archive)
        _ctr("import", *options, f"/proc/{os.getpid()}/fd/{archive.fileno()}", timeout=config.import_timeout)


def _label(name: str, value: str) -> None:
    _ctr("label", name, f"{_PINNED}={value}", f"{_OURS}={value}")


def _require(wanted: Mapping[str, str]) -> None:
    present = cri.images()
    for name, identifier in wanted.items():
        if present.get(name) != identifier:
            raise NotYet(f"{name} is {present.get(name, 'missing')}, and should be {identifier}")
