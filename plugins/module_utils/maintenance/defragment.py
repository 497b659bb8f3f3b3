"""Gives the free pages of a stacked etcd back to the disk, and to its quota."""

from __future__ import annotations

import shutil

from ..clients.etcd import Status
from ..kubeadm import etcd, quorum
from ..system.changes import Changes

WORDS = "defragment etcd"
_LEAST = 32 << 20


def pays(status: Status) -> bool:
    """The member pauses for it, so it must free a third of the file, and more than the next minutes fill again."""
    return status.size_in_use > 0 and status.size - status.size_in_use >= max(_LEAST, status.size / 3)


def is_due() -> bool:
    """etcd writes a new file beside the old one, and ends itself if the disk fills meanwhile."""
    if not etcd.is_stacked():
        return False
    status = etcd.local().status()
    return pays(status) and shutil.disk_usage(etcd.data_directory()).free > 2 * status.size_in_use


def run(node_name: str, timeout: float, changes: Changes) -> None:
    def defragment() -> None:
        quorum.require_spare(node_name)
        etcd.local().defragment(timeout)

    changes.do(WORDS, defragment)
