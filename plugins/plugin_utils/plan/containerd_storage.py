"""Where containerd keeps its state: it stays there while containers run, and the disk must suit the snapshotter."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...module_utils import paths
from ...module_utils.containerd.disks import Disk
from ...module_utils.containerd.facts import CHOOSY_SNAPSHOTTERS, DEFAULT_ROOT
from ...module_utils.containerd.in_use import SNAPSHOTTER, one_name
from ...module_utils.containerd.verdict import Path, dotted
from ..documents.values import lookup
from ..render.containerd_layout import Config, Layout

# Names the place at which the operator can change a key.
Source = Callable[[Path], str]

_MIB = 1 << 20
_FIRST_IMAGES_MIB = 1024
_BUILT_IN = (*CHOOSY_SNAPSHOTTERS, "aufs", "blockfile", "devmapper", "erofs", "native")
# These hold no files, or not with the owners and links that an image has.
_UNFIT = ("proc", "sysfs", "devtmpfs", "cgroup", "cgroup2", "vfat", "msdos", "exfat")
# The kernel takes none of these, nor FUSE, as the upper layer of an overlay.
_NO_UPPER_LAYER = (
    *("overlay", "aufs", "ecryptfs", "nfs", "nfs4", "cifs", "smb3", "ceph", "9p", "afs", "lustre", "gfs2", "ocfs2"),
    "ramfs",
)


@dataclass(frozen=True)
class Place:
    key: Path
    value: object


def places(document: Config) -> dict[str, Place]:
    """The settings that running containers depend on, by the names that the probe has for them."""
    version = document.get("version")
    layout = Layout(version if isinstance(version, int) and version > 2 else 2)

    def place(key: Path, default: object) -> Place:
        value = lookup(document, *key) or default
        return Place(key, one_name(value) if isinstance(value, str) and value else value)

    def first_set(*keys: Path) -> Path:
        return next((key for key in keys if lookup(document, *key) is not None), keys[-1])

    # containerd 2 also reads the newer form of a key in a file of version 2.
    snapshotter = place(first_set(layout.snapshotter, Layout(3).snapshotter, layout.snapshotter), "overlayfs")
    netns = first_set(*((*each.runtime, "netns_mounts_under_state_dir") for each in (Layout(3), layout)))
    return {
        "root": place(("root",), DEFAULT_ROOT),
        "state": place(("state",), "/run/containerd"),
        "snapshotter": snapshotter,
        "root_path": place(("plugins", f"{SNAPSHOTTER}{snapshotter.value}", "root_path"), ""),
        "ttrpc": place(layout.place_of(("ttrpc", "address")), f"{paths.CONTAINERD_SOCKET}.ttrpc"),
        "netns_mounts_under_state_dir": place(netns, False),
    }


def is_moved(document: Config) -> bool:
    found = places(document)
    return found["root"].value != DEFAULT_ROOT or bool(found["root_path"].value)


def moves(wanted: Config, last: Sequence[Config], observed: Mapping[str, object], source: Source) -> Iterator[str]:
    """What is `observed` of the daemon and its containers counts before what the `last` files said."""
    seen = {name: one_name(value) if isinstance(value, str) else value for name, value in observed.items()}
    earlier = list(map(places, last))
    for name, place in places(wanted).items():
        in_use = [seen[name]] if name in seen else [found[name].value for found in earlier]
        if place.value not in in_use:
            yield (
                f"containerd's {dotted(place.key)} would go from {in_use[0]!r} to {place.value!r} on a live node, "
                f"and it would lose track of the containers there. Set it to the first in {source(place.key)}. To "
                "change it, empty the node with the reset playbook first, and join it again."
            )


def disk_problems(document: Config, disks: Mapping[str, Disk], judges_space: bool, source: Source) -> Iterator[str]:
    found = places(document)
    root, snapshotter, own = (str(found[name].value) for name in ("root", "snapshotter", "root_path"))
    if snapshotter not in _BUILT_IN and not lookup(document, "proxy_plugins", snapshotter):
        yield (
            f"containerd has no snapshotter {snapshotter!r}. In {source(found['snapshotter'].key)}, choose one of "
            f"{', '.join(_BUILT_IN)}, or add it to proxy_plugins."
        )
        return
    below = f"{root}/{SNAPSHOTTER}{snapshotter}" if snapshotter in CHOOSY_SNAPSHOTTERS else root
    layers_key = found["root_path" if own else "root"].key
    for directory, (key, holds_layers) in {root: (("root",), False), own or below: (layers_key, True)}.items():
        disk = disks.get(directory)
        if not disk:
            yield f"containerd's {dotted(key)} is {lookup(document, *key)!r}. Give an absolute path in {source(key)}."
            return
        if reason := _unfit(disk, snapshotter if holds_layers else None):
            yield (
                f"containerd cannot keep its images and containers in {directory}: {disk.mount_point} {reason}. Mount "
                f"a suitable file system there, or set {dotted(key)} in {source(key)}."
            )
            return
        if holds_layers and judges_space and disk.free < _FIRST_IMAGES_MIB * _MIB:
            yield (
                f"The disk of {directory} has {disk.free // _MIB} MiB free and needs {_FIRST_IMAGES_MIB} MiB. Free "
                "some space."
            )


def _unfit(disk: Disk, snapshotter: str | None) -> str | None:
    if disk.kind in _UNFIT:
        return f"is {disk.kind}"
    if disk.read_only:
        return "is read-only"
    if snapshotter in ("btrfs", "zfs") and disk.kind != snapshotter:
        return f"is {disk.kind}, and the {snapshotter} snapshotter needs {snapshotter}"
    if snapshotter != "overlayfs":
        return None
    cause = None
    if disk.kind in _NO_UPPER_LAYER or disk.kind.startswith("fuse"):
        cause = disk.kind
    elif not disk.has_d_type:
        cause = f"{disk.kind} without d_type (ftype=0)"
    elif disk.kind == "zfs" and [int(part) for part in re.findall(r"\d+", disk.version)[:2]] < [2, 2]:
        cause = "zfs before 2.2"
    return cause and f"is {cause}, which the overlayfs snapshotter cannot use (ext4 and XFS with ftype=1 serve)"
