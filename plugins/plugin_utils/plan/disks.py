"""Judges the file systems under the directories that a node writes to."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...module_utils import paths
from ...module_utils.containerd.facts import DEFAULT_ROOT
from ..render import kubelet
from ..render.kubeadm_documents import KubeadmDocuments
from ..settings.variables import Settings
from .resolve import Resolved

Disk = Mapping[str, Any]

_MIB = 1 << 20
# What a first install takes, in MiB and rounded up. The state directory holds the downloads for a moment, and etcd
# sets two log files of 64 MB aside when it starts.
_SPACE = {paths.BIN_DIR: 400, paths.CNI_BIN_DIR: 100, paths.STATE_DIR: 400, paths.ETCD_DIR: 200}
_SPACE_OF_IMAGES, _INODES_OF_IMAGES = 1024, 10_000
_SPACE_TO_WORK, _INODES_TO_INSTALL = 1, 50
_PROGRAMS = (paths.BIN_DIR, paths.CNI_BIN_DIR)
# A node that lacks nothing writes only to these.
_ALWAYS_WRITTEN = (paths.KUBELET_DIR, paths.ETCD_DIR)
# Below these, the kubelet reports disk pressure and admits no pod: signal, default, and what is compared.
_THRESHOLDS = (("nodefs.available", "10%", "free", "size"), ("nodefs.inodesFree", "5%", "free_inodes", "inodes"))


def _roots(settings: Settings) -> tuple[str, str]:
    return settings.containerd_root_dir or DEFAULT_ROOT, settings.kubelet_root_dir or paths.KUBELET_DIR


def shared_roots(settings: Settings) -> Iterator[str]:
    """A reset empties the kubelet's, and both programs have directories of the same names."""
    images, pods = _roots(settings)
    fixed = [paths.ETCD_DIR, paths.STATE_DIR]
    for name, own, others in (
        ("kube_containerd_root_dir", images, [*fixed, pods, paths.KUBELET_DIR]),
        ("kube_kubelet_root_dir", pods, fixed),
    ):
        for other in dict.fromkeys(others):
            if posixpath.commonpath([own, other]) in (own, other):
                yield f"{name}: {own} and {other} would share a directory. Give each its own."


def directories(settings: Settings, control_plane: bool) -> list[str]:
    images, pods = _roots(settings)
    found = list(dict.fromkeys([*_PROGRAMS, paths.STATE_DIR, images, paths.KUBERNETES_DIR, paths.KUBELET_DIR, pods]))
    return [*found, paths.ETCD_DIR] if control_plane and not settings.etcd_external else found


def problems(node: Resolved, documents: KubeadmDocuments) -> Iterator[str]:
    disks: Mapping[str, Disk] = node.host["disks"]
    images, pods = _roots(node.spec.settings)
    by_device: dict[int, list[str]] = defaultdict(list)
    for path, disk in disks.items():
        if disk["file_in_the_way"]:
            yield f"{path} must be a directory, and {disk['file_in_the_way']} is a file. Move it away."
        elif disk["read_only"] and (path in (*_ALWAYS_WRITTEN, pods) or not node.is_member):
            yield f"{path} is on a read-only file system, and the node writes there. Mount it read-write."
        elif disk["noexec"] and path in _PROGRAMS and not _has_only_links(node, path):
            yield f"{path} is on a file system mounted noexec, and the node's binaries go there. Mount it with exec."
        elif not disk["read_only"]:
            by_device[disk["device"]].append(path)
    is_new = not node.is_member and not node.host["binaries"]
    for shared in by_device.values():
        lacks = list(_room(shared, disks[shared[0]], is_new, images))
        yield from lacks
        if pods in shared and not lacks and not node.is_member:
            yield from _pressure(pods, disks[pods], kubelet.config(documents), kubelet.extra_args(documents))


def _has_only_links(node: Resolved, path: str) -> bool:
    return path == paths.CNI_BIN_DIR and node.spec.settings.cni_multicall_binary is not None


def _room(shared: Sequence[str], disk: Disk, is_new: bool, images: str) -> Iterator[str]:
    first = {**_SPACE, images: _SPACE_OF_IMAGES} if is_new else {}
    space = sum(first.get(path, _SPACE_TO_WORK) for path in shared)
    inodes = sum((_INODES_OF_IMAGES if path == images else _INODES_TO_INSTALL) if is_new else 1 for path in shared)
    where = f"The disk of {', '.join(shared)}"
    if disk["free"] // _MIB < space:
        yield f"{where} has {disk['free'] // _MIB} MiB free and needs {space} MiB. Free some space."
    if disk["inodes"] and disk["free_inodes"] < inodes:
        yield f"{where} has {disk['free_inodes']} free inodes and needs {inodes}. Delete files that are not needed."


def _pressure(root: str, disk: Disk, config: Mapping[str, Any], flags: Mapping[str, str]) -> Iterator[str]:
    given = config.get("evictionHard") or {}
    if flags.get("eviction-hard"):
        given = dict(entry.partition("<")[::2] for entry in flags["eviction-hard"].split(","))
    for signal, default, free, total in _THRESHOLDS:
        threshold = str(given.get(signal, default))
        if disk[total] and disk[free] < _amount(threshold, disk[total]):
            yield (
                f"The disk of {root} has {100 * disk[free] // disk[total]}% left, and the kubelet admits "
                f"no pod while {signal} is below {threshold}. Free some space, or lower evictionHard in "
                "kube_kubelet_config."
            )


def _amount(threshold: str, total: int) -> float:
    """Read a percentage or a quantity. To the kubelet, 100% turns a threshold off; the rest it judges by itself."""
    number = threshold.rstrip("%kKMGTi")
    unit = threshold[len(number) :]
    if threshold == "100%" or not number.replace(".", "", 1).isdecimal():
        return 0
    if unit == "%":
        return float(number) * total / 100
    power = "KMGT".find(unit[0].upper()) + 1 if unit else 0
    return float(float(number) * (1024 if unit.endswith("i") else 1000) ** power)
