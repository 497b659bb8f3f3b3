"""Keeps an etcd member that the cluster has removed from starting again.

It ends by itself whenever it reaches a present member. But two that were removed together are a majority of the
cluster that they remember, and would form it again as soon as no present member answers.
"""

from __future__ import annotations

import os

from .. import paths
from ..system.changes import Changes
from ..system.files import sync_directory
from ..system.state import exclusive
from . import etcd, static_pods

MANIFEST = f"{paths.KUBERNETES_DIR}/baremetal-fenced-etcd.yaml"
# etcd keeps no record of it, and says this as it ends.
_REMOVED = "the member has been permanently removed from the cluster"


def is_fenced() -> bool:
    return os.path.exists(MANIFEST) and not etcd.is_stacked()


def if_removed(node_name: str, changes: Changes) -> None:
    if etcd.is_stacked() and static_pods.last_said("etcd", node_name, _REMOVED):
        with exclusive(changes.check_mode):
            put_up(changes)


def put_up(changes: Changes) -> None:
    def move() -> None:
        os.rename(paths.ETCD_MANIFEST, MANIFEST)
        sync_directory(paths.MANIFEST_DIR)

    if etcd.is_stacked():
        changes.do("keep this host's etcd from starting", move, paths.ETCD_MANIFEST, MANIFEST)


def take_down() -> None:
    os.rename(MANIFEST, paths.ETCD_MANIFEST)
    sync_directory(paths.MANIFEST_DIR)
