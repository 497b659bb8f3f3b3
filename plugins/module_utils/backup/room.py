"""Keeps backups from filling a disk. etcd stops on a full one, and the kubelet evicts pods below a tenth."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from .. import paths
from ..errors import KubeError
from ..kubeadm import etcd

_MIB = 1 << 20
# The disk is looked at again after this much.
_STRIDE = 16 * _MIB


def require(directory: str, needed: int, database: int) -> None:
    """etcd needs room for a second copy of its `database`, to defragment it or to take one from its leader."""
    while not os.path.exists(directory):
        directory = os.path.dirname(directory)
    usage = os.statvfs(directory)
    used_by = filter(os.path.exists, (etcd.data_directory(), paths.KUBELET_DIR))
    is_shared = os.stat(directory).st_dev in {os.stat(path).st_dev for path in used_by}
    free, spare = usage.f_bavail * usage.f_frsize, 0
    if is_shared:
        spare = usage.f_blocks * usage.f_frsize // 10 + database
    if free - needed < spare:
        kept = f", of which {spare // _MIB} stay free for etcd and the kubelet" if spare else ""
        raise KubeError(
            f"The disk of {directory} has {free // _MIB} MiB free{kept}, and this needs {needed // _MIB} more. "
            "Make room, lower kube_backup_keep, or put kube_backup_directory on another disk."
        )


def to_restore(snapshot: int) -> int:
    """It is on the disk twice, and etcd sets two log files of 64 MB aside."""
    return 2 * snapshot + 200 * _MIB


def watched(pieces: Iterable[bytes], directory: str, database: int) -> Iterator[bytes]:
    """How well a snapshot compresses is not known beforehand, and others write to the disk too."""
    allowed = 0
    for piece in pieces:
        if allowed < len(piece):
            allowed = max(_STRIDE, len(piece))
            require(directory, allowed, database)
        allowed -= len(piece)
        yield piece
